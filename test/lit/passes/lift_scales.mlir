// RUN: tk-opt %s --tk-lift-scales | FileCheck %s
// RUN: tk-opt %s --tk-lift-scales=target=cpu | FileCheck %s --check-prefix=CPU

// CHECK:      tk.compute "dots" %[[BARE:[a-z0-9_]+]]
// CHECK:        %[[Q:.+]] = arith.extf
// CHECK-NEXT:   %[[K:.+]] = arith.extf
// CHECK-NEXT:   %[[TERM:.+]] = arith.mulf %[[Q]], %[[K]]
// CHECK-NEXT:   tk.yield %[[TERM]]
// CHECK:      tk.compute "dots.scaled"
// CHECK-NEXT:   %[[DOT:.+]] = memref.load %[[BARE]]
// CHECK-NEXT:   %[[ONCE:.+]] = arith.mulf %[[DOT]], %arg3
// CHECK-NEXT:   arith.mulf %[[ONCE]], %arg3
// CPU-NOT: dots.scaled

// Two constants become one, unless their product would leave f32's range.
// DEFINE: %{both} = sed 's/%%wide_q, %%scale/%%wide_q, %%c/; s/%%scale, %%wide_k/%%c, %%wide_k/; s/^  %%dots = /%%c = arith.constant SCALE : f32\n&/' %s
// RUN: %{both} | sed s/SCALE/0.25/ | tk-opt --tk-lift-scales | FileCheck %s --check-prefix=JOINED
// RUN: %{both} | sed s/SCALE/1.0e30/ | tk-opt --tk-lift-scales | FileCheck %s --check-prefix=APART
// JOINED:      tk.compute "dots.scaled"
// JOINED:        %[[BOTH:.+]] = arith.constant 6.250000e-02
// JOINED-NEXT:   %[[SCORE:.+]] = arith.mulf %{{.+}}, %[[BOTH]]
// JOINED-NEXT:   tk.yield %[[SCORE]]
// APART:         tk.compute "dots.scaled"
// APART-COUNT-2:   arith.mulf
// APART-NEXT:      tk.yield
!Head = memref<64x32xf16>
func.func @attention(%Q: !Head, %K: !Head, %V: !Head, %scale: f32, %Y: memref<64x32xf32>) {
  %dots = tk.alloc : memref<64x64xf32>
  %top = tk.alloc : memref<64xf32>
  tk.compute "dots" %dots[%t, %s] reduce add(%d in 32) : memref<64x64xf32> {
    %q = memref.load %Q[%t, %d] : !Head
    %k = memref.load %K[%s, %d] : !Head
    %wide_q = arith.extf %q : f16 to f32
    %wide_k = arith.extf %k : f16 to f32
    %left = arith.mulf %wide_q, %scale : f32
    %right = arith.mulf %scale, %wide_k : f32
    %term = arith.mulf %left, %right : f32
    tk.yield %term : f32
  }
  tk.compute "top" %top[%t] reduce max(%s in 64) : memref<64xf32> {
    %x = memref.load %dots[%t, %s] : memref<64x64xf32>
    tk.yield %x : f32
  }
  tk.compute "Y" %Y[%t, %d] reduce add(%s in 64) : memref<64x32xf32> {
    %x = memref.load %dots[%t, %s] : memref<64x64xf32>
    %most = memref.load %top[%t] : memref<64xf32>
    %gap = arith.subf %x, %most : f32
    %weight = math.exp %gap : f32
    %v = memref.load %V[%s, %d] : !Head
    %wide_v = arith.extf %v : f16 to f32
    %term = arith.mulf %weight, %wide_v : f32
    tk.yield %term : f32
  }
  return
}
