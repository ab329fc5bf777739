// RUN: tk-opt %s --tk-share-reciprocals --tk-share-reciprocals | FileCheck %s
// RUN: tk-opt %s --tk-share-reciprocals=target=vulkan | FileCheck %s --check-prefix=VULKAN
// VULKAN-NOT: math.fma

gpu.module @tk_kernels attributes {tk.target = ""} {
  // CHECK-LABEL: func @many
  // CHECK:         arith.divf %{{.+}}, %arg1 : f32
  // CHECK-COUNT-2: math.fma {{.*}} : vector<16xf32>
  // CHECK:         scf.if
  // CHECK:         else
  // CHECK-NOT:     math.fma
  // CHECK:           arith.divf {{.*}} {slow_path} : vector<16xf32>
  gpu.func @many(%X: memref<?xf32>, %y: f32, %i: index) kernel {
    %x = vector.load %X[%i] : memref<?xf32>, vector<16xf32>
    %all = vector.broadcast %y : f32 to vector<16xf32>
    %q = arith.divf %x, %all : vector<16xf32>
    vector.store %q, %X[%i] : memref<?xf32>, vector<16xf32>
    gpu.return
  }
  // CHECK-LABEL: func @few
  // CHECK-NOT:   math.fma
  gpu.func @few(%X: memref<?xf32>, %y: f32, %i: index) kernel {
    %x = vector.load %X[%i] : memref<?xf32>, vector<4xf32>
    %all = vector.broadcast %y : f32 to vector<4xf32>
    %q = arith.divf %x, %all : vector<4xf32>
    vector.store %q, %X[%i] : memref<?xf32>, vector<4xf32>
    gpu.return
  }
}
