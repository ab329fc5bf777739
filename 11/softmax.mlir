// The softmax of each row, in three stages. Taking off the maximum keeps exp from overflowing.
//   tk-run examples/softmax.mlir --size R=1024,C=4096 --check --bench
func.func @softmax(%X: memref<?x?xf32> {tk.shape = "R,C"},
                   %Y: memref<?x?xf32> {tk.shape = "R,C"}) {
  %R = tk.dim %X[0] : memref<?x?xf32>
  %C = tk.dim %X[1] : memref<?x?xf32>
  %top = tk.alloc(%R) : memref<?xf32>
  %sum = tk.alloc(%R) : memref<?xf32>
  tk.compute "top" %top[%r] reduce max(%c in %C) : memref<?xf32> {
    %x = memref.load %X[%r, %c] : memref<?x?xf32>
    tk.yield %x : f32
  }
  tk.compute "sum" %sum[%r] reduce add(%c in %C) : memref<?xf32> {
    %x = memref.load %X[%r, %c] : memref<?x?xf32>
    %m = memref.load %top[%r] : memref<?xf32>
    %d = arith.subf %x, %m : f32
    %e = math.exp %d : f32
    tk.yield %e : f32
  }
  tk.compute "Y" %Y[%r, %c] : memref<?x?xf32> {
    %x = memref.load %X[%r, %c] : memref<?x?xf32>
    %m = memref.load %top[%r] : memref<?xf32>
    %s = memref.load %sum[%r] : memref<?xf32>
    %d = arith.subf %x, %m : f32
    %e = math.exp %d : f32
    %y = arith.divf %e, %s : f32
    tk.yield %y : f32
  }
  return
}
