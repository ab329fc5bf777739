// linalg on memrefs, and nests of loops. buffers.py has the answers.
!V = memref<?xf32>
!M = memref<?x?xf32>
#m = affine_map<(i, j) -> (i, j)>

func.func @adds_onto(%A: memref<?x?x?xi8>, %B: memref<?x?x?xi8>, %C: memref<?x?x?xi32>) {
  linalg.batch_matmul ins(%A, %B : memref<?x?x?xi8>, memref<?x?x?xi8>) outs(%C : memref<?x?x?xi32>)
  return
}

// The copy must see X as it was before the stage that follows it.
func.func @swap(%X: !V, %Y: !V) {
  %c0 = arith.constant 0 : index
  %n = memref.dim %X, %c0 : !V
  %T = memref.alloc(%n) : !V
  memref.copy %X, %T : !V to !V
  linalg.copy ins(%Y : !V) outs(%X : !V)
  linalg.copy ins(%T : !V) outs(%Y : !V)
  memref.dealloc %T : !V
  return
}

// The output's index is a sum, so this is no stage.
func.func @spread(%X: !V, %K: memref<3xf32>, %Y: !V) {
  linalg.generic {indexing_maps = [affine_map<(i, k) -> (i)>, affine_map<(i, k) -> (k)>, affine_map<(i, k) -> (i + k)>],
                  iterator_types = ["reduction", "reduction"]} ins(%X, %K : !V, memref<3xf32>) outs(%Y : !V) {
  ^bb0(%x: f32, %k: f32, %y: f32):
    %p = arith.mulf %x, %k : f32
    %s = arith.addf %y, %p : f32
    linalg.yield %s : f32
  }
  return
}

memref.global "private" constant @steps : memref<3xf32> = dense<[1.0, 10.0, 100.0]>
func.func @global(%Y: memref<?x3xf32>) {
  %steps = memref.get_global @steps : memref<3xf32>
  linalg.broadcast ins(%steps : memref<3xf32>) outs(%Y : memref<?x3xf32>) dimensions = [0]
  return
}

// PolyBench's order: the scaling shares only the outer loop with the sum.
func.func @gemm(%alpha: f32, %beta: f32, %A: !M, %B: !M, %C: !M) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %M = memref.dim %C, %c0 : !M
  %N = memref.dim %C, %c1 : !M
  %K = memref.dim %A, %c1 : !M
  affine.for %i = 0 to %M {
    affine.for %j = 0 to %N {
      %c = affine.load %C[%i, %j] : !M
      %s = arith.mulf %c, %beta : f32
      affine.store %s, %C[%i, %j] : !M
    }
    affine.for %k = 0 to %K {
      %a = affine.load %A[%i, %k] : !M
      %scaled = arith.mulf %alpha, %a : f32
      affine.for %j = 0 to %N {
        %b = affine.load %B[%k, %j] : !M
        %c = affine.load %C[%i, %j] : !M
        %p = arith.mulf %scaled, %b : f32
        %s = arith.addf %c, %p : f32
        affine.store %s, %C[%i, %j] : !M
      }
    }
  }
  return
}

// The outer loop carries a dependence, and the inner ones leave the edges alone.
func.func @jacobi(%A: !V, %B: !V, %steps: index) {
  %c0 = arith.constant 0 : index
  %n = memref.dim %A, %c0 : !V
  affine.for %t = 0 to %steps {
    affine.for %i = 1 to affine_map<()[n] -> (n - 1)>()[%n] {
      %l = affine.load %A[%i - 1] : !V
      %r = affine.load %A[%i + 1] : !V
      %s = arith.addf %l, %r : f32
      affine.store %s, %B[%i] : !V
    }
    affine.for %i = 1 to affine_map<()[n] -> (n - 1)>()[%n] {
      %b = affine.load %B[%i] : !V
      affine.store %b, %A[%i] : !V
    }
  }
  return
}

func.func @running_sums(%X: memref<6x9xf32>) {
  affine.for %i = 0 to 6 {
    affine.for %j = 1 to 9 {
      %a = affine.load %X[%i, %j - 1] : memref<6x9xf32>
      %b = affine.load %X[%i, %j] : memref<6x9xf32>
      %s = arith.addf %a, %b : f32
      affine.store %s, %X[%i, %j] : memref<6x9xf32>
    }
  }
  return
}

// Both loads come before both stores, so the stores cannot have a loop each.
func.func @exchange(%X: memref<9xf32>, %Y: memref<9xf32>) {
  affine.parallel (%i) = (1) to (9) step (3) {
    %x = affine.load %X[%i] : memref<9xf32>
    %y = affine.load %Y[%i] : memref<9xf32>
    affine.store %y, %X[%i] : memref<9xf32>
    affine.store %x, %Y[%i] : memref<9xf32>
  }
  return
}

// Each iteration sees what the one before left in the scalar.
func.func @delay(%X: memref<9xf32>, %Y: memref<9xf32>, %S: memref<f32>) {
  affine.for %i = 0 to 9 {
    %s = affine.load %S[] : memref<f32>
    affine.store %s, %Y[%i] : memref<9xf32>
    %x = affine.load %X[%i] : memref<9xf32>
    affine.store %x, %S[] : memref<f32>
  }
  return
}

func.func @triangle(%L: memref<7x7xf32>, %Y: memref<7xf32>) {
  %zero = arith.constant 0.0 : f32
  affine.for %i = 0 to 7 {
    %sum = affine.for %j = 0 to affine_map<(i) -> (i + 1)>(%i) iter_args(%s = %zero) -> f32 {
      %l = affine.load %L[%i, %j] : memref<7x7xf32>
      %t = arith.addf %s, %l : f32
      affine.yield %t : f32
    }
    affine.store %sum, %Y[%i] : memref<7xf32>
  }
  return
}

func.func @odd_rows(%X: !M, %Y: !V) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %one = arith.constant 1.0 : f32
  %R = memref.dim %X, %c0 : !M
  %C = memref.dim %X, %c1 : !M
  scf.parallel (%i) = (%c1) to (%R) step (%c2) {
    %sum = scf.for %j = %c0 to %C step %c1 iter_args(%s = %one) -> f32 {
      %x = memref.load %X[%i, %j] : !M
      %t = arith.addf %s, %x : f32
      scf.yield %t : f32
    }
    %negated = arith.negf %sum : f32
    memref.store %negated, %Y[%i] : !V
  }
  %total = scf.parallel (%i, %j) = (%c0, %c0) to (%R, %C) step (%c1, %c1) init(%one) -> f32 {
    %x = memref.load %X[%i, %j] : !M
    scf.reduce(%x : f32) {
    ^bb0(%a: f32, %b: f32):
      %s = arith.addf %a, %b : f32
      scf.reduce.return %s : f32
    }
  }
  return %total : f32
}

func.func @scatter(%X: !V, %I: memref<?xi32>, %Y: !V) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %X, %c0 : !V
  scf.parallel (%i) = (%c0) to (%n) step (%c1) {
    %x = memref.load %X[%i] : !V
    %j = memref.load %I[%i] : memref<?xi32>
    %k = arith.index_cast %j : i32 to index
    memref.store %x, %Y[%k] : !V
  }
  return
}

func.func @prefix(%A: memref<4xf32>) {
  %one = arith.constant 1.0 : f32
  affine.for %i = 0 to 3 {
    affine.store %one, %A[%i] : memref<4xf32>
  }
  return
}

// Loops that do not run, and would write outside their buffers if they did.
func.func @idle(%X: memref<?xf32>, %A: memref<1x2xf32>) {
  %c0 = arith.constant 0 : index
  %length = memref.dim %X, %c0 : memref<?xf32>
  %one = arith.constant 1.0 : f32
  affine.parallel (%i, %j) = (1, 0) to (1, 2) {
    affine.store %one, %A[%i, %j] : memref<1x2xf32>
  }
  affine.for %k = 0 to %length {
    %x = affine.load %X[symbol(%length) - 1] : memref<?xf32>
    %y = arith.addf %x, %one : f32
    affine.store %y, %X[symbol(%length) - 1] : memref<?xf32>
  }
  return
}

// Each step replaces the old value by one that was loaded outside the nest.
func.func @repeat_store(%X: memref<2xi32>, %Y: memref<i32>) {
  %first = affine.load %X[0] : memref<2xi32>
  affine.for %k = 0 to 3 {
    affine.store %first, %Y[] : memref<i32>
  }
  return
}
