// RUN: tk-opt %s --tk-to-gpu --tk-lower-launches --tk-scalarize --tk-narrow-indices \
// RUN:   --split-input-file | FileCheck %s

// CHECK-LABEL: func @dynamic
// CHECK:         %[[FITS:.+]] = arith.cmpi ule, %{{.+}}, %c2147483391
// CHECK-NEXT:    scf.if %[[FITS]] {
// CHECK-NEXT:      call @tk.launch.tk_dynamic_0_narrow(
// CHECK-NEXT:    } else {
// CHECK-NEXT:      call @tk.launch.tk_dynamic_0(
// CHECK:       @tk.launch.tk_dynamic_0_narrow({{.*}} kernel = "tk_dynamic_0_narrow"
// CHECK:       gpu.func @tk_dynamic_0({{.*}}: index, {{.*}}index_bits = 64
// CHECK:       gpu.func @tk_dynamic_0_narrow({{.*}}: i32, {{.*}}index_bits = 32
// CHECK:         scf.for {{.*}} : i32 {
// CHECK:           arith.cmpi sge, {{.*}} : i32
func.func @dynamic(%A: memref<?xf32>, %v: f32) {
  tk.compute "A" %A[%i] : memref<?xf32> { tk.yield %v : f32 }
  return
}

// -----
// An index from data needs only its low bits to address floats.
// CHECK-LABEL: func @static
// CHECK-NOT:     scf.if
// CHECK:       gpu.func @tk_static_0({{.*}}index_bits = 32
// CHECK:         arith.trunci %{{.+}} : i64 to i32
// CHECK-NOT:   gpu.func
func.func @static(%I: memref<8xi64>, %X: memref<99xf32>, %Y: memref<8xf32>) {
  tk.compute "Y" %Y[%i] : memref<8xf32> {
    %wide = memref.load %I[%i] : memref<8xi64>
    %at = arith.index_cast %wide : i64 to index
    %x = memref.load %X[%at] : memref<99xf32>
    tk.yield %x : f32
  }
  return
}

// -----
// Its test takes the extent, which must then fit.
// CHECK-LABEL: func @tested
// CHECK:       gpu.func @tk_tested_0_narrow({{.*}}index_bits = 32
// CHECK:         arith.cmpi ult, {{.*}} : i64
func.func @tested(%I: memref<8xindex>, %X: memref<?xf32>, %Y: memref<8xf32>) {
  tk.compute "Y" %Y[%i] : memref<8xf32> {
    %at = memref.load %I[%i] : memref<8xindex>
    %x = memref.load %X[%at] : memref<?xf32>
    tk.yield %x : f32
  }
  return
}

// -----
// There may be more bytes than that can count.
// CHECK-LABEL: gpu.func @tk_bytes_0({{.*}}index_bits = 64
// CHECK-NOT:   gpu.func
func.func @bytes(%I: memref<8xi64>, %X: memref<?xi8>, %Y: memref<8xi8>) {
  tk.compute "Y" %Y[%i] : memref<8xi8> {
    %wide = memref.load %I[%i] : memref<8xi64>
    %at = arith.index_cast %wide : i64 to index
    %x = memref.load %X[%at] : memref<?xi8>
    tk.yield %x : i8
  }
  return
}

// -----
// The sum of two i32s may not be one.
// CHECK-LABEL: gpu.func @tk_sum_0({{.*}}index_bits = 64
// CHECK-NOT:   gpu.func
func.func @sum(%I: memref<8xi32>, %Y: memref<8xi1>) {
  tk.compute "Y" %Y[%i] : memref<8xi1> {
    %word = memref.load %I[%i] : memref<8xi32>
    %x = arith.index_cast %word : i32 to index
    %twice = arith.addi %x, %x : index
    %less = arith.cmpi slt, %twice, %i : index
    tk.yield %less : i1
  }
  return
}
