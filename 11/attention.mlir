// softmax(scale * Q K') V for each head, in three stages. The second finds a row's greatest score and
// its sum of exponentials in one pass, by rescaling whichever partial sum has the smaller maximum.
func.func @attention(%Q: memref<?x?x?xf32> {tk.shape = "H,T,D"}, %K: memref<?x?x?xf32> {tk.shape = "H,S,D"},
                     %V: memref<?x?x?xf32> {tk.shape = "H,S,D"}, %scale: f32,
                     %Y: memref<?x?x?xf32> {tk.shape = "H,T,D"}) {
  %zero = arith.constant 0.0 : f32
  %one = arith.constant 1.0 : f32
  %lowest = arith.constant -3.0e38 : f32
  %H = tk.dim %Q[0] : memref<?x?x?xf32>
  %T = tk.dim %Q[1] : memref<?x?x?xf32>
  %D = tk.dim %Q[2] : memref<?x?x?xf32>
  %S = tk.dim %K[1] : memref<?x?x?xf32>
  %scores = tk.alloc(%H, %T, %S) : memref<?x?x?xf32>
  %top = tk.alloc(%H, %T) : memref<?x?xf32>
  %sum = tk.alloc(%H, %T) : memref<?x?xf32>
  tk.compute "scores" %scores[%h, %t, %s] reduce add(%d in %D) : memref<?x?x?xf32> {
    %q = memref.load %Q[%h, %t, %d] : memref<?x?x?xf32>
    %k = memref.load %K[%h, %s, %d] : memref<?x?x?xf32>
    %scaled = arith.mulf %q, %scale : f32
    %p = arith.mulf %scaled, %k : f32
    tk.yield %p : f32
  }
  tk.compute "rows" %top[%h, %t], %sum[%h, %t] reduce(%s in %S) init(%lowest, %zero)
      : memref<?x?xf32>, memref<?x?xf32> {
    %x = memref.load %scores[%h, %t, %s] : memref<?x?x?xf32>
    tk.yield %x, %one : f32, f32
  } combine {
  ^bb0(%top_a: f32, %sum_a: f32, %top_b: f32, %sum_b: f32):
    %greatest = arith.maximumf %top_a, %top_b : f32
    %a = func.call @rescaled(%sum_a, %top_a, %greatest) : (f32, f32, f32) -> f32
    %b = func.call @rescaled(%sum_b, %top_b, %greatest) : (f32, f32, f32) -> f32
    %both = arith.addf %a, %b : f32
    tk.yield %greatest, %both : f32, f32
  }
  tk.compute "Y" %Y[%h, %t, %d] reduce add(%s in %S) : memref<?x?x?xf32> {
    %x = memref.load %scores[%h, %t, %s] : memref<?x?x?xf32>
    %greatest = memref.load %top[%h, %t] : memref<?x?xf32>
    %total = memref.load %sum[%h, %t] : memref<?x?xf32>
    %v = memref.load %V[%h, %s, %d] : memref<?x?x?xf32>
    %share = arith.divf %one, %total : f32
    %weight = func.call @rescaled(%share, %x, %greatest) : (f32, f32, f32) -> f32
    %y = arith.mulf %weight, %v : f32
    tk.yield %y : f32
  }
  return
}

// value * exp(from - to)
func.func private @rescaled(%value: f32, %from: f32, %to: f32) -> f32 {
  %gap = arith.subf %from, %to : f32
  %factor = math.exp %gap : f32
  %result = arith.mulf %value, %factor : f32
  return %result : f32
}
