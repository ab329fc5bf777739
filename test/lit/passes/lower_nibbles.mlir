// RUN: tk-opt %s --tk-lower-nibbles --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func @even_rows
// CHECK-SAME:    %[[W:.+]]: memref<8x6xi8> {tk.nibbles = {element = i4}}, %[[Y:.+]]: memref<8x6xi8> {tk.nibbles = {element = f4E2M1FN}}
// CHECK-DAG:     %[[IN:.+]] = memref.reinterpret_cast %[[W]] {{.*}} to memref<8x3xi8>
// CHECK-DAG:     %[[OUT:.+]] = memref.reinterpret_cast %[[Y]] {{.*}} to memref<8x3xi8>
// CHECK:         %[[T:.+]] = tk.alloc : memref<8x6xf4E2M1FN>
// CHECK:         tk.compute "Y" %[[T]][%[[J:.+]], %[[K:.+]]] :
// CHECK:           %[[H:.+]] = arith.floordivsi %[[K]]
// CHECK:           memref.load %[[IN]][%[[J]], %[[H]]]
// CHECK:           arith.sitofp %{{.+}} : i8 to f4E2M1FN
// CHECK:         tk.compute "Y.packed" %[[OUT]]
// CHECK-COUNT-2:   memref.load %[[T]]
// CHECK-NOT:     atomic
func.func @even_rows(%W: memref<8x6xi4>, %Y: memref<8x6xf4E2M1FN>) {
  tk.compute "Y" %Y[%j, %k] : memref<8x6xf4E2M1FN> {
    %w = memref.load %W[%j, %k] : memref<8x6xi4>
    %y = arith.sitofp %w : i4 to f4E2M1FN
    tk.yield %y : f4E2M1FN
  }
  return
}

// -----
// CHECK-LABEL: func @any_rows
// CHECK:         scf.if
// CHECK:           tk.compute "Y"
// CHECK:           tk.compute "Y.packed"
// CHECK:         } else {
// CHECK:           tk.compute "Y.odd"
// CHECK-COUNT-2:   tk.for {{.+}} parallel
// CHECK:               memref.generic_atomic_rmw
func.func @any_rows(%v: i4, %Y: memref<?x?xi4>) {
  tk.compute "Y" %Y[%j, %k] : memref<?x?xi4> {
    tk.yield %v : i4
  }
  return
}

// -----
// CHECK-LABEL: func @one_thread
// CHECK-NOT:     atomic
// CHECK:         memref.load
// CHECK:         memref.store
func.func @one_thread(%v: i4, %Y: memref<i4>) {
  memref.store %v, %Y[] : memref<i4>
  return
}

// -----
func.func @atomic(%v: i4, %Y: memref<i4>) {
  // expected-error @+1 {{memref.atomic_rmw cannot work on 4-bit elements, which share their bytes}}
  %old = memref.atomic_rmw addi %v, %Y[] : (i4, memref<i4>) -> i4
  return
}

// -----
// expected-error @+1 {{a tensor holds 4-bit elements as scalars or as pairs; give these 8 lanes a dimension of their own}}
func.func @lanes(%Y: memref<4xvector<8xi4>>) {
  return
}

// -----
func.func @callback(%Y: memref<4xi4>) {
  // expected-error @+1 {{a host op cannot take 4-bit elements; give it a tensor of i8}}
  tk.call "show"(%Y) : (memref<4xi4>) -> ()
  return
}

// -----
// expected-error @+1 {{tk.nibbles goes on a memref, and names an element of 4 bits}}
func.func @attribute(%Y: memref<4xi8> {tk.nibbles = {element = i8}}) {
  return
}
