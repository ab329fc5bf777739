module attributes {gpu.container_module} {
  func.func @f() attributes {tk.host} {
    return
  }
  gpu.module @tk_kernels attributes {tk.target = "cpu"} {
    llvm.mlir.global internal @count(0 : i64) : i64
    llvm.func @rand() -> i32
    llvm.func @first(%x: i64) {
      %count = llvm.mlir.addressof @count : !llvm.ptr
      %drawn = llvm.call @rand() : () -> i32
      llvm.store %x, %count : i64, !llvm.ptr
      llvm.return
    }
    llvm.func @scalar_loop(%n: i64) -> i64 {
      %zero = llvm.mlir.constant(0 : i64) : i64
      %one = llvm.mlir.constant(1 : i64) : i64
      llvm.br ^loop(%zero : i64)
    ^loop(%i: i64):
      %next = llvm.add %i, %one : i64
      %again = llvm.icmp "ne" %next, %n : i64
      llvm.cond_br %again, ^loop(%next : i64), ^end
    ^end:
      llvm.return %i : i64
    }
    llvm.func @vector_loop(%n: i64, %p: !llvm.ptr, %q: !llvm.ptr) -> i64 {
      %zero = llvm.mlir.constant(0 : i64) : i64
      %one = llvm.mlir.constant(1 : i64) : i64
      %drawn = llvm.call @rand() : () -> i32
      %vector = llvm.load %p : !llvm.ptr -> vector<4xf32>
      llvm.store %vector, %q : vector<4xf32>, !llvm.ptr
      llvm.br ^loop(%zero : i64)
    ^loop(%i: i64):
      %next = llvm.add %i, %one : i64
      %again = llvm.icmp "ne" %next, %n : i64
      llvm.cond_br %again, ^loop(%next : i64), ^end
    ^end:
      llvm.return %i : i64
    }
    llvm.func @second() -> i64 {
      %count = llvm.mlir.addressof @count : !llvm.ptr
      %x = llvm.load %count : !llvm.ptr -> i64
      llvm.return %x : i64
    }
  }
}
