// A 3 by 3 convolution with stride 2 and one pixel of zero padding, channels last.
func.func @conv2d(%X: memref<?x?x?xf32> {tk.shape = "H,W,C"}, %K: memref<3x3x?x?xf32> {tk.shape = "_,_,C,F"},
                  %Y: memref<?x?x?xf32> {tk.shape = "H ceildiv 2, W ceildiv 2, F"}) {
  %zero = arith.constant 0.0 : f32
  %H = tk.dim %X[0] : memref<?x?x?xf32>
  %W = tk.dim %X[1] : memref<?x?x?xf32>
  %C = tk.dim %X[2] : memref<?x?x?xf32>
  tk.compute "Y" %Y[%y, %x, %f] reduce add(%r in 3, %s in 3, %c in %C) : memref<?x?x?xf32> {
    %row, %row_inside = func.call @source(%y, %r, %H) : (index, index, index) -> (index, i1)
    %column, %column_inside = func.call @source(%x, %s, %W) : (index, index, index) -> (index, i1)
    %inside = arith.andi %row_inside, %column_inside : i1
    %pixel = scf.if %inside -> f32 {
      %value = memref.load %X[%row, %column, %c] : memref<?x?x?xf32>
      scf.yield %value : f32
    } else {
      scf.yield %zero : f32
    }
    %weight = memref.load %K[%r, %s, %c, %f] : memref<3x3x?x?xf32>
    %product = arith.mulf %pixel, %weight : f32
    tk.yield %product : f32
  }
  return
}

// 2 * position + tap - 1, and whether that lies in the image.
func.func private @source(%position: index, %tap: index, %extent: index) -> (index, i1) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %start = arith.addi %position, %position : index
  %padded = arith.addi %start, %tap : index
  %index = arith.subi %padded, %c1 : index
  %after_start = arith.cmpi sge, %index, %c0 : index
  %before_end = arith.cmpi slt, %index, %extent : index
  %inside = arith.andi %after_start, %before_end : i1
  return %index, %inside : index, i1
}
