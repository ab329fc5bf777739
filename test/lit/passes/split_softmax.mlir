// RUN: tk-opt %root/examples/attention.mlir --tk-inline-calls --tk-split-softmax | FileCheck %s
// Another combiner is left alone.
// RUN: sed 's/arith.subf %%from, %%to/arith.subf %%to, %%from/' %root/examples/attention.mlir \
// RUN:   | tk-opt --tk-inline-calls --tk-split-softmax | FileCheck %s --check-prefix=OTHER

// CHECK:      tk.compute "rows.max" %[[MAXIMA:[a-z0-9_]+]]{{.+}} reduce max
// CHECK:      tk.compute "rows" %[[TOP:[a-z0-9_]+]]
// CHECK-NEXT:   memref.load %[[MAXIMA]]
// CHECK-NEXT:   arith.maximumf
// CHECK:      tk.compute "rows.add" {{.+}} reduce add
// CHECK-NEXT:   %[[X:.+]] = memref.load
// CHECK-NEXT:   %[[MOST:.+]] = memref.load %[[TOP]]
// CHECK-NEXT:   %[[GAP:.+]] = arith.subf %[[X]], %[[MOST]]
// CHECK-NEXT:   math.exp %[[GAP]]
// CHECK-NOT:  combine
// OTHER: } combine {
