// RUN: tk-opt %s --tk-merge-kernels | FileCheck %s
// RUN: tk-opt %s --tk-lower-launches --tk-merge-kernels | FileCheck %s --check-prefix=LATE

// CHECK-LABEL: func @f
// CHECK-NEXT:    constant
// CHECK-NEXT:    @tk_kernels::@first {{.*}} args(%arg0 :
// CHECK-NEXT:    @tk_kernels::@first {{.*}} args(%arg1 :
// CHECK-NEXT:    @tk_kernels::@other_constant
// CHECK-NEXT:    @tk_kernels::@other_attribute
// CHECK-NEXT:    @tk_kernels::@other_line
// CHECK:       gpu.func @first
// CHECK-NOT:   @twin
// CHECK:       gpu.func @other_constant
// CHECK:       gpu.func @other_attribute
// CHECK:       gpu.func @other_line

// LATE: gpu.func @twin
module attributes {gpu.container_module} {
  func.func @f(%A: memref<?xf32>, %B: memref<?xf32>) attributes {tk.host} {
    %1 = arith.constant 1 : index
    gpu.launch_func @tk_kernels::@first blocks in (%1, %1, %1) threads in (%1, %1, %1) args(%A : memref<?xf32>)
    gpu.launch_func @tk_kernels::@twin blocks in (%1, %1, %1) threads in (%1, %1, %1) args(%B : memref<?xf32>)
    gpu.launch_func @tk_kernels::@other_constant blocks in (%1, %1, %1) threads in (%1, %1, %1) args(%A : memref<?xf32>)
    gpu.launch_func @tk_kernels::@other_attribute blocks in (%1, %1, %1) threads in (%1, %1, %1) args(%A : memref<?xf32>)
    gpu.launch_func @tk_kernels::@other_line blocks in (%1, %1, %1) threads in (%1, %1, %1) args(%A : memref<?xf32>)
    return
  }
  gpu.module @tk_kernels attributes {tk.target = ""} {
    gpu.func @first(%X: memref<?xf32>) kernel attributes {known_block_size = array<i32: 1, 1, 1>} {
      %i = arith.constant 0 : index
      %x = arith.constant 1.0 : f32
      memref.store %x, %X[%i] : memref<?xf32>
      gpu.return
    } loc("f.mlir":1:1)
    gpu.func @twin(%X: memref<?xf32>) kernel attributes {known_block_size = array<i32: 1, 1, 1>} {
      %i = arith.constant 0 : index
      %x = arith.constant 1.0 : f32
      memref.store %x, %X[%i] : memref<?xf32>
      gpu.return
    } loc("f.mlir":1:1)
    gpu.func @other_constant(%X: memref<?xf32>) kernel attributes {known_block_size = array<i32: 1, 1, 1>} {
      %i = arith.constant 1 : index
      %x = arith.constant 1.0 : f32
      memref.store %x, %X[%i] : memref<?xf32>
      gpu.return
    } loc("f.mlir":1:1)
    gpu.func @other_attribute(%X: memref<?xf32> {llvm.noalias}) kernel attributes {known_block_size = array<i32: 1, 1, 1>} {
      %i = arith.constant 0 : index
      %x = arith.constant 1.0 : f32
      memref.store %x, %X[%i] : memref<?xf32>
      gpu.return
    } loc("f.mlir":1:1)
    gpu.func @other_line(%X: memref<?xf32>) kernel attributes {known_block_size = array<i32: 1, 1, 1>} {
      %i = arith.constant 0 : index
      %x = arith.constant 1.0 : f32
      memref.store %x, %X[%i] : memref<?xf32>
      gpu.return
    } loc("f.mlir":2:1)
  }
}
