// Scans, folds and tk.where: their syntax, and what is wrong with them.
// RUN: tk-opt %s --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func @forms
// CHECK:  tk.compute "a" %{{.+}}[%{{.+}}, %[[C:.+]]] scan max(%[[C]]) reverse exclusive : memref<4x9xf32> {
// CHECK:  tk.compute "b" %{{.+}}[%[[R:.+]], %{{.+}}] scan(%[[R]]) : memref<4x9xf32> {
// CHECK:  } combine {
// CHECK:  tk.compute "c" %{{.+}}[] fold(%{{.+}} in 9) reverse init(%{{.+}}) onto : memref<f32> {
// CHECK-NEXT: tk.where %{{.+}}
// CHECK:  } step {
func.func @forms(%Y: memref<4x9xf32>, %Z: memref<f32>, %x: f32, %c: i1) {
  tk.compute "a" %Y[%i, %j] scan max(%j) reverse exclusive : memref<4x9xf32> { tk.yield %x : f32 }
  tk.compute "b" %Y[%i, %j] scan(%i) : memref<4x9xf32> { tk.yield %x : f32 } combine {
  ^bb0(%a: f32, %b: f32):
    tk.yield %b : f32
  }
  tk.compute "c" %Z[] fold(%k in 9) reverse init(%x) onto : memref<f32> {
    tk.where %c
    tk.yield %k, %x : index, f32
  } step {
  ^bb0(%state: f32, %place: index, %b: f32):
    tk.yield %b : f32
  }
  return
}
// -----
func.func @f(%Y: memref<9xf32>, %Z: memref<f32>, %x: f32, %c: i1) {
  // expected-error @+1 {{this axis is no index of the output, so it needs an extent, as in %k in %K}}
  tk.compute "Y" %Y[%i] scan add(%k) : memref<9xf32> { tk.yield %x : f32 }
  return
}
// -----
func.func @f(%Y: memref<9xf32>, %Z: memref<f32>, %x: f32, %c: i1) {
  // expected-error @+1 {{expected the axis to go along, as in (%i) or (%k in %K)}}
  tk.compute "Y" %Y[%i] scan add(0) : memref<9xf32> { tk.yield %x : f32 }
  return
}
// -----
func.func @f(%Y: memref<9xf32>, %Z: memref<f32>, %x: f32, %c: i1) {
  // expected-error @+1 {{'scan or' works on integers, not on f32}}
  tk.compute "Y" %Y[%i] scan or(%i) : memref<9xf32> { tk.yield %x : f32 }
  return
}
// -----
func.func @f(%Y: memref<9xf32>, %Z: memref<f32>, %x: f32, %c: i1) {
  // expected-error @+1 {{stage "Z" keeps only its last state, so write 'reduce add'}}
  tk.compute "Z" %Z[] scan add(%k in 9) : memref<f32> { tk.yield %x : f32 }
  return
}
// -----
func.func @f(%Y: memref<9xf32>, %Z: memref<f32>, %x: f32, %c: i1) {
  // expected-error @+1 {{stage "Z" keeps only its last state, so it cannot be exclusive}}
  tk.compute "Z" %Z[] fold(%k in 9) exclusive init(%x) : memref<f32> { tk.yield %x : f32 } step {
  ^bb0(%a: f32, %b: f32):
    tk.yield %b : f32
  }
  return
}
// -----
func.func @f(%Y: memref<9xf32>, %Z: memref<f32>, %x: f32, %c: i1) {
  // expected-error @+1 {{stage "Y" keeps every state, so it has no one old value for 'onto'}}
  tk.compute "Y" %Y[%i] scan add(%i) onto : memref<9xf32> { tk.yield %x : f32 }
  return
}
// -----
func.func @f(%Y: memref<9xf32>, %Z: memref<f32>, %x: f32, %c: i1) {
  // expected-error @+1 {{stage "Y" needs 'init(...)'; only an inclusive scan can start from its first element}}
  tk.compute "Y" %Y[%i] fold(%i) : memref<9xf32> { tk.yield %x : f32 } step {
  ^bb0(%a: f32, %b: f32):
    tk.yield %b : f32
  }
  return
}
// -----
func.func @f(%Y: memref<9xf32>, %Z: memref<f32>, %x: f32, %c: i1) {
  // expected-error @+1 {{the step of stage "Y" must take 3 arguments: the state, with a value for each output, then all that the body yields}}
  tk.compute "Y" %Y[%i] fold(%i) init(%x) : memref<9xf32> { tk.yield %x, %x : f32, f32 } step {
  ^bb0(%a: f32, %b: f32):
    tk.yield %b : f32
  }
  return
}
// -----
func.func @f(%Y: memref<9xf32>, %Z: memref<f32>, %x: f32, %c: i1) {
  // expected-error @+1 {{stage "Y" cannot yield a memref}}
  tk.compute "Y" %Y[%i] fold(%i) init(%x) : memref<9xf32> { tk.yield %Z : memref<f32> } step {
  ^bb0(%a: f32, %b: f32):
    tk.yield %b : f32
  }
  return
}
// -----
func.func @f(%Y: memref<9xf32>, %Z: memref<f32>, %x: f32, %c: i1) {
  // expected-error @+1 {{the attributes of stage "Y" describe no scan or fold}}
  "tk.compute"(%Y) ({
  ^bb0(%i: index):
    tk.yield %x : f32
  }, {}) {name = "Y", outputs = 1, reduce = "add", ordered = "scan", along = 1} : (memref<9xf32>) -> ()
  return
}
// -----
func.func @f(%Y: memref<9xf32>, %Z: memref<f32>, %x: f32, %c: i1) {
  // expected-error @+1 {{tk.where belongs directly in the body of a stage}}
  tk.where %c
  return
}
// -----
func.func @f(%Y: memref<9xf32>, %Z: memref<f32>, %x: f32, %c: i1) {
  // expected-error @+1 {{tk.where takes an i1}}
  "tk.where"(%x) : (f32) -> ()
  return
}
// -----
func.func @f(%Y: memref<9xf32>, %Z: memref<f32>, %x: f32, %c: i1) {
  // expected-error @+1 {{expected a condition, as in tk.where %inside}}
  tk.where 1
  return
}
// -----
func.func @f(%Y: memref<9xf32>, %Z: memref<f32>, %x: f32, %c: i1) {
  // expected-error @+2 {{stage "Y" combines nothing, so it has nothing to leave out; use scf.if}}
  tk.compute "Y" %Y[%i] : memref<9xf32> {
    tk.where %c
    tk.yield %x : f32
  }
  return
}
// -----
func.func @f(%Y: memref<9xf32>, %Z: memref<f32>, %x: f32, %c: i1) {
  // expected-error @+2 {{stage "Y" may leave out its first element, so it needs 'init(...)'}}
  tk.compute "Y" %Y[%i] scan(%i) : memref<9xf32> {
    tk.where %c
    tk.yield %x : f32
  } combine {
  ^bb0(%a: f32, %b: f32):
    tk.yield %b : f32
  }
  return
}
