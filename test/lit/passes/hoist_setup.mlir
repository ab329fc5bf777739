// RUN: tk-opt %s --tk-hoist-setup | FileCheck %s
// RUN: tk-opt %s --tk-hoist-setup > %t
// RUN: tk-opt %s --tk-hoist-setup --tk-hoist-setup | diff - %t

!row = memref<4xf32>

module attributes {gpu.container_module} {
  // What the call reads is kept, and what only the setup reads is freed there.
  // CHECK-LABEL: func @chain
  // CHECK-SAME:    (%[[X:.+]]: memref<4xf32>, %[[Y:.+]]: memref<4xf32>, %[[W:.+]]: memref<4xf32> {
  // CHECK-NEXT:    %[[B:.+]] = gpu.alloc () {tk.kept = 0 : i64}
  // CHECK-NEXT:    scf.execute_region {
  // CHECK:           %[[A:.+]] = gpu.alloc () :
  // CHECK-NEXT:      @add {{.*}} args(%[[W]] : memref<4xf32>, %[[W]] : memref<4xf32>, %[[A]] :
  // CHECK-NEXT:      @add {{.*}} args(%[[A]] : memref<4xf32>, %[[W]] : memref<4xf32>, %[[B]] :
  // CHECK-NEXT:      gpu.dealloc %[[A]]
  // CHECK:         } {tk.setup = 0 : i64}
  // CHECK-NOT:     gpu.alloc
  // CHECK:         @add {{.*}} args(%[[X]] : memref<4xf32>, %[[B]] : memref<4xf32>, %[[Y]] :
  func.func @chain(%X: !row, %Y: !row, %W: !row {tk.constant = dense<1.0> : tensor<4xf32>}) attributes {tk.host} {
    %1 = arith.constant 1 : index
    %A = gpu.alloc () : !row
    %B = gpu.alloc () : !row
    gpu.launch_func @kernels::@add blocks in (%1, %1, %1) threads in (%1, %1, %1) args(%W : !row, %W : !row, %A : !row)
    gpu.launch_func @kernels::@add blocks in (%1, %1, %1) threads in (%1, %1, %1) args(%A : !row, %W : !row, %B : !row)
    gpu.launch_func @kernels::@add blocks in (%1, %1, %1) threads in (%1, %1, %1) args(%X : !row, %B : !row, %Y : !row)
    gpu.dealloc %A : !row
    gpu.dealloc %B : !row
    return
  }

  // CHECK-LABEL: func @levels
  // CHECK-NEXT:    %[[A:.+]] = gpu.alloc () {tk.kept = 0 : i64}
  // CHECK-NEXT:    %[[B:.+]] = gpu.alloc () {tk.kept = 1 : i64}
  // CHECK:           @add {{.*}} %[[A]] : memref<4xf32>)
  // CHECK:         } {tk.setup = 0 : i64}
  // CHECK:           scf.if
  // CHECK-NEXT:        @add {{.*}} %[[B]] : memref<4xf32>)
  // CHECK:         } {tk.setup = 1 : i64}
  // CHECK-NOT:     tk.alignment
  // CHECK:         return
  func.func @levels(%V: !row {tk.bound}, %Y: !row, %W: !row {tk.constant = dense<1.0> : tensor<4xf32>}) attributes {tk.host} {
    %1 = arith.constant 1 : index
    %A = gpu.alloc () : !row
    %B = gpu.alloc () : !row
    gpu.launch_func @kernels::@add blocks in (%1, %1, %1) threads in (%1, %1, %1) args(%W : !row, %W : !row, %A : !row)
    %alignment = tk.call "tk.alignment"(%V) : (!row) -> index
    %is_aligned = arith.cmpi sgt, %alignment, %1 : index
    scf.if %is_aligned {
      gpu.launch_func @kernels::@add blocks in (%1, %1, %1) threads in (%1, %1, %1) args(%A : !row, %V : !row, %B : !row)
    } else {
      gpu.launch_func @kernels::@add blocks in (%1, %1, %1) threads in (%1, %1, %1) args(%V : !row, %A : !row, %B : !row)
    }
    gpu.launch_func @kernels::@add blocks in (%1, %1, %1) threads in (%1, %1, %1) args(%B : !row, %B : !row, %Y : !row)
    return
  }

  // CHECK-LABEL: func @equal
  // CHECK-NEXT:    %[[A:.+]] = gpu.alloc () {tk.kept = 0 : i64}
  // CHECK-NEXT:    scf.execute_region
  // CHECK:           gpu.launch_func
  // CHECK-NOT:       gpu.launch_func
  // CHECK:         } {tk.setup = 0 : i64}
  // CHECK:         args(%[[A]] : memref<4xf32>, %[[A]] :
  func.func @equal(%Y: !row, %W: !row {tk.constant = dense<1.0> : tensor<4xf32>}) attributes {tk.host} {
    %1 = arith.constant 1 : index
    %A = gpu.alloc () : !row
    gpu.launch_func @kernels::@add blocks in (%1, %1, %1) threads in (%1, %1, %1) args(%W : !row, %W : !row, %A : !row)
    %B = gpu.alloc () : !row
    gpu.launch_func @kernels::@add blocks in (%1, %1, %1) threads in (%1, %1, %1) args(%W : !row, %W : !row, %B : !row)
    gpu.launch_func @kernels::@add blocks in (%1, %1, %1) threads in (%1, %1, %1) args(%A : !row, %B : !row, %Y : !row)
    return
  }

  // The call writes A too, and so reads the first of its two values.
  // CHECK-LABEL: func @written_by_the_call
  // CHECK-NOT:     tk.setup
  func.func @written_by_the_call(%X: !row, %Y: !row, %W: !row {tk.constant = dense<1.0> : tensor<4xf32>}) attributes {tk.host} {
    %1 = arith.constant 1 : index
    %A = gpu.alloc () : !row
    %B = gpu.alloc () : !row
    gpu.launch_func @kernels::@add blocks in (%1, %1, %1) threads in (%1, %1, %1) args(%W : !row, %W : !row, %A : !row)
    gpu.launch_func @kernels::@add blocks in (%1, %1, %1) threads in (%1, %1, %1) args(%A : !row, %W : !row, %B : !row)
    gpu.launch_func @kernels::@add blocks in (%1, %1, %1) threads in (%1, %1, %1) args(%X : !row, %B : !row, %A : !row)
    gpu.launch_func @kernels::@add blocks in (%1, %1, %1) threads in (%1, %1, %1) args(%A : !row, %A : !row, %Y : !row)
    return
  }

  // CHECK-LABEL: func @read_between_writes
  // CHECK-NOT:     tk.setup
  func.func @read_between_writes(%Y: !row, %W: !row {tk.constant = dense<1.0> : tensor<4xf32>}) attributes {tk.host} {
    %1 = arith.constant 1 : index
    %A = gpu.alloc () : !row
    gpu.launch_func @kernels::@add blocks in (%1, %1, %1) threads in (%1, %1, %1) args(%W : !row, %W : !row, %A : !row)
    gpu.launch_func @kernels::@add blocks in (%1, %1, %1) threads in (%1, %1, %1) args(%A : !row, %A : !row, %Y : !row)
    gpu.launch_func @kernels::@add blocks in (%1, %1, %1) threads in (%1, %1, %1) args(%A : !row, %W : !row, %A : !row)
    gpu.launch_func @kernels::@add blocks in (%1, %1, %1) threads in (%1, %1, %1) args(%A : !row, %Y : !row, %Y : !row)
    return
  }

  // CHECK-LABEL: func @state_and_scalars
  // CHECK-NOT:     tk.setup
  // CHECK:         gpu.module
  func.func @state_and_scalars(%on: i1, %Y: !row, %S: !row {tk.state = dense<1.0> : tensor<4xf32>},
                               %W: !row {tk.constant = dense<1.0> : tensor<4xf32>}) attributes {tk.host} {
    %1 = arith.constant 1 : index
    %A = gpu.alloc () : !row
    %B = gpu.alloc () : !row
    gpu.launch_func @kernels::@add blocks in (%1, %1, %1) threads in (%1, %1, %1) args(%S : !row, %W : !row, %A : !row)
    scf.if %on {
      gpu.launch_func @kernels::@add blocks in (%1, %1, %1) threads in (%1, %1, %1) args(%W : !row, %W : !row, %B : !row)
    }
    gpu.launch_func @kernels::@add blocks in (%1, %1, %1) threads in (%1, %1, %1) args(%A : !row, %B : !row, %Y : !row)
    return
  }

  gpu.module @kernels attributes {tk.target = ""} {
    gpu.func @add(%A: !row, %B: !row, %C: !row) kernel {
      %0 = arith.constant 0 : index
      %a = vector.load %A[%0] : !row, vector<4xf32>
      %b = vector.load %B[%0] : !row, vector<4xf32>
      %c = arith.addf %a, %b : vector<4xf32>
      vector.store %c, %C[%0] : !row, vector<4xf32>
      gpu.return
    }
  }
}
