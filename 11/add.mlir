// C = A + B, for any length. There is no schedule, so the compiler writes one for each target.
//   tk-run examples/add.mlir --size N=1000000 --check --bench
func.func @add(%A: memref<?xf32> {tk.shape = "N"},
               %B: memref<?xf32> {tk.shape = "N"},
               %C: memref<?xf32> {tk.shape = "N"}) {
  tk.compute "C" %C[%i] : memref<?xf32> {
    %a = memref.load %A[%i] : memref<?xf32>
    %b = memref.load %B[%i] : memref<?xf32>
    %c = arith.addf %a, %b : f32
    tk.yield %c : f32
  }
  return
}
