// RUN: tk-opt %s --tk-simplify | FileCheck %s

// Extents of one name are one value, so the guard is seen to hold.
// CHECK-LABEL: func @same_extent
// CHECK-NEXT: %[[N:.+]] = tk.dim %arg0[0]
// CHECK-NEXT: tk.for %{{.+}} in %[[N]] {
// CHECK-NEXT:   memref.store
func.func @same_extent(%A: memref<?xindex> {tk.shape = "N"}, %B: memref<?xindex> {tk.shape = "N"}) {
  %m = tk.dim %A[0] : memref<?xindex>
  %n = tk.dim %B[0] : memref<?xindex>
  tk.for %i in %n {
    %live = arith.cmpi slt, %i, %m : index
    scf.if %live { memref.store %i, %A[%i] : memref<?xindex> }
  }
  return
}

// CHECK-LABEL: func @short_loops
// CHECK-NEXT: %[[ZERO:.+]] = arith.constant 0
// CHECK-NEXT: memref.store %[[ZERO]]
// CHECK-NEXT: tk.for %{{.+}} in 1 blockIdx.x
func.func @short_loops(%A: memref<index>) {
  tk.for %i in 0 { memref.store %i, %A[] : memref<index> }
  tk.for %i in 1 { memref.store %i, %A[] : memref<index> }
  tk.for %i in 1 blockIdx.x { memref.store %i, %A[] : memref<index> }
  return
}

// CHECK-LABEL: func @split_index
// CHECK:      tk.for %[[O:.+]] in 4
// CHECK:        tk.for %[[L:.+]] in 8
// CHECK-NEXT:     memref.store %[[O]], %arg0[%[[L]]]
// CHECK:        tk.for %{{.+}} in 9
// CHECK:          arith.divui
func.func @split_index(%A: memref<9xindex>) {
  %c8 = arith.constant 8 : index
  tk.for %o in 4 {
    %base = arith.muli %o, %c8 : index
    tk.for %l in 8 {
      %i = arith.addi %base, %l : index
      %q = arith.divsi %i, %c8 : index
      %r = arith.remsi %i, %c8 : index
      memref.store %q, %A[%r] : memref<9xindex>
    }
    tk.for %l in 9 {
      %i = arith.addi %base, %l : index
      %q = arith.divsi %i, %c8 : index
      memref.store %q, %A[%l] : memref<9xindex>
    }
  }
  return
}

// CHECK-LABEL: func @fused_index
// CHECK:      tk.for %[[F:.+]] in
// CHECK-NEXT:   memref.store %[[F]]
func.func @fused_index(%A: memref<index>, %B: memref<?xf32>) {
  %n = tk.dim %B[0] : memref<?xf32>
  tk.for %f in 100 {
    %i = arith.divui %f, %n : index
    %j = arith.remui %f, %n : index
    %row = arith.muli %i, %n : index
    %flat = arith.addi %row, %j : index
    memref.store %flat, %A[] : memref<index>
  }
  return
}

// CHECK-LABEL: func @may_be_negative
// CHECK: arith.divsi
func.func @may_be_negative(%A: memref<index>, %x: index) {
  %c8 = arith.constant 8 : index
  %q = arith.divsi %x, %c8 : index
  memref.store %q, %A[] : memref<index>
  return
}

// Three fused axes in the middle of an index: (((m * a + i) * b + j) * c + k) * d + x.
// CHECK-LABEL: func @fused_in_the_middle
// CHECK-SAME:    %[[M:[^:]+]]: index, %[[A:[^:]+]]: index, %[[B:[^:]+]]: index, %[[C:[^:]+]]: index, %[[D:[^:]+]]: index, %[[X:[^:]+]]: index
// CHECK-NEXT: %[[MA:.+]] = arith.muli %[[M]], %[[A]]
// CHECK-NEXT: %[[MAB:.+]] = arith.muli %[[MA]], %[[B]]
// CHECK-NEXT: %[[MABC:.+]] = arith.muli %[[MAB]], %[[C]]
// CHECK-NEXT: tk.for %[[F:.+]] in
// CHECK-NEXT:   %[[SUM:.+]] = arith.addi %[[MABC]], %[[F]]
// CHECK-NEXT:   %[[ROW:.+]] = arith.muli %[[SUM]], %[[D]]
// CHECK-NEXT:   %[[FLAT:.+]] = arith.addi %[[ROW]], %[[X]]
// CHECK-NEXT:   memref.store %[[FLAT]]
func.func @fused_in_the_middle(%m: index, %a: index, %b: index, %c: index, %d: index, %x: index, %Y: memref<index>) {
  tk.for %f in 100 {
    %h = arith.divui %f, %c : index
    %k = arith.remui %f, %c : index
    %i = arith.divui %h, %b : index
    %j = arith.remui %h, %b : index
    %0 = arith.muli %m, %a : index
    %1 = arith.addi %0, %i : index
    %2 = arith.muli %1, %b : index
    %3 = arith.addi %2, %j : index
    %4 = arith.muli %3, %c : index
    %5 = arith.addi %4, %k : index
    %6 = arith.muli %5, %d : index
    %7 = arith.addi %6, %x : index
    memref.store %7, %Y[] : memref<index>
  }
  return
}

// A view has a stride for each axis. Rows of another length than the loop's do not rejoin.
// CHECK-LABEL: func @fused_by_strides
// CHECK:      tk.for %[[F:.+]] in
// CHECK:        %[[FLAT:.+]] = arith.muli %[[F]], %arg1
// CHECK-NEXT:   memref.store %[[FLAT]]
// CHECK:        %[[OTHER:.+]] = arith.addi
// CHECK-NEXT:   memref.store %[[OTHER]]
func.func @fused_by_strides(%n: index, %s: index, %Y: memref<index>, %Z: memref<index>) {
  %row = arith.muli %s, %n : index
  %other_row = arith.muli %s, %s : index
  tk.for %f in 100 {
    %i = arith.divui %f, %n : index
    %j = arith.remui %f, %n : index
    %0 = arith.muli %i, %row : index
    %1 = arith.muli %j, %s : index
    %2 = arith.addi %0, %1 : index
    memref.store %2, %Y[] : memref<index>
    %3 = arith.muli %i, %other_row : index
    %4 = arith.addi %3, %1 : index
    memref.store %4, %Z[] : memref<index>
  }
  return
}

// CHECK-LABEL: func @known_to_be_one
// CHECK:      %[[ROW:.+]] = arith.muli %arg0, %arg1
// CHECK:      scf.if
// CHECK-NEXT:   memref.store %arg1
// CHECK-NEXT: } else {
// CHECK-NEXT:   memref.store %[[ROW]]
func.func @known_to_be_one(%n: index, %m: index, %Y: memref<index>) {
  %c1 = arith.constant 1 : index
  %row = arith.muli %n, %m : index
  %one = arith.cmpi eq, %n, %c1 : index
  scf.if %one {
    tk.for %i in %n { memref.store %row, %Y[] : memref<index> }
  } else {
    memref.store %row, %Y[] : memref<index>
  }
  return
}
