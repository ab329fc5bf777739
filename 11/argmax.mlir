// Each row's greatest value, and the first place where it stands.
func.func @argmax(%X: memref<?x?xf32> {tk.shape = "R,C"}, %V: memref<?xf32> {tk.shape = "R"},
                  %I: memref<?xi32> {tk.shape = "R"}) {
  %C = tk.dim %X[1] : memref<?x?xf32>
  %least = arith.constant 0xFF800000 : f32
  %none = arith.constant -1 : i32
  tk.compute "m" %V[%r], %I[%r] reduce(%c in %C) init(%least, %none) : memref<?xf32>, memref<?xi32> {
    %x = memref.load %X[%r, %c] : memref<?x?xf32>
    %i = arith.index_cast %c : index to i32
    tk.yield %x, %i : f32, i32
  } combine {
  ^bb0(%a: f32, %i: i32, %b: f32, %j: i32):
    %greater = arith.cmpf ogt, %a, %b : f32
    %equal = arith.cmpf oeq, %a, %b : f32
    %earlier = arith.cmpi ult, %i, %j : i32
    %tie = arith.andi %equal, %earlier : i1
    %left = arith.ori %greater, %tie : i1
    %v = arith.select %left, %a, %b : f32
    %k = arith.select %left, %i, %j : i32
    tk.yield %v, %k : f32, i32
  }
  return
}
