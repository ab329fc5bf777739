// Every op prints as it was written, also after the generic form and bytecode.
// RUN: tk-opt %s -o %t.mlir && FileCheck %s < %t.mlir
// RUN: tk-opt %t.mlir | diff %t.mlir -
// RUN: tk-opt %s --mlir-print-op-generic | tk-opt | diff %t.mlir -
// RUN: tk-opt %s --emit-bytecode | tk-opt | diff %t.mlir -

// CHECK: module attributes {tk.prefix = "a_"}
module attributes {tk.prefix = "a_"} {
// CHECK-LABEL: func @stages
// CHECK-SAME: (%[[A:.+]]: memref<?x3xf32> {tk.name = "A", tk.shape = "N,_"}, %[[S:.+]]: memref<f32>)
func.func @stages(%A: memref<?x3xf32> {tk.name = "A", tk.shape = "N,_"}, %S: memref<f32>) {
  // CHECK: %[[N:.+]] = tk.dim %[[A]][0] : memref<?x3xf32>
  // CHECK: %[[T:.+]] = tk.alloc(%[[N]]) : memref<?xf32>
  %n = tk.dim %A[0] : memref<?x3xf32>
  %T = tk.alloc(%n) : memref<?xf32>
  // CHECK:      tk.compute "a \22b\22" %[[T]][%[[I:.+]]] : memref<?xf32> {
  // CHECK-NEXT:   %[[X:.+]] = memref.load %[[T]][%[[I]]]
  // CHECK-NEXT:   tk.yield %[[X]] : f32
  tk.compute "a \"b\"" %T[%i] : memref<?xf32> {
    %x = memref.load %T[%i] : memref<?xf32>
    tk.yield %x : f32
  }
  // CHECK:      tk.compute "S" %[[S]][] reduce max(%[[K:.+]] in %[[N]], %[[R:.+]] in 3) onto : memref<f32> {
  // CHECK-NEXT:   memref.load %[[A]][%[[K]], %[[R]]]
  tk.compute "S" %S[] reduce max(%k in %n, %r in 3) onto : memref<f32> {
    %x = memref.load %A[%k, %r] : memref<?x3xf32>
    tk.yield %x : f32
  }
  return
}

// CHECK-LABEL: func @combiner
// CHECK:      tk.compute "m" %arg0[%[[R:.+]]], %arg1[%[[R]]] reduce(%[[C:.+]] in %arg3) init(%arg2, %arg3)
// CHECK-SAME:     : memref<4xf32>, memref<4xindex> {
// CHECK-NEXT:   tk.yield %arg2, %[[C]] : f32, index
// CHECK-NEXT: } combine {
// CHECK-NEXT: ^bb0(%{{.+}}: f32, %{{.+}}: index, %{{.+}}: f32, %{{.+}}: index):
func.func @combiner(%V: memref<4xf32>, %I: memref<4xindex>, %v: f32, %n: index) {
  tk.compute "m" %V[%r], %I[%r] reduce(%c in %n) init(%v, %n) : memref<4xf32>, memref<4xindex> {
    tk.yield %v, %c : f32, index
  } combine {
  ^bb0(%a: f32, %i: index, %b: f32, %j: index):
    %x = arith.maximumf %a, %b : f32
    %k = arith.maxsi %i, %j : index
    tk.yield %x, %k : f32, index
  }
  return
}

// CHECK-LABEL: func @loops
func.func @loops(%n: index, %v: f32, %lane: i32) {
  // CHECK: tk.for %{{.+}} in 0 {
  // CHECK: tk.for %{{.+}} in %arg0 parallel {
  // CHECK: tk.for %{{.+}} in 8 vectorize {
  // CHECK: tk.for %{{.+}} in 2 unroll {
  // CHECK: } attributes {mine = 1 : i64}
  tk.for %i in 0 {}
  tk.for %i in %n parallel {}
  tk.for %i in 8 vectorize {}
  tk.for %i in 2 unroll {} attributes {mine = 1}
  // CHECK:      tk.for %{{.+}} in %arg0 blockIdx.z {
  // CHECK-NEXT:   tk.alloc shared : memref<32xf32>
  // CHECK-NEXT:   tk.for %{{.+}} in 32 threadIdx.y {
  // CHECK-NEXT:     tk.alloc local : memref<2x2xi8>
  // CHECK-NEXT:     tk.barrier
  // CHECK-NEXT:     tk.shuffle xor %arg1, %arg2 width 16 : f32
  tk.for %b in %n blockIdx.z {
    %s = tk.alloc shared : memref<32xf32>
    tk.for %t in 32 threadIdx.y {
      %l = tk.alloc local : memref<2x2xi8>
      tk.barrier
      %w = tk.shuffle xor %v, %lane width 16 : f32
    }
  }
  return
}

// CHECK-LABEL: func @invokes
func.func private @group(%A: memref<4xf32>, %v: f32) attributes {tk.group = "invokes"} { return }
func.func @invokes(%A: memref<4xf32>, %v: f32) {
  // CHECK: tk.invoke @group outs(%{{.+}} : memref<4xf32>) ins(%{{.+}} : f32)
  tk.invoke @group outs(%A : memref<4xf32>) ins(%v : f32)
  return
}

// CHECK-LABEL: func @host
// CHECK-NEXT: %[[H:.+]] = tk.static_handle : !llvm.ptr
// CHECK-NEXT: tk.once {
// CHECK-NEXT:   tk.call "set"(%[[H]], %arg0) : (!llvm.ptr, memref<?xi64>) -> ()
// CHECK:      = tk.call "get"() : () -> i32
func.func @host(%A: memref<?xi64>) {
  %h = tk.static_handle : !llvm.ptr
  tk.once {
    tk.call "set"(%h, %A) : (!llvm.ptr, memref<?xi64>) -> ()
  }
  %x = tk.call "get"() : () -> i32
  return
}

// A handle's printed name says where it came from.
// CHECK-LABEL: tk.schedule @stages for "cuda:sm_80" {
// CHECK-NEXT: %i, %j, %k = tk.loops "C"
// CHECK-NEXT: %ij = tk.fuse %i, %j
// CHECK-NEXT: %ij_o, %ij_i = tk.split %ij by 8
// CHECK-NEXT: %k_o, %k_i = tk.split %k into 4
// CHECK-NEXT: %k_o_o, %k_o_i = tk.split %k_o by 512 balanced
// CHECK-NEXT: tk.reorder %k_i, %ij_i
// CHECK-NEXT: tk.bind %ij_o to blockIdx.x
// CHECK-NEXT: tk.bind %ij_i to warp
// CHECK-NEXT: tk.parallel %i
// CHECK-NEXT: tk.vectorize %j
// CHECK-NEXT: tk.unroll %k
// CHECK-NEXT: tk.inline "P"
// CHECK-NEXT: tk.compute_at "P" at %i
// CHECK-NEXT: tk.cache_read "C" arg 0 in shared at %k as "As"
// CHECK-NEXT: tk.cache_read "C" "P" in global as "Pg"
// CHECK-NEXT: tk.cache_write "C" in local at %j as "Cl"
// CHECK-NEXT: tk.layout "As" tile [6, 1] order [0, 2, 1, 3] pad 4
// CHECK-NEXT: tk.layout "As" order [] swizzle
// CHECK-NEXT: tk.rfactor %k as "Cr"
// CHECK-NEXT: tk.online %k by 64 parts 8 rounded
// CHECK-NEXT: tk.tensorize %i, %j, %k
// CHECK-NEXT: tk.pipeline %k depth 3
// CHECK-NEXT: tk.prefetch "C" at %j
tk.schedule @stages for "cuda:sm_80" {
  %a, %b, %c = tk.loops "C"
  %f = tk.fuse %a, %b
  %fo, %fi = tk.split %f by 8
  %co, %ci = tk.split %c into 4
  %x, %y = tk.split %co by 512 balanced
  tk.reorder %ci, %fi
  tk.bind %fo to blockIdx.x
  tk.bind %fi to warp
  tk.parallel %a
  tk.vectorize %b
  tk.unroll %c
  tk.inline "P"
  tk.compute_at "P" at %a
  tk.cache_read "C" arg 0 in shared at %c as "As"
  tk.cache_read "C" "P" in global as "Pg"
  tk.cache_write "C" in local at %b as "Cl"
  tk.layout "As" tile [6, 1] order [0, 2, 1, 3] pad 4
  tk.layout "As" order [] swizzle
  tk.rfactor %c as "Cr"
  tk.online %c by 64 parts 8 rounded
  tk.tensorize %a, %b, %c
  tk.pipeline %c depth 3
  tk.prefetch "C" at %b
}

// CHECK-LABEL: tk.schedule @stages {
// CHECK-NEXT: {{^ *}}tk.loops "S"
tk.schedule @stages {
  tk.loops "S"
}
}
