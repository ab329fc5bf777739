// What a schedule may do with a scan or a fold.
// RUN: tk-opt %s --tk-apply-schedule=target=cuda --split-input-file --verify-diagnostics | FileCheck %s

// The totals of all blocks but the last, their scan, and then each block by one warp.
// CHECK-LABEL: func @blocks
// CHECK:         %[[TOTALS:.+]] = tk.alloc : memref<3xf32>
// CHECK:         tk.for %{{.+}} in 3 parallel {
// CHECK:           tk.for %{{.+}} in 256 {
// CHECK:           memref.store %{{.+}}, %[[TOTALS]]
// CHECK:         tk.for %{{.+}} in 3 {
// CHECK:           memref.store %{{.+}}, %[[TOTALS]]
// CHECK:         tk.for %{{.+}} in 4 blockIdx.x {
// CHECK-NEXT:      tk.for %{{.+}} in 32 threadIdx.x {
// CHECK:             memref.load %[[TOTALS]]
// CHECK:             tk.for %{{.+}} in 8 {
// CHECK-COUNT-6:       tk.shuffle idx %{{.+}} width 32 : f32
// CHECK-NOT:           tk.shuffle
// CHECK:               arith.truncf %{{.+}} : f32 to f16
func.func @blocks(%Y: memref<1000xf16>, %x: f16) {
  tk.compute "Y" %Y[%i] scan add(%i) : memref<1000xf16> { tk.yield %x : f16 }
  return
}
tk.schedule @blocks {
  %i = tk.loops "Y"
  %block, %within = tk.split %i by 256
  tk.rfactor %block as "T"
  %round, %thread = tk.split %within by 32
  tk.bind %block to blockIdx.x
  tk.bind %thread to threadIdx.x
}
// -----
func.func @f(%Y: memref<4x99xf32>, %x: f32) {
  tk.compute "Y" %Y[%i, %j] scan add(%j) : memref<4x99xf32> { tk.yield %x : f32 }
  return
}
tk.schedule @f {
  %i, %j = tk.loops "Y"
  %outer, %inner = tk.split %j by 8
  // expected-error @+1 {{the loops along which "Y" is a scan must keep their order}}
  tk.reorder %inner, %i
}
// -----
func.func @f(%Y: memref<4x99xf32>, %x: f32) {
  tk.compute "Y" %Y[%i, %j] scan add(%j) : memref<4x99xf32> { tk.yield %x : f32 }
  return
}
tk.schedule @f {
  %i, %j = tk.loops "Y"
  %outer, %inner = tk.split %j by 8
  // expected-error @+1 {{this loop carries the state of the scan "Y"; vectorize it, bind it to threads, or split it and use tk.rfactor}}
  tk.parallel %outer
}
// -----
func.func @f(%Y: memref<4x99xf32>, %x: f32) {
  tk.compute "Y" %Y[%i, %j] scan add(%j) : memref<4x99xf32> { tk.yield %x : f32 }
  return
}
tk.schedule @f {
  %i, %j = tk.loops "Y"
  %outer, %inner = tk.split %j by 8
  // expected-error @+1 {{only the innermost loop along the scan "Y" can be lanes or threads}}
  tk.vectorize %outer
}
// -----
func.func @f(%Y: memref<4x99xf32>, %x: f32) {
  tk.compute "Y" %Y[%i, %j] fold(%j) init(%x) : memref<4x99xf32> { tk.yield %x : f32 } step {
  ^bb0(%a: f32, %b: f32):
    tk.yield %b : f32
  }
  return
}
tk.schedule @f {
  %i, %j = tk.loops "Y"
  %outer, %inner = tk.split %j by 8
  // expected-error @+1 {{each step of the fold "Y" needs the one before, so this loop runs in order; share out another}}
  tk.vectorize %inner
}
// -----
func.func @f(%Y: memref<4x99xf32>, %x: f32) {
  tk.compute "Y" %Y[%i, %j] scan add(%j) : memref<4x99xf32> { tk.yield %x : f32 }
  return
}
tk.schedule @f {
  %i, %j = tk.loops "Y"
  %outer, %inner = tk.split %j by 8
  // expected-error @+1 {{tk.fuse cannot take a loop that carries the state of the scan "Y"}}
  %f = tk.fuse %i, %outer
}
// -----
func.func @f(%Y: memref<4x99xf32>, %x: f32) {
  tk.compute "Y" %Y[%i, %j] scan add(%j) : memref<4x99xf32> { tk.yield %x : f32 }
  return
}
tk.schedule @f {
  %i, %j = tk.loops "Y"
  %outer, %inner = tk.split %j by 8
  // expected-error @+1 {{'spread' cannot take this loop: the rounding of "Y" must not depend on the cores}}
  %a, %b = tk.split %outer by 2 spread
}
// -----
func.func @f(%Y: memref<4x99xf32>, %x: f32) {
  tk.compute "Y" %Y[%i, %j] scan add(%j) : memref<4x99xf32> { tk.yield %x : f32 }
  return
}
tk.schedule @f {
  %i, %j = tk.loops "Y"
  %outer, %inner = tk.split %j by 8
  // expected-error @+1 {{tk.inline cannot take "Y", which is a scan}}
  tk.inline "Y"
}
// -----
func.func @f(%Y: memref<4x99xf32>, %x: f32) {
  tk.compute "Y" %Y[%i, %j] fold(%j) init(%x) : memref<4x99xf32> { tk.yield %x : f32 } step {
  ^bb0(%a: f32, %b: f32):
    tk.yield %b : f32
  }
  return
}
tk.schedule @f {
  %i, %j = tk.loops "Y"
  %outer, %inner = tk.split %j by 8
  // expected-error @+1 {{tk.cache_write cannot take "Y", which is a fold}}
  tk.cache_write "Y" in local as "C"
}
// -----
func.func @f(%Y: memref<4x99xf32>, %x: f32) {
  tk.compute "Y" %Y[%i, %j] fold(%j) init(%x) : memref<4x99xf32> { tk.yield %x : f32 } step {
  ^bb0(%a: f32, %b: f32):
    tk.yield %b : f32
  }
  return
}
tk.schedule @f {
  %i, %j = tk.loops "Y"
  %outer, %inner = tk.split %j by 8
  // expected-error @+1 {{tk.rfactor needs a reduction, or a scan that keeps every state; "Y" is a fold}}
  tk.rfactor %outer as "T"
}
// -----
func.func @f(%Y: memref<4x99xf32>, %x: f32) {
  tk.compute "Y" %Y[%i, %j] scan add(%j) : memref<4x99xf32> { tk.yield %x : f32 }
  return
}
tk.schedule @f {
  %i, %j = tk.loops "Y"
  %outer, %inner = tk.split %j by 8
  // expected-error @+1 {{for the scan "Y", tk.rfactor takes the outer loop of a split of its axis, and no 'total'}}
  tk.rfactor %inner as "T"
}
// -----
func.func @f(%Y: memref<4x99xf32>, %x: f32) {
  tk.compute "Y" %Y[%i, %j] scan add(%j) : memref<4x99xf32> { tk.yield %x : f32 }
  return
}
tk.schedule @f {
  %i, %j = tk.loops "Y"
  %outer, %inner = tk.split %j by 8
  // expected-note @+1 {{it was made here}}
  tk.rfactor %outer as "T"
  // expected-error @+1 {{cannot place "T", which all blocks of its scan wait for}}
  tk.compute_at "T" at %i
}
// -----
func.func @f(%Y: memref<4x99xf32>, %x: f32) {
  %S = tk.alloc : memref<4x99xf32>
  tk.compute "S" %S[%i, %j] scan add(%j) : memref<4x99xf32> { tk.yield %x : f32 }
  tk.compute "Y" %Y[%i, %j] : memref<4x99xf32> {
    %s = memref.load %S[%i, %j] : memref<4x99xf32>
    tk.yield %s : f32
  }
  return
}
tk.schedule @f {
  %r, %c = tk.loops "Y"
  tk.compute_at "S" at %r
  %i, %j = tk.loops "S"
  %outer, %inner = tk.split %j by 8
  // expected-error @+1 {{tk.rfactor must come before the directives that place "S"}}
  tk.rfactor %outer as "T"
}
// -----
// A scan that follows another stage needs its whole row.
func.func @f(%Y: memref<99xf32>, %x: f32) {
  %P = tk.alloc : memref<99xf32>
  tk.compute "P" %P[%i] : memref<99xf32> { tk.yield %x : f32 }
  tk.compute "Y" %Y[%i] scan add(%i) : memref<99xf32> {
    // expected-note @+1 {{it reads here}}
    %p = memref.load %P[%i] : memref<99xf32>
    tk.yield %p : f32
  }
  return
}
tk.schedule @f {
  %i = tk.loops "P"
  // expected-error @+1 {{"Y" would read elements of "P" that may not be finished}}
  tk.compute_at "Y" at %i
}
