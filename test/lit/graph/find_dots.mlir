// RUN: tk-opt %s --tk-find-dots=target=cpu:x86-64-v3 | FileCheck %s --check-prefixes=CHECK,AVX2
// RUN: tk-opt %s --tk-find-dots=target=cpu:cascadelake | FileCheck %s --check-prefixes=CHECK,VNNI
// RUN: tk-opt %s --tk-find-dots=target=cpu:aarch64 | FileCheck %s --check-prefix=NONE
// NONE-NOT: tk.dot

// Bytes by bytes could saturate pmaddubsw. VNNI wants one side unsigned: the weights take 128 more,
// since the sums of the few rows are the cheaper to correct that with.
// CHECK-LABEL: func @bytes
// AVX2:          tk.compute "Y" {{.*}} reduce add
// AVX2:          tk.pack %{{.+}}, %{{.+}} : i16
// AVX2:          tk.dot s16 s16 %
// VNNI:          tk.compute "Y.sums" {{.*}} : memref<4xi32>
// VNNI:          tk.compute "Y.dots"
// VNNI:          tk.dot u8 s8 %
// VNNI:          tk.compute "Y"
// VNNI:          arith.constant -128 : i32
func.func @bytes(%X: memref<4x256xi8>, %W: memref<512x256xi8>, %Y: memref<4x512xi32>) {
  tk.compute "Y" %Y[%i, %j] reduce add(%k in 256) : memref<4x512xi32> {
    %x = memref.load %X[%i, %k] : memref<4x256xi8>
    %w = memref.load %W[%j, %k] : memref<512x256xi8>
    %a = arith.extsi %x : i8 to i32
    %b = arith.extsi %w : i8 to i32
    %p = arith.muli %a, %b : i32
    tk.yield %p : i32
  }
  return
}

// Two products of 15 and 128 fit in 16 bits. The last word has one factor, and three zeros.
// CHECK-LABEL: func @nibbles
// CHECK-COUNT-6: } {tail}
// AVX2:          tk.dot u8 s8 small_pairs %
// VNNI:          tk.dot u8 s8 %
func.func @nibbles(%X: memref<4x257xi8>, %W: memref<512x257xi8>, %Y: memref<4x512xi32>) {
  %mask = arith.constant 15 : i8
  tk.compute "Y" %Y[%i, %j] reduce add(%k in 257) : memref<4x512xi32> {
    %x = memref.load %X[%i, %k] : memref<4x257xi8>
    %w = memref.load %W[%j, %k] : memref<512x257xi8>
    %code = arith.andi %w, %mask : i8
    %a = arith.extsi %x : i8 to i32
    %b = arith.extui %code : i8 to i32
    %p = arith.muli %a, %b : i32
    tk.yield %p : i32
  }
  return
}

// No instruction has products that wrap at 16 bits.
// CHECK-LABEL: func @wrapping
// CHECK-NOT:     tk.dot
func.func @wrapping(%X: memref<4x256xi16>, %W: memref<512x256xi16>, %Y: memref<4x512xi32>) {
  tk.compute "Y" %Y[%i, %j] reduce add(%k in 256) : memref<4x512xi32> {
    %x = memref.load %X[%i, %k] : memref<4x256xi16>
    %w = memref.load %W[%j, %k] : memref<512x256xi16>
    %p = arith.muli %x, %w : i16
    %wide = arith.extui %p : i16 to i32
    tk.yield %wide : i32
  }
  return
}
