// Draws a token from the 50 likeliest of each row of logits, by a given number from 0 below 1.
func.func @top_k_sampling(%logits: memref<?x?xf32> {tk.shape = "B,V"}, %uniform: memref<?xf32> {tk.shape = "B"},
                          %temperature: f32, %tokens: memref<?xi32> {tk.shape = "B"}) {
  %first = arith.constant 0 : index
  %last = arith.constant 49 : index
  %B = tk.dim %logits[0] : memref<?x?xf32>
  %V = tk.dim %logits[1] : memref<?x?xf32>
  %top = tk.alloc(%B) : memref<?x50xf32>
  %ids = tk.alloc(%B) : memref<?x50xi32>
  tk.sort %top[%b, %v], %ids[%b, %v] descending(%v in %V) : memref<?x50xf32>, memref<?x50xi32> {
    %logit = memref.load %logits[%b, %v] : memref<?x?xf32>
    %id = arith.index_cast %v : index to i32
    tk.yield %logit, %id : f32, i32
  }
  // The running sum of the softmax, but for its division. The first logit is the greatest.
  %running = tk.alloc(%B) : memref<?x50xf32>
  tk.compute "running" %running[%b, %k] scan add(%k) : memref<?x50xf32> {
    %logit = memref.load %top[%b, %k] : memref<?x50xf32>
    %greatest = memref.load %top[%b, %first] : memref<?x50xf32>
    %gap = arith.subf %logit, %greatest : f32
    %scaled = arith.divf %gap, %temperature : f32
    %weight = math.exp %scaled : f32
    tk.yield %weight : f32
  }
  %passed = tk.alloc(%B) : memref<?xi32>
  tk.compute "passed" %passed[%b] reduce add(%k in 49) : memref<?xi32> {
    %sum = memref.load %running[%b, %k] : memref<?x50xf32>
    %total = memref.load %running[%b, %last] : memref<?x50xf32>
    %share = memref.load %uniform[%b] : memref<?xf32>
    %goal = arith.mulf %share, %total : f32
    %falls_short = arith.cmpf ole, %sum, %goal : f32
    %count = arith.extui %falls_short : i1 to i32
    tk.yield %count : i32
  }
  tk.compute "tokens" %tokens[%b] : memref<?xi32> {
    %count = memref.load %passed[%b] : memref<?xi32>
    %k = arith.index_cast %count : i32 to index
    %id = memref.load %ids[%b, %k] : memref<?x50xi32>
    tk.yield %id : i32
  }
  return
}
