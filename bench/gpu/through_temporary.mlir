// Y = X reversed, plus X. Two launches share a temporary, which each stream and graph must have to
// itself.
func.func @through_temporary(%X: memref<?xf32> {tk.shape = "N"}, %Y: memref<?xf32> {tk.shape = "N"}) {
  %one = arith.constant 1 : index
  %N = tk.dim %X[0] : memref<?xf32>
  %last = arith.subi %N, %one : index
  %T = tk.alloc(%N) : memref<?xf32>
  tk.for %i in %N parallel {
    %back = arith.subi %last, %i : index
    %x = memref.load %X[%back] : memref<?xf32>
    memref.store %x, %T[%i] : memref<?xf32>
  }
  tk.for %i in %N parallel {
    %t = memref.load %T[%i] : memref<?xf32>
    %x = memref.load %X[%i] : memref<?xf32>
    %y = arith.addf %t, %x : f32
    memref.store %y, %Y[%i] : memref<?xf32>
  }
  return
}
