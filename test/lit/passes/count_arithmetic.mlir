// RUN: tk-opt %s --tk-count-arithmetic=target=cpu -o /dev/null 2>&1 | FileCheck %s
// RUN: tk-opt %s --tk-count-arithmetic=target=cuda -o /dev/null 2>&1 | FileCheck %s --check-prefix=AGAIN

// 10 exponentials and 3 * 10 additions, whatever the tail of the split.
// CHECK: @sums: 40 floating-point operations
// Each of the 3 sums computes the 10 again.
// AGAIN: @sums: 60 floating-point operations
func.func @sums(%X: memref<10xf32>, %Y: memref<3xf32>) {
  %E = tk.alloc : memref<10xf32>
  tk.compute "E" %E[%k] : memref<10xf32> {
    %x = memref.load %X[%k] : memref<10xf32>
    %e = math.exp %x : f32
    tk.yield %e : f32
  }
  tk.compute "Y" %Y[%i] reduce add(%k in 10) : memref<3xf32> {
    %e = memref.load %E[%k] : memref<10xf32>
    tk.yield %e : f32
  }
  return
}
tk.schedule @sums for "cpu" {
  %k = tk.loops "E"
  %outer, %inner = tk.split %k by 1000
}
tk.schedule @sums for "cuda" { tk.inline "E" }
