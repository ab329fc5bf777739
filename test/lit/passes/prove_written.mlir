// RUN: tk-opt %s --tk-prove-written --split-input-file --verify-diagnostics | FileCheck %s --implicit-check-not=cf.assert

// CHECK-LABEL: func @filled_in_part
// CHECK:         cf.assert {{.*}} "the load at prove_written.mlir:[[@LINE+8]] would read an element of the temporary from prove_written.mlir:[[@LINE+3]] before anything has written it, when N > m"
func.func @filled_in_part(%Y: memref<?xf32> {tk.shape = "N"}, %m: index {tk.name = "m"}, %v: f32) {
  %n = tk.dim %Y[0] : memref<?xf32>
  %T = tk.alloc(%n) : memref<?xf32>
  tk.for %i in %m {
    memref.store %v, %T[%i] : memref<?xf32>
  }
  tk.compute "Y" %Y[%i] : memref<?xf32> {
    %t = memref.load %T[%i] : memref<?xf32>
    tk.yield %t : f32
  }
  return
}

// CHECK-LABEL: func @written_by_the_iteration_before
func.func @written_by_the_iteration_before(%n: index, %v: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %size = arith.addi %n, %c1 : index
  %T = tk.alloc(%size) : memref<?xf32>
  memref.store %v, %T[%c0] : memref<?xf32>
  tk.for %i in %n {
    %next = arith.addi %i, %c1 : index
    %t = memref.load %T[%i] : memref<?xf32>
    memref.store %t, %T[%next] : memref<?xf32>
  }
  return
}

// CHECK-LABEL: func @written_by_another_thread
func.func @written_by_another_thread(%Y: memref<32xf32>, %v: f32) {
  %c31 = arith.constant 31 : index
  tk.for %t in 32 threadIdx.x {
    %S = tk.alloc shared : memref<32xf32>
    %mirror = arith.subi %c31, %t : index
    memref.store %v, %S[%t] : memref<32xf32>
    tk.barrier
    %s = memref.load %S[%mirror] : memref<32xf32>
    memref.store %s, %Y[%t] : memref<32xf32>
  }
  return
}

// Data may fill the holes, and padding that a select drops is no mistake.
// CHECK-LABEL: func @not_provable
func.func @not_provable(%I: memref<8xindex>, %Y: memref<8xf32>, %Z: memref<8xf32>, %v: f32) {
  %c5 = arith.constant 5 : index
  %T = tk.alloc : memref<8xf32>
  %U = tk.alloc : memref<8xf32>
  tk.for %i in 5 {
    %at = memref.load %I[%i] : memref<8xindex>
    memref.store %v, %T[%at] : memref<8xf32>
    memref.store %v, %U[%i] : memref<8xf32>
  }
  tk.compute "Y" %Y[%i], %Z[%i] : memref<8xf32>, memref<8xf32> {
    %t = memref.load %T[%i] : memref<8xf32>
    %u = memref.load %U[%i] : memref<8xf32>
    %inside = arith.cmpi slt, %i, %c5 : index
    %z = arith.select %inside, %u, %v : f32
    tk.yield %t, %z : f32, f32
  }
  return
}

// -----

func.func @never_written(%Y: memref<4xf32>) {
  %T = tk.alloc : memref<4xf32>
  tk.compute "Y" %Y[%i] : memref<4xf32> {
    // expected-error-re @+1 {{the load reads the temporary from {{.*}} before anything has written it}}
    %t = memref.load %T[%i] : memref<4xf32>
    tk.yield %t : f32
  }
  return
}

func.func @onto_nothing(%v: f32) {
  %T = tk.alloc : memref<4xf32>
  // expected-error @+1 {{stage "T" reads the temporary from}}
  tk.compute "T" %T[%i] reduce add(%k in 3) onto : memref<4xf32> { tk.yield %v : f32 }
  return
}

func.func @sum_with_no_start(%n: index, %v: f32) {
  %T = tk.alloc : memref<4xf32>
  tk.for %k in %n {
    tk.for %i in 4 {
      // expected-error-re @+1 {{the load reads an element of the temporary from {{.*}} before anything has written it}}
      %t = memref.load %T[%i] : memref<4xf32>
      %sum = arith.addf %t, %v : f32
      memref.store %sum, %T[%i] : memref<4xf32>
    }
  }
  return
}

func.func @filled_once(%Y: memref<4xf32>, %v: f32) {
  %T = tk.alloc : memref<4xf32>
  tk.once {
    // expected-note @+1 {{it is written here}}
    tk.compute "T" %T[%i] : memref<4xf32> { tk.yield %v : f32 }
  }
  tk.compute "Y" %Y[%i] : memref<4xf32> {
    // expected-error @+1 {{which only a tk.once writes, but a temporary lasts for one call; keep the value in a parameter, or in one with tk.state}}
    %t = memref.load %T[%i] : memref<4xf32>
    tk.yield %t : f32
  }
  return
}
