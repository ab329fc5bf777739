// A step that is taken only between two offsets, as in torch-mlir's embedding_bag, is a masked
// reduction. So its loop runs over one bag, and not over all the indices.
// RUN: tk-opt %s --tk-from-linalg | FileCheck %s
// RUN: tk-opt %s --tk-to-gpu=target=cpu:x86-64-v3 | FileCheck %s --check-prefix=LOOPS
// RUN: tk-run %s _:-3..25 _:15..45 _ --check

// CHECK:       reduce add(%{{.+}} in %c40)
// CHECK:         %[[TERM:.+]] = arith.select
// CHECK-NEXT:    tk.yield %[[TERM]]
// CHECK:       reduce max(%{{.+}} in %c40)

// LOOPS:       gpu.func
// LOOPS:         %[[FIRST:.+]] = arith.divui
// LOOPS:         %[[END:.+]] = arith.minsi %{{.+}}, %c10 : index
// LOOPS-NEXT:    arith.subi %[[END]], %[[FIRST]] : index
#bag = affine_map<(b, k) -> (b)>
#each = affine_map<(b, k) -> (k)>
!T = tensor<4xi64>
func.func @main(%starts: !T, %ends: !T) -> !T {
  %zeros = arith.constant dense<0> : !T
  %all = tensor.generate {
  ^bb0(%k: index):
    %x = arith.index_cast %k : index to i64
    tensor.yield %x : i64
  } : tensor<40xi64>
  %sums = linalg.generic {indexing_maps = [#each, #bag, #bag, #bag], iterator_types = ["parallel", "reduction"]}
      ins(%all, %starts, %ends : tensor<40xi64>, !T, !T) outs(%zeros : !T) {
  ^bb0(%x: i64, %start: i64, %end: i64, %old: i64):
    %index = linalg.index 1 : index
    %k = arith.index_cast %index : index to i64
    %after = arith.cmpi slt, %start, %k : i64
    %at = arith.cmpi eq, %start, %k : i64
    %started = arith.ori %after, %at : i1
    %unfinished = arith.cmpi slt, %k, %end : i64
    %inside = arith.andi %started, %unfinished : i1
    %sum = arith.addi %x, %old : i64
    %next = arith.select %inside, %sum, %old : i64
    linalg.yield %next : i64
  } -> !T
  // The old value may stand on either side.
  %raised = linalg.generic {indexing_maps = [#each, #bag, #bag], iterator_types = ["parallel", "reduction"]}
      ins(%all, %starts : tensor<40xi64>, !T) outs(%sums : !T) {
  ^bb0(%x: i64, %start: i64, %old: i64):
    %outside = arith.cmpi sge, %x, %start : i64
    %greater = arith.maxsi %old, %x : i64
    %next = arith.select %outside, %old, %greater : i64
    linalg.yield %next : i64
  } -> !T
  return %raised : !T
}
