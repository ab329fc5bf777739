// RUN: tk-opt %s --tk-hoist-masks --cse | FileCheck %s

module attributes {gpu.container_module} {
gpu.module @tk_kernels attributes {tk.target = ""} {

// The tightest mask is that of thread 31's second copy, which passes in %K / 64 iterations.
// CHECK-LABEL: gpu.func @tail
// CHECK-SAME:    %[[K:[^:]+]]: index, %[[N:[^:]+]]: index)
// CHECK:         %[[ROOM:.+]] = arith.maxsi %[[K]], %c0
// CHECK:         %[[FIT:.+]] = arith.divui %[[ROOM]], %c64
// CHECK:         arith.minsi %{{.+}}, %[[FIT]]
// CHECK:         scf.for %[[END:.+]] = %[[WHOLE:.+]] to
// CHECK:           %[[IS_FIRST:.+]] = arith.cmpi eq, %[[END]], %[[WHOLE]]
// CHECK:           %[[FIRST:.+]] = arith.select %[[IS_FIRST]], %c0
// CHECK-COUNT-3:   arith.cmpi slt
// CHECK:           scf.for %{{.+}} = %[[FIRST]] to %[[END]]
// CHECK-NEXT:        tk.await
// CHECK-NOT:         arith.cmpi
// CHECK:         gpu.return
gpu.func @tail(%A: memref<?xf32>, %K: index, %n: index)
    workgroup(%S: memref<64xf32, #gpu.address_space<workgroup>>) kernel
    attributes {known_block_size = array<i32: 32, 1, 1>} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %c64 = arith.constant 64 : index
  scf.for %k = %c0 to %n step %c1 {
    tk.await 0
    %t = gpu.thread_id x upper_bound 32
    %next = arith.addi %k, %c1 : index
    %more = arith.cmpi slt, %next, %n : index
    %start = arith.muli %k, %c64 : index
    %i = arith.addi %start, %t : index
    %j = arith.addi %i, %c32 : index
    tk.fetch {
      %first = arith.cmpi slt, %i, %K : index
      %second = arith.cmpi slt, %j, %K : index
      scf.if %more {
        scf.if %first {
          %x = memref.load %A[%i] : memref<?xf32>
          memref.store %x, %S[%t] : memref<64xf32, #gpu.address_space<workgroup>>
        }
        scf.if %second {
          %x = memref.load %A[%j] : memref<?xf32>
          memref.store %x, %S[%t] : memref<64xf32, #gpu.address_space<workgroup>>
        }
      }
    }
  }
  gpu.return
}

// Each thread would have phases of its own, if they followed a limit that it has loaded.
// CHECK-LABEL: gpu.func @own_limits
// CHECK:         scf.for
// CHECK-NEXT:      tk.await
// CHECK-COUNT-3:   arith.cmpi
gpu.func @own_limits(%A: memref<?xindex>, %n: index)
    workgroup(%S: memref<64xindex, #gpu.address_space<workgroup>>) kernel
    attributes {known_block_size = array<i32: 32, 1, 1>} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %t = gpu.thread_id x upper_bound 32
  %limit = memref.load %A[%t] : memref<?xindex>
  scf.for %k = %c0 to %n step %c1 {
    tk.await 0
    tk.fetch {
      %next = arith.addi %k, %c1 : index
      %later = arith.addi %next, %c1 : index
      %a = arith.cmpi slt, %k, %limit : index
      %b = arith.cmpi slt, %next, %limit : index
      %c = arith.cmpi slt, %later, %limit : index
      %ab = arith.andi %a, %b : i1
      %all = arith.andi %ab, %c : i1
      scf.if %all {
        memref.store %k, %S[%t] : memref<64xindex, #gpu.address_space<workgroup>>
      }
    }
  }
  gpu.return
}
}
}
