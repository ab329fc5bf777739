// RUN: tk-opt %s --tk-narrow-integers --tk-narrow-integers | FileCheck %s
// RUN: tk-run %s --function short --check --rtol 0 --atol 0 _:-128..128 _
// RUN: tk-run %s --function truncated --size K=77 --check --rtol 0 --atol 0 _:-32768..32768 _
// RUN: tk-run %s --function decoded --check --rtol 0 --atol 0 _:-128..128 _

// 131,071 products of bytes cannot overflow 32 bits.
// CHECK-LABEL: func @short
// CHECK:         tk.compute "Y" {{.*}} : memref<i32>
// CHECK:         arith.muli {{.*}} : i32
// CHECK:         tk.compute "Y.wide"
// CHECK:         arith.extsi {{.*}} : i32 to i64
func.func @short(%X: memref<131071xi8>, %Y: memref<i64>) {
  tk.compute "Y" %Y[] reduce add(%k in 131071) : memref<i64> {
    %byte = memref.load %X[%k] : memref<131071xi8>
    %x = arith.extsi %byte : i8 to i64
    %p = arith.muli %x, %x : i64
    tk.yield %p : i64
  }
  return
}

// One more can, and so can any number.
// CHECK-LABEL: func @long
// CHECK-NOT:     i32
func.func @long(%X: memref<?xi8>, %Y: memref<i64>, %Z: memref<i64>) {
  %K = tk.dim %X[0] : memref<?xi8>
  tk.compute "Y" %Y[] reduce add(%k in 131072) : memref<i64> {
    %byte = memref.load %X[%k] : memref<?xi8>
    %x = arith.extsi %byte : i8 to i64
    %p = arith.muli %x, %x : i64
    tk.yield %p : i64
  }
  tk.compute "Z" %Z[] reduce add(%k in %K) : memref<i64> {
    %byte = memref.load %X[%k] : memref<?xi8>
    %x = arith.extsi %byte : i8 to i64
    %p = arith.muli %x, %x : i64
    tk.yield %p : i64
  }
  return
}

// A sum may wrap if only its low bits are read, as in torch-mlir's matmul of i32.
// CHECK-LABEL: func @truncated
// CHECK:         tk.compute "T" {{.*}} : memref<i32>
func.func @truncated(%X: memref<?xi16> {tk.shape = "K"}, %Y: memref<i32>) {
  %K = tk.dim %X[0] : memref<?xi16>
  %T = tk.alloc : memref<i64>
  tk.compute "T" %T[] reduce add(%k in %K) : memref<i64> {
    %half = memref.load %X[%k] : memref<?xi16>
    %x = arith.extui %half : i16 to i64
    %p = arith.muli %x, %x : i64
    tk.yield %p : i64
  }
  tk.compute "Y" %Y[] : memref<i32> {
    %t = memref.load %T[] : memref<i64>
    %y = arith.trunci %t : i64 to i32
    tk.yield %y : i32
  }
  return
}

// Shifts of 32 bits and more stay exact. A logical shift of a negative value needs its high bits.
// CHECK-LABEL: func @decoded
// CHECK:         arith.shrui {{.*}} : i64
// CHECK:         arith.shrsi {{.*}} : i32
// CHECK:         arith.sitofp {{.*}} : i32 to f32
func.func @decoded(%W: memref<64xi8>, %Y: memref<64x64xf32>) {
  %mask = arith.constant 15 : i64
  tk.compute "Y" %Y[%s, %k] : memref<64x64xf32> {
    %byte = memref.load %W[%k] : memref<64xi8>
    %w = arith.extsi %byte : i8 to i64
    %shift = arith.index_cast %s : index to i64
    %signed = arith.shrsi %w, %shift : i64
    %logical = arith.shrui %w, %shift : i64
    %field = arith.andi %logical, %mask : i64
    %level = arith.subi %signed, %field : i64
    %y = arith.sitofp %level : i64 to f32
    tk.yield %y : f32
  }
  return
}
