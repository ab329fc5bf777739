// How often each byte occurs.
func.func @histogram(%X: memref<?xi8> {tk.shape = "N"}, %counts: memref<256xi32>) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %N = tk.dim %X[0] : memref<?xi8>
  tk.compute "clear" %counts[%bin] : memref<256xi32> {
    tk.yield %zero : i32
  }
  tk.for %i in %N parallel {
    %byte = memref.load %X[%i] : memref<?xi8>
    %bin = arith.index_castui %byte : i8 to index
    %before = memref.atomic_rmw addi %one, %counts[%bin] : (i32, memref<256xi32>) -> i32
  }
  return
}
