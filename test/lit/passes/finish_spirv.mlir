// RUN: tk-opt %s --tk-finish-spirv --split-input-file --verify-diagnostics | FileCheck %s

// CHECK:      gpu.module @tk_kernels
// CHECK-NEXT:   spirv.module {{.*}}[Int64Atomics,
gpu.module @tk_kernels attributes {tk.target = "vulkan"} {
  spirv.GlobalVariable @float : !spirv.ptr<f32, Workgroup>
  spirv.GlobalVariable @double : !spirv.ptr<f64, Workgroup>
  spirv.GlobalVariable @long : !spirv.ptr<i64, Workgroup>

  // CHECK: spirv.func @floats() "None"
  // CHECK:   spirv.FDiv {{.*}}no_contraction
  // CHECK:   spirv.GL.Fma {{[^{]*$}}
  gpu.func @floats() kernel attributes {spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [1, 1, 1]>} {
    %from = spirv.mlir.addressof @float : !spirv.ptr<f32, Workgroup>
    %to = spirv.mlir.addressof @double : !spirv.ptr<f64, Workgroup>
    %x = spirv.Load "Workgroup" %from : f32
    %ratio = arith.divf %x, %x : f32
    %square = arith.mulf %x, %x fastmath<contract> : f32
    %sum = arith.addf %square, %ratio fastmath<contract> : f32
    %wide = arith.extf %sum : f32 to f64
    spirv.Store "Workgroup" %to, %wide : f64
    gpu.return
  }

  // An Fma is held to its rounding only where it could be regrouped with another.
  // CHECK: spirv.func @chains()
  // CHECK:   %[[FIRST:.+]] = spirv.GL.Fma {{[^{]*$}}
  // CHECK:   spirv.GL.Fma %{{.+}}, %[[FIRST]] {no_contraction}
  // CHECK:   spirv.GL.Fma %[[FIRST]], {{.*}} {no_contraction}
  // CHECK-COUNT-4: spirv.GL.Fma {{[^{]*$}}
  gpu.func @chains() kernel attributes {spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [1, 1, 1]>} {
    %cell = spirv.Variable : !spirv.ptr<f32, Function>
    %at = spirv.mlir.addressof @float : !spirv.ptr<f32, Workgroup>
    %x = spirv.Load "Workgroup" %at : f32
    %c = arith.constant 3.0 : f32
    %first = math.fma %x, %c, %x : f32
    %second = math.fma %x, %x, %first : f32
    %scaled = math.fma %first, %c, %second : f32
    %square = arith.mulf %x, %x : f32
    %line = math.fma %c, %x, %c : f32
    %polynomial = math.fma %scaled, %square, %line : f32
    %sum = spirv.Load "Function" %cell : f32
    %more = math.fma %x, %polynomial, %sum : f32
    %all = math.fma %x, %x, %more : f32
    spirv.Store "Function" %cell, %all : f32
    gpu.return
  }

  // The mark is for the driver: the launch has not counted this loop.
  // CHECK: spirv.func @integers() "DontInline"
  gpu.func @integers() kernel attributes {spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [1, 1, 1]>} {
    %at = spirv.mlir.addressof @long : !spirv.ptr<i64, Workgroup>
    %one = arith.constant 1 : i64
    scf.while : () -> () {
      %old = spirv.AtomicIAdd <Workgroup> <None> %at, %one : !spirv.ptr<i64, Workgroup>
      %goes_on = arith.cmpi slt, %old, %one : i64
      scf.condition(%goes_on)
    } do {
      scf.yield
    }
    gpu.return
  }
  // CHECK:      spirv.ExecutionMode @floats "SignedZeroInfNanPreserve", 32
  // CHECK-NEXT: spirv.ExecutionMode @floats "SignedZeroInfNanPreserve", 64
  // CHECK-NEXT: spirv.ExecutionMode @chains "SignedZeroInfNanPreserve", 32
  // CHECK-NOT:  SignedZeroInfNanPreserve
}

// CHECK:      gpu.module @not_ours
// CHECK-NEXT:   gpu.func @k
// CHECK-NEXT:     math.exp
gpu.module @not_ours {
  gpu.func @k(%x: f32) kernel {
    %y = math.exp %x : f32
    gpu.return
  }
}

// -----
// expected-error @+1 {{these kernels lack Vulkan's convention; run --tk-vulkan-abi}}
gpu.module @tk_kernels attributes {tk.target = ""} {}
