// A product of three factors, two of them padded, in which no two axes can be fused.
func.func @padded_product(
    %X: memref<?x128x?xf32, strided<[?, ?, ?], offset: ?>> {tk.shape = "H,128,W"},
    %F: memref<128x?xf32, strided<[?, ?], offset: ?>> {tk.shape = "128,W"},
    %Y: memref<128x?x?x?xf32> {tk.shape = "128,D,H,W"}) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %c127 = arith.constant 127 : index
  %zero = arith.constant 0.0 : f32
  %H = tk.dim %X[0] : memref<?x128x?xf32, strided<[?, ?, ?], offset: ?>>
  %W = tk.dim %X[2] : memref<?x128x?xf32, strided<[?, ?, ?], offset: ?>>
  tk.compute "Y" %Y[%c, %d, %h, %w] reduce add(%k in %W) : memref<128x?x?x?xf32> {
    %quarter = arith.divui %w, %c4 : index
    %scale = memref.load %F[%c, %quarter] : memref<128x?xf32, strided<[?, ?], offset: ?>>

    %hk = arith.addi %h, %k : index
    %row = arith.subi %hk, %c3 : index
    %channel = arith.subi %c127, %c : index
    %w2 = arith.muli %w, %c2 : index
    %wd = arith.addi %w2, %d : index
    %column = arith.subi %wd, %c3 : index
    %below_top = arith.cmpi sge, %row, %c0 : index
    %above_bottom = arith.cmpi slt, %row, %H : index
    %after_left = arith.cmpi sge, %column, %c0 : index
    %before_right = arith.cmpi slt, %column, %W : index
    %in_rows = arith.andi %below_top, %above_bottom : i1
    %in_half = arith.andi %in_rows, %after_left : i1
    %in_image = arith.andi %in_half, %before_right : i1
    %x = scf.if %in_image -> f32 {
      %v = memref.load %X[%row, %channel, %column] : memref<?x128x?xf32, strided<[?, ?, ?], offset: ?>>
      scf.yield %v : f32
    } else {
      scf.yield %zero : f32
    }

    %cc = arith.muli %c, %c2 : index
    %ck = arith.addi %cc, %k : index
    %tap = arith.subi %ck, %c2 : index
    %from_first = arith.cmpi sge, %tap, %c0 : index
    %through_last = arith.cmpi sle, %tap, %c127 : index
    %in_filter = arith.andi %from_first, %through_last : i1
    %f = scf.if %in_filter -> f32 {
      %v = memref.load %F[%tap, %w] : memref<128x?xf32, strided<[?, ?], offset: ?>>
      scf.yield %v : f32
    } else {
      scf.yield %zero : f32
    }

    %scaled = arith.mulf %scale, %x : f32
    %term = arith.mulf %scaled, %f : f32
    tk.yield %term : f32
  }
  return
}
