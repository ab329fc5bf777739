// RUN: tk-opt %S/Inputs/layers.mlir --tk-to-gpu | FileCheck %s
// RUN: tk-opt %s --tk-inline-groups --split-input-file --verify-diagnostics

// Both layers launch the same kernels, and no group is left.
// CHECK-NOT:   tk.group
// CHECK-LABEL: func.func @main(
// CHECK:         gpu.launch_func @tk_kernels::@tk_main_0 blocks
// CHECK:         gpu.launch_func @tk_kernels::@[[PRODUCT:tk_main_[0-9]+]] blocks
// CHECK:         gpu.launch_func @tk_kernels::@[[PRODUCT]] blocks
// CHECK-NOT:     tk.invoke

func.func private @group(%A: memref<4xf32>) attributes {tk.group = "too_soon"} { return }
func.func @too_soon(%A: memref<4xf32>) {
  // expected-error @+1 {{a group must become kernels first; run --tk-split-host-device}}
  tk.invoke @group outs(%A : memref<4xf32>) ins()
  return
}

// -----
// expected-error @+1 {{each dynamic extent of a group's buffers must be the tk.name of one of its scalars}}
func.func private @group(%A: memref<?xf32>) attributes {tk.group = "no_size", tk.host} {
  %c0 = arith.constant 0 : index
  %n = memref.dim %A, %c0 : memref<?xf32>
  return
}
func.func @no_size(%A: memref<4xf32>) {
  tk.invoke @group outs(%A : memref<4xf32>) ins()
  return
}

// -----
func.func private @plain(%A: memref<4xf32>) { return }
func.func @no_group(%A: memref<4xf32>) {
  // expected-error @+1 {{tk.invoke runs a function with tk.group, from one without; @plain is none}}
  tk.invoke @plain outs(%A : memref<4xf32>) ins()
  return
}

// -----
func.func private @group(%A: memref<2x3xf32>) attributes {tk.group = "too_short"} { return }
func.func @too_short(%A: memref<4xf32>) {
  // expected-error @+1 {{the operands of tk.invoke do not fit @group}}
  tk.invoke @group outs(%A : memref<4xf32>) ins()
  return
}

// -----
func.func @no_name() {
  // expected-error @+1 {{expected the group's name, after an @}}
  tk.invoke outs() ins()
  return
}
