// What the bridge's driver may merge, and what it must leave.
// RUN: tk-opt %s --tk-tidy-kernels | FileCheck %s

gpu.module @tk_kernels attributes {tk.target = ""} {
  // CHECK-LABEL: gpu.func @operands
  // CHECK-NEXT: %[[SUM:.+]] = arith.addi %arg1, %arg2
  // CHECK-NEXT: memref.store %[[SUM]], %arg0[%[[SUM]]]
  // CHECK-NEXT: %[[X:.+]] = arith.subi %arg1, %arg2
  // CHECK-NEXT: %[[Y:.+]] = arith.subi %arg2, %arg1
  // CHECK-NEXT: memref.store %[[X]], %arg0[%[[Y]]]
  // CHECK-NEXT: arith.cmpi slt
  // CHECK-NEXT: arith.cmpi ult
  gpu.func @operands(%A: memref<?xindex>, %i: index, %j: index, %B: memref<?xi1>) kernel {
    %a = arith.addi %i, %j : index
    %b = arith.addi %j, %i : index
    memref.store %a, %A[%b] : memref<?xindex>
    %x = arith.subi %i, %j : index
    %y = arith.subi %j, %i : index
    memref.store %x, %A[%y] : memref<?xindex>
    %p = arith.cmpi slt, %i, %j : index
    %q = arith.cmpi ult, %i, %j : index
    memref.store %p, %B[%i] : memref<?xi1>
    memref.store %q, %B[%j] : memref<?xi1>
    gpu.return
  }

  // A load is not merged across a write, a barrier, or the start of a loop.
  // CHECK-LABEL: gpu.func @loads
  // CHECK-NEXT: %[[A:.+]] = memref.load
  // CHECK-NEXT: scf.for
  // CHECK-NEXT:   %[[C:.+]] = memref.load
  // CHECK-NEXT:   memref.store %[[C]], %arg0[%[[A]]]
  // CHECK-NEXT: }
  // CHECK-NEXT: %[[D:.+]] = memref.load
  // CHECK-NEXT: gpu.barrier
  // CHECK-NEXT: %[[E:.+]] = memref.load
  // CHECK-NEXT: memref.store %[[D]], %arg0[%[[E]]]
  gpu.func @loads(%A: memref<?xindex>, %i: index, %j: index) kernel {
    %a = memref.load %A[%i] : memref<?xindex>
    %b = memref.load %A[%i] : memref<?xindex>
    scf.for %k = %i to %a step %j {
      %c = memref.load %A[%i] : memref<?xindex>
      memref.store %c, %A[%b] : memref<?xindex>
    }
    %d = memref.load %A[%i] : memref<?xindex>
    gpu.barrier
    %e = memref.load %A[%i] : memref<?xindex>
    memref.store %d, %A[%e] : memref<?xindex>
    gpu.return
  }

  // Constants meet at the top, and a branch that folds lets its users fold. What one branch
  // computes is not known after it.
  // CHECK-LABEL: gpu.func @branches
  // CHECK-NEXT: %[[FOUR:.+]] = arith.constant 4
  // CHECK-NEXT: scf.if %arg2
  // CHECK-NEXT:   %[[X:.+]] = arith.muli %arg1, %arg1
  // CHECK-NEXT:   memref.store %[[FOUR]], %arg0[%[[X]]]
  // CHECK-NEXT: }
  // CHECK-NEXT: %[[Y:.+]] = arith.muli %arg1, %arg1
  // CHECK-NEXT: memref.store %[[FOUR]], %arg0[%[[Y]]]
  gpu.func @branches(%A: memref<?xindex>, %i: index, %c: i1) kernel {
    scf.if %c {
      %four = arith.constant 4 : index
      %x = arith.muli %i, %i : index
      memref.store %four, %A[%x] : memref<?xindex>
    }
    %true = arith.constant true
    %n = scf.if %true -> index {
      %two = arith.constant 2 : index
      scf.yield %two : index
    } else {
      %other = memref.load %A[%i] : memref<?xindex>
      scf.yield %other : index
    }
    %square = arith.muli %n, %n : index
    %y = arith.muli %i, %i : index
    memref.store %square, %A[%y] : memref<?xindex>
    gpu.return
  }

  // Upstream's passes take what has several blocks.
  // CHECK-LABEL: gpu.func @blocks
  // CHECK-NEXT: %[[X:.+]] = arith.muli
  // CHECK-NEXT: memref.store %[[X]], %arg0[%[[X]]]
  gpu.func @blocks(%A: memref<?xindex>, %i: index) kernel {
    %x = arith.muli %i, %i : index
    cf.br ^next
  ^next:
    %y = arith.muli %i, %i : index
    memref.store %x, %A[%y] : memref<?xindex>
    gpu.return
  }
}
