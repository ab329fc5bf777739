// RUN: tk-run %s --target=cpu --check

// Once LLVM has unrolled the row, the first vector's mask is a constant and a test of the row. No
// lane of its first half is live, and none may be loaded.
func.func @pad(%X: memref<3x1x17x4xf32>, %Y: memref<3x7x23x4xf32>) {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %c17 = arith.constant 17 : index
  %zero = arith.constant 0.0 : f32
  tk.compute "Y" %Y[%n, %p, %q, %c] : memref<3x7x23x4xf32> {
    %w = arith.subi %q, %c3 : index
    %in_row = arith.cmpi eq, %p, %c3 : index
    %after_start = arith.cmpi sge, %w, %c0 : index
    %before_end = arith.cmpi slt, %w, %c17 : index
    %in_columns = arith.andi %after_start, %before_end : i1
    %inside = arith.andi %in_row, %in_columns : i1
    %y = scf.if %inside -> f32 {
      %x = memref.load %X[%n, %c0, %w, %c] : memref<3x1x17x4xf32>
      scf.yield %x : f32
    } else {
      scf.yield %zero : f32
    }
    tk.yield %y : f32
  }
  return
}
tk.schedule @pad {
  %n, %p, %q, %c = tk.loops "Y"
  %row = tk.fuse %q, %c
  %step, %lane = tk.split %row by 16
  tk.parallel %p
  tk.vectorize %lane
}
