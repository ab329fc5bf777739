// Two equal layers, each a product with a bias and then a row's maximum taken off. "Other" stands
// between the first product and its bias, and has nothing to do with either.
!M = memref<?x16xf32>
!W = memref<16x16xf32>
func.func private @finish(%C: !M, %B: memref<16xf32>, %Y: !M) {
  %n = tk.dim %C[0] : !M
  %H = tk.alloc(%n) : !M
  tk.compute "H" %H[%i, %j] : !M {
    %c = memref.load %C[%i, %j] : !M
    %b = memref.load %B[%j] : memref<16xf32>
    %h = arith.addf %c, %b : f32
    tk.yield %h : f32
  }
  %top = tk.alloc(%n) : memref<?xf32>
  tk.compute "top" %top[%i] reduce max(%j in 16) : memref<?xf32> {
    %h = memref.load %H[%i, %j] : !M
    tk.yield %h : f32
  }
  tk.compute "Y" %Y[%i, %j] : !M {
    %h = memref.load %H[%i, %j] : !M
    %t = memref.load %top[%i] : memref<?xf32>
    %y = arith.subf %h, %t : f32
    tk.yield %y : f32
  }
  return
}
func.func private @product(%X: !M, %W: !W, %C: !M) {
  tk.compute "C" %C[%i, %j] reduce add(%k in 16) : !M {
    %x = memref.load %X[%i, %k] : !M
    %w = memref.load %W[%k, %j] : !W
    %p = arith.mulf %x, %w : f32
    tk.yield %p : f32
  }
  return
}
func.func @main(%X: !M {tk.shape = "N,_"}, %W1: !W, %W2: !W, %B: memref<16xf32>,
                %Y: !M {tk.shape = "N,_"}, %Other: memref<4xf32>, %v: f32) {
  %n = tk.dim %X[0] : !M
  %C1 = tk.alloc(%n) : !M
  %Y1 = tk.alloc(%n) : !M
  %C2 = tk.alloc(%n) : !M
  func.call @product(%X, %W1, %C1) : (!M, !W, !M) -> ()
  tk.compute "Other" %Other[%i] : memref<4xf32> { tk.yield %v : f32 }
  func.call @finish(%C1, %B, %Y1) : (!M, memref<16xf32>, !M) -> ()
  func.call @product(%Y1, %W2, %C2) : (!M, !W, !M) -> ()
  func.call @finish(%C2, %B, %Y) : (!M, memref<16xf32>, !M) -> ()
  return
}
