// RUN: tk-opt %s --tk-keep-in-registers --split-input-file | FileCheck %s

// Just the exp is kept. The index is the same however it is spelled.
// CHECK-LABEL: func @repeated
// CHECK:     %[[K:.+]] = tk.alloc local : memref<4xf32>
// CHECK-NOT: tk.alloc
// CHECK:     %[[E:.+]] = math.exp
// CHECK:     memref.store %[[E]], %[[K]]
// CHECK:     threadIdx.x
// CHECK-NOT: %arg0
// CHECK:     %[[AGAIN:.+]] = memref.load %[[K]]
// CHECK-NOT: math.exp
// CHECK:     memref.store %[[AGAIN]], %arg2
func.func @repeated(%X: memref<128xf32>, %Y: memref<128xf32>, %Z: memref<128xf32>) {
  %c4 = arith.constant 4 : index
  tk.for %b in 1 blockIdx.x {
    tk.for %t in 32 threadIdx.x { tk.for %l in 4 vectorize {
      %first = arith.muli %t, %c4 : index
      %i = arith.addi %first, %l : index
      %x = memref.load %X[%i] : memref<128xf32>
      %e = math.exp %x : f32
      memref.store %e, %Y[%i] : memref<128xf32>
    } }
    tk.for %t in 32 threadIdx.x { tk.for %l in 4 vectorize {
      %first = arith.muli %c4, %t : index
      %i = arith.addi %l, %first : index
      %x = memref.load %X[%i] : memref<128xf32>
      %e = math.exp %x : f32
      memref.store %e, %Z[%i] : memref<128xf32>
    } }
  }
  return
}

// -----
// A thread that loads what it has stored needs no temporary.
// CHECK-LABEL: func @forwarded
// CHECK:     tk.for
// CHECK:     %[[K:.+]] = tk.alloc local : memref<1xf32>
// CHECK-NOT: tk.alloc
// CHECK:     %[[X:.+]] = memref.load %[[K]]
// CHECK:     memref.store %[[X]], %arg1
func.func @forwarded(%X: memref<32xf32>, %Y: memref<32xf32>) {
  tk.for %b in 1 blockIdx.x {
    %T = tk.alloc : memref<32xf32>
    tk.for %t in 32 threadIdx.x {
      %x = memref.load %X[%t] : memref<32xf32>
      memref.store %x, %T[%t] : memref<32xf32>
    }
    tk.for %t in 32 threadIdx.x {
      %x = memref.load %T[%t] : memref<32xf32>
      memref.store %x, %Y[%t] : memref<32xf32>
    }
  }
  return
}

// -----
// The second load of %X follows another thread's store, and the first of %Z may not have run.
// CHECK-LABEL: func @different
// CHECK-NOT: tk.alloc
func.func @different(%X: memref<32xf32>, %Y: memref<32xf32>, %Z: memref<32xf32>, %n: index) {
  %c31 = arith.constant 31 : index
  tk.for %b in 1 blockIdx.x {
    tk.for %t in 32 threadIdx.x {
      %inside = arith.cmpi slt, %t, %n : index
      %x = memref.load %X[%t] : memref<32xf32>
      scf.if %inside {
        %z = memref.load %Z[%t] : memref<32xf32>
        %y = arith.mulf %x, %z : f32
        memref.store %y, %Y[%t] : memref<32xf32>
      }
    }
    tk.for %t in 32 threadIdx.x {
      %other = arith.subi %c31, %t : index
      %y = memref.load %Y[%t] : memref<32xf32>
      memref.store %y, %X[%other] : memref<32xf32>
    }
    tk.for %t in 32 threadIdx.x {
      %x = memref.load %X[%t] : memref<32xf32>
      %z = memref.load %Z[%t] : memref<32xf32>
      %y = arith.mulf %x, %z : f32
      memref.store %y, %Y[%t] : memref<32xf32>
    }
  }
  return
}
