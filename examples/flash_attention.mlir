// Causal attention in f16, as a textbook has it. Four heads of queries share each head of keys and
// values, and the T queries are the last of the S tokens. With no schedule, this is one kernel that
// stores no scores and skips the masked tiles: see docs/attention.md.
!Queries = memref<?x?x64xf16>
!Scores = memref<?x?x?xf32>
!Rows = memref<?x?xf32>
func.func @flash_attention(%Q: !Queries {tk.shape = "4*G,T,_"}, %K: !Queries {tk.shape = "G,S,_"},
                           %V: !Queries {tk.shape = "G,S,_"}, %Y: !Queries {tk.shape = "4*G,T,_"}) {
  %group = arith.constant 4 : index
  %scale = arith.constant 0.125 : f32
  %masked = arith.constant 0xFF800000 : f32
  %H = tk.dim %Q[0] : !Queries
  %T = tk.dim %Q[1] : !Queries
  %S = tk.dim %K[1] : !Queries
  %earlier = arith.subi %S, %T : index
  %dots = tk.alloc(%H, %T, %S) : !Scores
  %scores = tk.alloc(%H, %T, %S) : !Scores
  %weights = tk.alloc(%H, %T, %S) : !Scores
  %top = tk.alloc(%H, %T) : !Rows
  %sum = tk.alloc(%H, %T) : !Rows
  %mixed = tk.alloc(%H, %T) : memref<?x?x64xf32>
  tk.compute "dots" %dots[%h, %t, %s] reduce add(%d in 64) : !Scores {
    %g = arith.divui %h, %group : index
    %q = memref.load %Q[%h, %t, %d] : !Queries
    %k = memref.load %K[%g, %s, %d] : !Queries
    %wide_q = arith.extf %q : f16 to f32
    %wide_k = arith.extf %k : f16 to f32
    %product = arith.mulf %wide_q, %wide_k : f32
    tk.yield %product : f32
  }
  tk.compute "scores" %scores[%h, %t, %s] : !Scores {
    %own = arith.addi %t, %earlier : index
    %sees = arith.cmpi sle, %s, %own : index
    %dot = memref.load %dots[%h, %t, %s] : !Scores
    %scaled = arith.mulf %dot, %scale : f32
    %score = arith.select %sees, %scaled, %masked : f32
    tk.yield %score : f32
  }
  tk.compute "top" %top[%h, %t] reduce max(%s in %S) : !Rows {
    %score = memref.load %scores[%h, %t, %s] : !Scores
    tk.yield %score : f32
  }
  tk.compute "weights" %weights[%h, %t, %s] : !Scores {
    %score = memref.load %scores[%h, %t, %s] : !Scores
    %greatest = memref.load %top[%h, %t] : !Rows
    %gap = arith.subf %score, %greatest : f32
    %weight = math.exp %gap : f32
    tk.yield %weight : f32
  }
  tk.compute "sum" %sum[%h, %t] reduce add(%s in %S) : !Rows {
    %weight = memref.load %weights[%h, %t, %s] : !Scores
    tk.yield %weight : f32
  }
  tk.compute "mixed" %mixed[%h, %t, %d] reduce add(%s in %S) : memref<?x?x64xf32> {
    %g = arith.divui %h, %group : index
    %weight = memref.load %weights[%h, %t, %s] : !Scores
    %v = memref.load %V[%g, %s, %d] : !Queries
    %wide_v = arith.extf %v : f16 to f32
    %product = arith.mulf %weight, %wide_v : f32
    tk.yield %product : f32
  }
  tk.compute "Y" %Y[%h, %t, %d] : !Queries {
    %total = memref.load %mixed[%h, %t, %d] : memref<?x?x64xf32>
    %divisor = memref.load %sum[%h, %t] : !Rows
    %mean = arith.divf %total, %divisor : f32
    %y = arith.truncf %mean : f32 to f16
    tk.yield %y : f16
  }
  return
}
