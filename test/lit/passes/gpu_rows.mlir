// RUN: tk-opt %s --tk-bind-threads=target=vulkan | FileCheck %s
// RUN: tk-run %s --device=vulkan --size R=7 --check

// The stage with one element for each row does not widen what the block computes: its 4 rows.
// CHECK:      blockIdx.x
// CHECK:        tk.alloc : memref<4xf32>
// CHECK-NEXT:   in 4 threadIdx.y
// CHECK:        tk.alloc : memref<4xf32>
// CHECK-NEXT:   in 4 threadIdx.y
// CHECK:        math.rsqrt
func.func @scale(%X: memref<?x384xf32> {tk.shape = "R,384"}, %Y: memref<?x384xf32> {tk.shape = "R,384"}) {
  %R = tk.dim %X[0] : memref<?x384xf32>
  %squares = tk.alloc(%R) : memref<?xf32>
  %scale = tk.alloc(%R) : memref<?xf32>
  tk.compute "squares" %squares[%r] reduce add(%c in 384) : memref<?xf32> {
    %x = memref.load %X[%r, %c] : memref<?x384xf32>
    %square = arith.mulf %x, %x : f32
    tk.yield %square : f32
  }
  tk.compute "scale" %scale[%r] : memref<?xf32> {
    %sum = memref.load %squares[%r] : memref<?xf32>
    %inverse = math.rsqrt %sum : f32
    tk.yield %inverse : f32
  }
  tk.compute "Y" %Y[%r, %c] : memref<?x384xf32> {
    %x = memref.load %X[%r, %c] : memref<?x384xf32>
    %s = memref.load %scale[%r] : memref<?xf32>
    %y = arith.mulf %x, %s : f32
    tk.yield %y : f32
  }
  return
}
