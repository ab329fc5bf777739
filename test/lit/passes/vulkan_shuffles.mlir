// RUN: tk-opt %s --tk-vulkan-shuffles | FileCheck %s

// CHECK: spirv.SpecConstant @subgroup_size spec_id(0) = 0 : i32
gpu.module @tk_kernels attributes {tk.target = ""} {
  // CHECK:      gpu.func @k({{.*}} workgroup(%[[SLOTS:.+]] : memref<256xi32
  // CHECK:        %[[SIZE:.+]] = spirv.mlir.referenceof @subgroup_size
  // CHECK:        %[[HOLDS:.+]] = arith.cmpi uge, %[[SIZE]], %c16
  // CHECK-NEXT:   scf.if %[[HOLDS]]
  // CHECK:          spirv.GroupNonUniformShuffle <Subgroup> {{.*}} : i32, i32
  // CHECK:        } else {
  // CHECK:          memref.store %{{.+}}, %[[SLOTS]]
  // CHECK-NEXT:     gpu.barrier
  // No subgroup holds the second.
  // CHECK:        gpu.shuffle xor %{{.+}}, %c256_i32 : f16
  gpu.func @k(%x: f16, %lane: i32) kernel attributes {known_block_size = array<i32: 256, 1, 1>} {
    %narrow = arith.constant 16 : i32
    %wide = arith.constant 256 : i32
    %y, %unused = gpu.shuffle xor %x, %lane, %narrow : f16
    %z, %unused_too = gpu.shuffle xor %y, %lane, %wide : f16
    gpu.return
  }

  // The steps of a butterfly share one trip through storage.
  // CHECK-LABEL: gpu.func @butterfly
  // CHECK-SAME:    (%[[X:.+]]: f32) workgroup(%[[S:.+]] : memref<32xf32
  // CHECK:         arith.cmpi ule, %{{.+}}, %c16
  // CHECK:           memref.store %[[X]], %[[S]]
  // CHECK-NEXT:      gpu.barrier
  // CHECK:         arith.cmpi ugt, %{{.+}}, %c16
  // CHECK:           spirv.GroupNonUniformShuffleXor <Subgroup> %{{.+}}, %c16
  // CHECK:         } else {
  // CHECK:           arith.xori %{{.+}}, %c16
  // CHECK-NEXT:      memref.load %[[S]]
  // CHECK-NOT:     gpu.barrier
  // CHECK:           spirv.GroupNonUniformShuffleXor <Subgroup> %{{.+}}, %c8
  // CHECK:         } else {
  // CHECK:           arith.xori %{{.+}}, %c8
  // CHECK-NEXT:      %[[NEAR:.+]] = memref.load %[[S]]
  // CHECK:           arith.xori %{{.+}}, %c24
  // CHECK-NEXT:      %[[FAR:.+]] = memref.load %[[S]]
  // CHECK-NEXT:      arith.subf %[[NEAR]], %[[FAR]]
  // CHECK:         arith.cmpi ule, %{{.+}}, %c16
  // CHECK-NEXT:    scf.if
  // CHECK-NEXT:      gpu.barrier
  gpu.func @butterfly(%x: f32) kernel attributes {known_block_size = array<i32: 32, 1, 1>} {
    %width = arith.constant 32 : i32
    %far = arith.constant 16 : i32
    %near = arith.constant 8 : i32
    %y, %unused = gpu.shuffle xor %x, %far, %width : f32
    %a = arith.subf %x, %y : f32
    %z, %unused_too = gpu.shuffle xor %a, %near, %width : f32
    gpu.return
  }
}
