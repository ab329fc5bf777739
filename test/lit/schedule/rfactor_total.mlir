// RUN: tk-opt %s --tk-apply-schedule --tk-simplify --split-input-file --verify-diagnostics | FileCheck %s

// The parts are kept in f32, and only their total starts from the old values.
// CHECK-LABEL: func @split_k
// CHECK:      %[[P:.+]] = tk.alloc : memref<4x32xf32>
// CHECK:      tk.for %[[PART:.+]] in 4 parallel {
// CHECK:        tk.for %[[I:.+]] in 32 {
// CHECK:          tk.for %{{.+}} in 8 {
// CHECK:            arith.cmpi slt, %{{.+}}, %c30
// CHECK-NOT:      memref.load %arg1
// CHECK:          memref.store %{{.+}}, %[[P]][%[[PART]], %[[I]]]
// CHECK:      tk.for %[[I:.+]] in 32 parallel {
// CHECK:        tk.for %[[PART:.+]] in 4 {
// CHECK-NEXT:     memref.load %[[P]][%[[PART]], %[[I]]]
// CHECK:        memref.load %arg1[%[[I]]]
// CHECK:        arith.truncf
func.func @split_k(%X: memref<32x30xf16>, %Y: memref<32xf16>) {
  tk.compute "Y" %Y[%i] reduce add(%k in 30) onto : memref<32xf16> {
    %x = memref.load %X[%i, %k] : memref<32x30xf16>
    tk.yield %x : f16
  }
  return
}
tk.schedule @split_k {
  %i, %k = tk.loops "Y"
  %part, %step = tk.split %k into 4
  tk.rfactor %part total as "T"
  tk.reorder %part, %i
  tk.parallel %part
  %row, %parts = tk.loops "T"
}

// -----
// The tail of the reduction does not guard the stores, so that of the parts needs a guard too.
// CHECK-LABEL: func @tail_of_parts
// CHECK:      %[[P:.+]] = tk.alloc : memref<4xf32>
// CHECK:      %[[INSIDE:.+]] = arith.cmpi slt, %[[PART:.+]], %c4
// CHECK:      scf.if %[[INSIDE]]
// CHECK:        memref.store %{{.+}}, %[[P]][%[[PART]]]
func.func @tail_of_parts(%Y: memref<f32>, %v: f32) {
  tk.compute "Y" %Y[] reduce add(%k in 30) : memref<f32> { tk.yield %v : f32 }
  return
}
tk.schedule @tail_of_parts {
  %k = tk.loops "Y"
  %part, %step = tk.split %k into 4
  tk.rfactor %part total as "T"
  %o, %n = tk.split %part by 3
}

// -----
func.func @f(%Y: memref<f32>, %v: f32) {
  tk.compute "Y" %Y[] reduce(%k in 8) init(%v) : memref<f32> {
    tk.yield %v : f32
  } combine {
  ^bb0(%a: f32, %b: f32):
    tk.yield %a : f32
  }
  return
}
tk.schedule @f {
  %k = tk.loops "Y"
  %part, %step = tk.split %k into 4
  // expected-error @+1 {{'total' needs a built-in reduction, and "Y" has a combiner of its own}}
  tk.rfactor %part total as "T"
}

// -----
func.func @f(%Y: memref<f32>, %v: f32) {
  tk.compute "Y" %Y[] reduce add(%k in 8) : memref<f32> { tk.yield %v : f32 }
  return
}
tk.schedule @f {
  %k = tk.loops "Y"
  // expected-error @+1 {{'total' takes a loop that was split or fused, and this is a whole axis}}
  tk.rfactor %k total as "T"
}

// -----
func.func @f(%Y: memref<f32>, %v: f32) {
  tk.compute "Y" %Y[] reduce add(%k in 8) : memref<f32> { tk.yield %v : f32 }
  return
}
tk.schedule @f {
  %k = tk.loops "Y"
  %part, %step = tk.split %k into 4
  tk.cache_write "Y" in local as "Yl"
  // expected-error @+1 {{'total' must come before the directives that place or cache "Y"}}
  tk.rfactor %part total as "T"
}

// -----
func.func @f(%Y: memref<f32>, %v: f32) {
  tk.compute "Y" %Y[] reduce add(%k in 8) : memref<f32> { tk.yield %v : f32 }
  return
}
tk.schedule @f {
  %k = tk.loops "Y"
  %part, %step = tk.split %k into 4
  // expected-note @+1 {{it was done here}}
  tk.rfactor %part total as "T"
  // expected-error @+1 {{the reduction of "Y" is already in parts}}
  tk.rfactor %step as "P"
}

// -----
func.func @f(%Y: memref<2xf32>, %v: f32) {
  tk.compute "Y" %Y[%i] reduce add(%k in 8) : memref<2xf32> { tk.yield %v : f32 }
  return
}
tk.schedule @f {
  %i, %k = tk.loops "Y"
  %part, %step = tk.split %k into 4
  // expected-note @+1 {{it was done here}}
  tk.rfactor %part total as "T"
  %row, %parts = tk.loops "T"
  // expected-error @+1 {{cannot place "Y", whose reduction is in parts}}
  tk.compute_at "Y" at %row
}
