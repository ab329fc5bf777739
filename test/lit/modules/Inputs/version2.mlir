// The source of the module of format version 2, which every later runtime must load and run.
// Never make it again. It was made in this folder, by:
//
//   tk-translate version2.mlir -o version2.tkm --target=cpu:x86-64 --target=cpu:aarch64 \
//     --target=cuda:sm_75 --target=rocm:gfx942 --target=vulkan --target=opencl
!row = memref<4xi32>
memref.global "private" constant @steps : !row = dense<[1, 20, 300, 4000]>
memref.global "private" @total : !row = dense<5>

// total += X + W reversed + 2 * steps, and Y = total. It has a setup of each level.
func.func @main(%X: !row, %W: !row {tk.bound}, %Y: !row) {
  %three = arith.constant 3 : index
  %steps = memref.get_global @steps : !row
  %total = memref.get_global @total : !row
  %doubled = tk.alloc : !row
  %prepared = tk.alloc : !row
  tk.for %i in 4 parallel {
    %j = arith.subi %three, %i : index
    %step = memref.load %steps[%i] : !row
    %twice = arith.addi %step, %step : i32
    memref.store %twice, %doubled[%j] : !row
  }
  tk.for %i in 4 parallel {
    %j = arith.subi %three, %i : index
    %w = memref.load %W[%j] : !row
    %twice = memref.load %doubled[%j] : !row
    %sum = arith.addi %w, %twice : i32
    memref.store %sum, %prepared[%i] : !row
  }
  tk.for %i in 4 parallel {
    %x = memref.load %X[%i] : !row
    %p = memref.load %prepared[%i] : !row
    %old = memref.load %total[%i] : !row
    %sum = arith.addi %x, %p : i32
    %new = arith.addi %old, %sum : i32
    memref.store %new, %total[%i] : !row
    memref.store %new, %Y[%i] : !row
  }
  return
}
