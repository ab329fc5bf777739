// RUN: tk-opt %s --tk-hoist-addresses --cse | FileCheck %s

module attributes {gpu.container_module} {
gpu.module @tk_kernels attributes {tk.target = ""} {

// Two rows of a slice share what moves, and a constant stays last.
// CHECK-LABEL: gpu.func @rows
// CHECK-SAME:    (%[[B:[^:]+]]: memref<?xf32>, %[[N:[^:]+]]: index
// CHECK:         %[[T:.+]] = gpu.thread_id
// CHECK:         %[[FIRST:.+]] = arith.muli %[[T]], %[[N]]
// CHECK:         %[[ROW:.+]] = arith.addi %[[T]], %c32
// CHECK:         %[[SECOND:.+]] = arith.muli %[[ROW]], %[[N]]
// CHECK:         scf.for %[[K:.+]] = %c0
// CHECK:           %[[START:.+]] = arith.muli %[[K]], %c64
// CHECK-NEXT:      %[[MOVING:.+]] = arith.muli %[[START]], %[[N]]
// CHECK-NEXT:      %[[I:.+]] = arith.addi %[[FIRST]], %[[MOVING]]
// CHECK:           memref.load %[[B]][%[[I]]]
// CHECK:           %[[J:.+]] = arith.addi %[[SECOND]], %[[MOVING]]
// CHECK:           %[[ON:.+]] = arith.addi %[[J]], %c1
// CHECK-NEXT:      memref.load %[[B]][%[[ON]]]
gpu.func @rows(%B: memref<?xf32>, %N: index, %n: index)
    workgroup(%S: memref<32xf32, #gpu.address_space<workgroup>>) kernel
    attributes {known_block_size = array<i32: 32, 1, 1>} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %c64 = arith.constant 64 : index
  scf.for %k = %c0 to %n step %c1 {
    tk.await 0
    tk.fetch {
      %t = gpu.thread_id x upper_bound 32
      %start = arith.muli %k, %c64 : index
      %row = arith.addi %start, %t : index
      %lower = arith.addi %row, %c32 : index
      %i = arith.muli %row, %N : index
      %left = arith.muli %lower, %N : index
      %j = arith.addi %left, %c1 : index
      %x = memref.load %B[%i] : memref<?xf32>
      %y = memref.load %B[%j] : memref<?xf32>
      %sum = arith.addf %x, %y : f32
      memref.store %sum, %S[%t] : memref<32xf32, #gpu.address_space<workgroup>>
    }
  }
  gpu.return
}
}
}
