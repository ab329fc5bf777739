// RUN: tk-opt %s --tk-lower-assertions --tk-lower-assertions --tk-check --canonicalize \
// RUN:   --split-input-file --verify-diagnostics | FileCheck %s

// The check goes over the ids alone, and the stage that it guards is left pure.
// CHECK-LABEL: func @embedding
// CHECK:         tk.compute "assert" %[[FLAG:.+]][] reduce umax(%{{[a-z0-9]+}} in %{{[a-z0-9]+}}) :
// CHECK:         %[[FAILED:.+]] = tk.call "tk.read"(%[[FLAG]])
// CHECK:         cf.assert %{{.+}}, "no such row (at lower_assertions.mlir:[[# @LINE + 10]])"
// CHECK-NEXT:    tk.compute "Y"
// CHECK-NEXT:      memref.load
// CHECK-NEXT:      memref.load
// CHECK-NEXT:      tk.yield
func.func @embedding(%Ids: memref<5xindex>, %Table: memref<4x8xf32>, %Y: memref<5x8xf32>) {
  %c4 = arith.constant 4 : index
  tk.compute "Y" %Y[%i, %j] : memref<5x8xf32> {
    %id = memref.load %Ids[%i] : memref<5xindex>
    %inside = arith.cmpi slt, %id, %c4 : index
    cf.assert %inside, "no such row"
    %x = memref.load %Table[%id, %j] : memref<4x8xf32>
    tk.yield %x : f32
  }
  return
}

// One that the axes' ranges prove goes, and one on scalars becomes a check of the call.
// CHECK-LABEL: func @known
// CHECK-NOT:     tk.call
// CHECK:         cf.assert %arg1, "wanted (at {{.*}})"{{$}}
// CHECK-NOT:     assert
func.func @known(%Y: memref<5xindex>, %wanted: i1) {
  %c5 = arith.constant 5 : index
  tk.compute "Y" %Y[%i] : memref<5xindex> {
    %inside = arith.cmpi slt, %i, %c5 : index
    cf.assert %inside, "inside"
    cf.assert %wanted, "wanted"
    tk.yield %i : index
  }
  return
}

// -----
func.func @combiner(%X: memref<5xi1>, %Y: memref<i1>, %start: i1) {
  tk.compute "Y" %Y[] reduce(%i in 5) init(%start) : memref<i1> {
    %x = memref.load %X[%i] : memref<5xi1>
    tk.yield %x : i1
  } combine {
  ^bb0(%a: i1, %b: i1):
    // expected-error @+1 {{a combiner runs in no set order, so it cannot hold cf.assert}}
    cf.assert %a, "set"
    tk.yield %b : i1
  }
  return
}
