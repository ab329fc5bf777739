// Takes the greatest channel of each pixel off all its channels.
func.func @channels(%X: memref<?x?x?x?xf32> {tk.shape = "N,C,H,W"},
                    %Y: memref<?x?x?x?xf32> {tk.shape = "N,C,H,W"}) {
  %N = tk.dim %X[0] : memref<?x?x?x?xf32>
  %C = tk.dim %X[1] : memref<?x?x?x?xf32>
  %H = tk.dim %X[2] : memref<?x?x?x?xf32>
  %W = tk.dim %X[3] : memref<?x?x?x?xf32>
  %top = tk.alloc(%N, %H, %W) : memref<?x?x?xf32>
  tk.compute "top" %top[%n, %h, %w] reduce max(%c in %C) : memref<?x?x?xf32> {
    %x = memref.load %X[%n, %c, %h, %w] : memref<?x?x?x?xf32>
    tk.yield %x : f32
  }
  tk.compute "Y" %Y[%n, %c, %h, %w] : memref<?x?x?x?xf32> {
    %x = memref.load %X[%n, %c, %h, %w] : memref<?x?x?x?xf32>
    %t = memref.load %top[%n, %h, %w] : memref<?x?x?xf32>
    %y = arith.subf %x, %t : f32
    tk.yield %y : f32
  }
  return
}
