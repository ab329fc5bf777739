// Mamba's selective scan. Each of D channels carries N states along the L tokens:
//   h[t] = exp(delta[t] * A) * h[t - 1] + delta[t] * B[t] * x[t]
//   y[t] = sum over the states of C[t] * h[t], plus Skip * x[t]
// "S" takes the states as "H" makes them, so the Batch x L x D x N tensor is never stored.
!Tokens = memref<?x?x?xf32>
!Inputs = memref<?x?x16xf32>
!States = memref<?x?x?x16xf32>
func.func @selective_scan(%X: !Tokens {tk.shape = "Batch,L,D"}, %Delta: !Tokens {tk.shape = "Batch,L,D"},
                          %A: memref<?x16xf32> {tk.shape = "D,N"}, %B: !Inputs {tk.shape = "Batch,L,N"},
                          %C: !Inputs {tk.shape = "Batch,L,N"}, %Skip: memref<?xf32> {tk.shape = "D"},
                          %Y: !Tokens {tk.shape = "Batch,L,D"}) {
  %batch = tk.dim %X[0] : !Tokens
  %L = tk.dim %X[1] : !Tokens
  %D = tk.dim %X[2] : !Tokens
  %zero = arith.constant 0.0 : f32
  %H = tk.alloc(%batch, %L, %D) : !States
  tk.compute "H" %H[%b, %t, %d, %n] fold(%t) init(%zero) : !States {
    %x = memref.load %X[%b, %t, %d] : !Tokens
    %delta = memref.load %Delta[%b, %t, %d] : !Tokens
    %a = memref.load %A[%d, %n] : memref<?x16xf32>
    %weight = memref.load %B[%b, %t, %n] : !Inputs
    %rate = arith.mulf %delta, %a : f32
    %decay = math.exp %rate : f32
    %scaled = arith.mulf %delta, %x : f32
    %input = arith.mulf %scaled, %weight : f32
    tk.yield %decay, %input : f32, f32
  } step {
  ^bb0(%h: f32, %decay: f32, %input: f32):
    %kept = arith.mulf %decay, %h : f32
    %next = arith.addf %kept, %input : f32
    tk.yield %next : f32
  }
  %S = tk.alloc(%batch, %L, %D) : !Tokens
  tk.compute "S" %S[%b, %t, %d] reduce add(%n in 16) : !Tokens {
    %h = memref.load %H[%b, %t, %d, %n] : !States
    %c = memref.load %C[%b, %t, %n] : !Inputs
    %term = arith.mulf %c, %h : f32
    tk.yield %term : f32
  }
  tk.compute "Y" %Y[%b, %t, %d] : !Tokens {
    %sum = memref.load %S[%b, %t, %d] : !Tokens
    %x = memref.load %X[%b, %t, %d] : !Tokens
    %skip = memref.load %Skip[%d] : memref<?xf32>
    %through = arith.mulf %skip, %x : f32
    %y = arith.addf %sum, %through : f32
    tk.yield %y : f32
  }
  return
}
