// RUN: rm -f %t.metal && tk-translate %s -o %t.metal && FileCheck %s < %t.metal
// RUN: not clang++ -x c++ -fsyntax-only -ffast-math -I %S/Inputs %t.metal 2>&1 \
// RUN:   | FileCheck %s --check-prefix=FAST
// FAST: error: "tk's kernels need IEEE arithmetic: compile with -fno-fast-math"

// A module carries the source, and runs where it has other code.
// RUN: tk-translate %s --target=metal --target=cpu -o %t.tkm
// RUN: tk-run %t.tkm --list | grep 'target metal'
// RUN: grep -a -q 'kernel void tk_kernel_0' %t.tkm
// RUN: tk-run %t.tkm --function=kernel --size n=3 _ 2.5 | grep -F '[2.5, 2.5, 2.5]'

// CHECK:      // kernel tk_kernel_0: threadgroups of 256 by 1 by 1
// CHECK-NEXT: //   buffer(0): f16
// CHECK-NEXT: //   buffer(1): arguments, 28 bytes
// CHECK-NEXT: //     at 0: scalar 0, index
// CHECK-NEXT: //     at 8: scalar 1, index
// CHECK-NEXT: //     at 16: scalar 2, f16
// CHECK-NEXT: //     at 24: offset into buffer(0)
// CHECK:      // kernel tk_first_1: threadgroups of 24 by 1 by 1
// CHECK:      // func.func @kernel(
// CHECK:      //   call @tk.launch.tk_kernel_0(
// CHECK:      #pragma METAL fp math_mode(safe)

// CHECK:      {{\[\[}}max_total_threads_per_threadgroup(256)]]
// CHECK-NEXT: kernel void tk_kernel_0({{.*}}buffer0 {{\[\[}}buffer(0)]], {{.*}}arguments {{\[\[}}buffer(1)]]
// CHECK-NOT:    threadgroup float
func.func @kernel(%Y: memref<?xf16> {tk.shape = "n"}, %v: f16) {
  tk.compute "Y" %Y[%i] : memref<?xf16> { tk.yield %v : f16 }
  return
}

// CHECK:      kernel void tk_first_1(
// CHECK:        threadgroup float tk_first_1_shared0[6];
func.func @first(%Y: memref<4x6xf32>) {
  %zero = arith.constant 0 : index
  tk.for %b in 1 blockIdx.x {
    %row = tk.alloc shared : memref<6xf32>
    tk.for %x in 6 threadIdx.x {
      %v = memref.load %Y[%zero, %x] : memref<4x6xf32>
      memref.store %v, %row[%x] : memref<6xf32>
    }
    tk.for %y in 4 threadIdx.y {
      tk.for %x in 6 threadIdx.x {
        %v = memref.load %row[%y] : memref<6xf32>
        memref.store %v, %Y[%y, %x] : memref<4x6xf32>
      }
    }
  }
  return
}
