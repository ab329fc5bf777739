// Unrolled guards stay apart. Merged, they would pass on each other's operands, and the blocks
// would soon have thousands of arguments.
// RUN: tk-opt %s --tk-to-nvvm | FileCheck %s --implicit-check-not='{{\^bb[0-9]+\(([^,]*,){40}.*}}'
// RUN: tk-opt %s --tk-to-rocdl | FileCheck %s --implicit-check-not='{{\^bb[0-9]+\(([^,]*,){40}.*}}'

// No descriptor is left either, by which the storage of the sums would escape.
// RUN: tk-opt %s --tk-to-rocdl | FileCheck %s --check-prefix=SUMS --implicit-check-not=insertvalue
// SUMS: llvm.alloca

// CHECK: llvm.func @tk_padded
func.func @padded(%Y: memref<?x?xf32> {tk.shape = "N,N"}, %X: memref<?x?x?xf32> {tk.shape = "R,N,N"},
                  %W: memref<?x?xf32> {tk.shape = "R,N"}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0.0 : f32
  %r = tk.dim %W[0] : memref<?x?xf32>
  %n = tk.dim %W[1] : memref<?x?xf32>
  tk.compute "Y" %Y[%i, %j] reduce add(%p in %r, %q in %r) : memref<?x?xf32> {
    %sum = arith.addi %j, %q : index
    %column = arith.subi %sum, %c2 : index
    %has_column = arith.cmpi ult, %column, %n : index
    %x = scf.if %has_column -> f32 {
      %v = memref.load %X[%p, %column, %i] : memref<?x?x?xf32>
      scf.yield %v : f32
    } else {
      scf.yield %zero : f32
    }
    %row = arith.subi %p, %c1 : index
    %has_row = arith.cmpi sge, %row, %c0 : index
    %twice = arith.muli %i, %c2 : index
    %moved = arith.addi %twice, %q : index
    %at = arith.subi %moved, %c1 : index
    %after = arith.cmpi sge, %at, %c0 : index
    %before = arith.cmpi slt, %at, %n : index
    %between = arith.andi %after, %before : i1
    %inside = arith.andi %between, %has_row : i1
    %w = scf.if %inside -> f32 {
      %v = memref.load %W[%row, %at] : memref<?x?xf32>
      scf.yield %v : f32
    } else {
      scf.yield %zero : f32
    }
    %product = arith.mulf %x, %w : f32
    tk.yield %product : f32
  }
  return
}

tk.schedule @padded {
  %i, %j, %p, %q = tk.loops "Y"
  %outer, %inner = tk.split %i by 4
  tk.reorder %outer, %j, %p, %q, %inner
  tk.unroll %inner
  tk.bind %outer to blockIdx.x
}
