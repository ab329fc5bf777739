// RUN: tk-opt %s --tk-drop-cooperative --split-input-file --verify-diagnostics | FileCheck %s

// CHECK:      gpu.func @k
// CHECK-NEXT:   gpu.barrier
// CHECK-NEXT:   gpu.return
gpu.module @tk_kernels attributes {tk.target = ""} {
  gpu.func @k(%x: f16) kernel {
    %present = tk.cooperative present
    scf.if %present {
      tk.cooperative multiply(%x, %x) [16, 16, 1, 1, 16]
    } else {
      gpu.barrier
    }
    gpu.return
  }
}

// -----
gpu.module @tk_kernels attributes {tk.target = ""} {
  gpu.func @k() kernel {
    // expected-error @+1 {{this step must stand under 'tk.cooperative present'}}
    tk.cooperative clear [16, 16]
    gpu.return
  }
}
