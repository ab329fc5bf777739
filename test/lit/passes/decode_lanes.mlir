// RUN: tk-opt %s --tk-to-gpu=target=cpu:x86-64-v3 --tk-decode-lanes=target=cpu:x86-64-v3 | FileCheck %s --check-prefixes=CHECK,AVX2
// RUN: tk-opt %s --tk-to-gpu=target=cpu:x86-64-v4 --tk-decode-lanes=target=cpu:x86-64-v4 | FileCheck %s --check-prefixes=CHECK,AVX512

// A division of bytes is seen to be their high half.
// CHECK-LABEL: gpu.func @tk_field
// CHECK-NOT:     arith.divui
// CHECK:         arith.shrui {{.*}} : vector<16xi32>
// AVX2:          arith.sitofp {{.*}} : vector<16xi32> to vector<16xf32>
// AVX512:        llvm.x86.avx512.permvar.si.512
func.func @field(%W: memref<16xi8>, %Y: memref<16xf32>) {
  %sixteen = arith.constant 16 : i8
  %eight = arith.constant 8.0 : f32
  tk.for %i in 16 vectorize {
    %byte = memref.load %W[%i] : memref<16xi8>
    %code = arith.divui %byte, %sixteen : i8
    %float = arith.uitofp %code : i8 to f32
    %weight = arith.subf %float, %eight : f32
    memref.store %weight, %Y[%i] : memref<16xf32>
  }
  return
}

// CHECK-LABEL: gpu.func @tk_table
// CHECK-NOT:     vector.gather
// CHECK:         vector.load {{.*}} vector<16xf32>
// AVX2-COUNT-4:  llvm.x86.avx2.permd
// AVX512:        llvm.x86.avx512.permvar.si.512
func.func @table(%W: memref<16xi8>, %T: memref<16xf32>, %Y: memref<16xf32>) {
  %mask = arith.constant 15 : i8
  tk.for %i in 16 vectorize {
    %byte = memref.load %W[%i] : memref<16xi8>
    %code = arith.andi %byte, %mask : i8
    %place = arith.index_castui %code : i8 to index
    %weight = memref.load %T[%place] : memref<16xf32>
    memref.store %weight, %Y[%i] : memref<16xf32>
  }
  return
}

// Five bits are no code.
// CHECK-LABEL: gpu.func @tk_wider
// CHECK:         vector.gather
func.func @wider(%W: memref<16xi8>, %T: memref<32xf32>, %Y: memref<16xf32>) {
  %mask = arith.constant 31 : i8
  tk.for %i in 16 vectorize {
    %byte = memref.load %W[%i] : memref<16xi8>
    %code = arith.andi %byte, %mask : i8
    %place = arith.index_castui %code : i8 to index
    %weight = memref.load %T[%place] : memref<32xf32>
    memref.store %weight, %Y[%i] : memref<16xf32>
  }
  return
}
