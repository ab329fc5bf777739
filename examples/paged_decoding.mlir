// One new token for each of B sequences attends to a cache in pages of 16 tokens. Row b of Table
// lists the pages of sequence b, and nothing past its length is read. Four heads of queries share
// each head of keys and values. With no schedule, the keys are split among the cores or blocks.
!Queries = memref<?x8x64xf32>
!Cache = memref<?x2x16x64xf32>
!Scores = memref<?x8x?xf32>
!Rows = memref<?x8xf32>
func.func @paged_decoding(%Q: !Queries {tk.shape = "B,_,_"}, %K: !Cache {tk.shape = "N,_,_,_"},
                          %V: !Cache {tk.shape = "N,_,_,_"}, %Table: memref<?x?xi32> {tk.shape = "B,P"},
                          %Lengths: memref<?xi32> {tk.shape = "B"}, %Y: !Queries {tk.shape = "B,_,_"}) {
  %page = arith.constant 16 : index
  %scale = arith.constant 0.125 : f32
  %B = tk.dim %Q[0] : !Queries
  %P = tk.dim %Table[1] : memref<?x?xi32>
  %S = arith.muli %P, %page : index
  %dots = tk.alloc(%B, %S) : !Scores
  %top = tk.alloc(%B) : !Rows
  %sum = tk.alloc(%B) : !Rows
  tk.compute "dots" %dots[%b, %h, %s] reduce add(%d in 64) : !Scores {
    %is_cached = func.call @is_cached(%Lengths, %b, %s) : (memref<?xi32>, index, index) -> i1
    tk.where %is_cached
    %q = memref.load %Q[%b, %h, %d] : !Queries
    %k = func.call @cached(%K, %Table, %b, %h, %s, %d) : (!Cache, memref<?x?xi32>, index, index, index, index) -> f32
    %product = arith.mulf %q, %k : f32
    tk.yield %product : f32
  }
  tk.compute "top" %top[%b, %h] reduce max(%s in %S) : !Rows {
    %is_cached = func.call @is_cached(%Lengths, %b, %s) : (memref<?xi32>, index, index) -> i1
    tk.where %is_cached
    %dot = memref.load %dots[%b, %h, %s] : !Scores
    tk.yield %dot : f32
  }
  tk.compute "sum" %sum[%b, %h] reduce add(%s in %S) : !Rows {
    %is_cached = func.call @is_cached(%Lengths, %b, %s) : (memref<?xi32>, index, index) -> i1
    tk.where %is_cached
    %weight = func.call @weight(%dots, %top, %scale, %b, %h, %s) : (!Scores, !Rows, f32, index, index, index) -> f32
    tk.yield %weight : f32
  }
  tk.compute "Y" %Y[%b, %h, %d] reduce add(%s in %S) : !Queries {
    %is_cached = func.call @is_cached(%Lengths, %b, %s) : (memref<?xi32>, index, index) -> i1
    tk.where %is_cached
    %weight = func.call @weight(%dots, %top, %scale, %b, %h, %s) : (!Scores, !Rows, f32, index, index, index) -> f32
    %divisor = memref.load %sum[%b, %h] : !Rows
    %share = arith.divf %weight, %divisor : f32
    %v = func.call @cached(%V, %Table, %b, %h, %s, %d) : (!Cache, memref<?x?xi32>, index, index, index, index) -> f32
    %product = arith.mulf %share, %v : f32
    tk.yield %product : f32
  }
  return
}

func.func private @is_cached(%Lengths: memref<?xi32>, %b: index, %s: index) -> i1 {
  %stored = memref.load %Lengths[%b] : memref<?xi32>
  %length = arith.index_cast %stored : i32 to index
  %is_cached = arith.cmpi slt, %s, %length : index
  return %is_cached : i1
}

func.func private @cached(%Cache: !Cache, %Table: memref<?x?xi32>, %b: index, %h: index, %s: index, %d: index) -> f32 {
  %group = arith.constant 4 : index
  %page = arith.constant 16 : index
  %g = arith.divui %h, %group : index
  %entry = arith.divui %s, %page : index
  %slot = arith.remui %s, %page : index
  %stored = memref.load %Table[%b, %entry] : memref<?x?xi32>
  %number = arith.index_cast %stored : i32 to index
  %x = memref.load %Cache[%number, %g, %slot, %d] : !Cache
  return %x : f32
}

// exp(scale * (dot - top))
func.func private @weight(%dots: !Scores, %top: !Rows, %scale: f32, %b: index, %h: index, %s: index) -> f32 {
  %dot = memref.load %dots[%b, %h, %s] : !Scores
  %greatest = memref.load %top[%b, %h] : !Rows
  %gap = arith.subf %dot, %greatest : f32
  %scaled = arith.mulf %gap, %scale : f32
  %weight = math.exp %scaled : f32
  return %weight : f32
}
