# RUN: %python %s %t
"""TMA is held to the view that its map points into, and carries a temporary's taint.

A load of two rows of 16 words is planted in the lowering of a kernel that only has the map.
"""

import re

import harness
import numpy as np

SOURCE = """\
!rows = memref<3x12xi32, strided<[16, 1]>>
func.func @f(%V: !rows {tk.name = "V"},
             %Y: memref<32xi32> {tk.name = "Y"}, %width: index, %count: index) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c16 = arith.constant 16 : index
  %planted = arith.constant 12345 : i32
  %T = tk.alloc : memref<32xi32>
  tk.for %i in %count parallel {
    %word = arith.index_cast %i : index to i32
    memref.store %word, %T[%i] : memref<32xi32>
  }
  tk.for %b in 1 blockIdx.x {
    %map = tk.tensor_map TENSOR sizes(%c2, %width) strides(%c16) box [2, 16] swizzle 0 : TYPE
    tk.for %t in 32 threadIdx.x {
      memref.store %planted, %Y[%t] : memref<32xi32>
    }
  }
  return
}
"""
GLOBALS = """
llvm.mlir.global internal @box() {addr_space = 3 : i32, alignment = 128} : !llvm.array<32 x i32>
llvm.mlir.global internal @full() {addr_space = 3 : i32} : i64
"""
LOAD = """
%box = llvm.mlir.addressof @box : !llvm.ptr<3>
%full = llvm.mlir.addressof @full : !llvm.ptr<3>
%t = nvvm.read.ptx.sreg.tid.x : i32
%zero = llvm.mlir.constant(0 : i32) : i32
%one = llvm.mlir.constant(1 : i32) : i32
%bytes = llvm.mlir.constant(128 : i32) : i32
%is_first = llvm.icmp "eq" %t, %zero : i32
llvm.cond_br %is_first, ^start, ^meet
^start:
nvvm.mbarrier.init %full, %one : !llvm.ptr<3>, i32
nvvm.mbarrier.arrive.expect_tx %full, %bytes : !llvm.ptr<3>, i32
%far = llvm.addrspacecast %box : !llvm.ptr<3> to !llvm.ptr<7>
nvvm.cp.async.bulk.tensor.shared.cluster.global %far, MAP, %full, box[%zero, %zero]
    : !llvm.ptr<7>, !llvm.ptr
llvm.br ^meet
^meet:
nvvm.barrier0
llvm.br ^try
^try:
%over = nvvm.mbarrier.try_wait %full, %zero : !llvm.ptr<3>, i32 -> i1
llvm.cond_br %over, ^read, ^try
^read:
%mine = llvm.getelementptr %box[%t] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, i32
RESULT = llvm.load %mine : !llvm.ptr<3> -> i32
"""
V = np.arange(100, 136, dtype=np.int32).reshape(3, 12)
harness.save(v=V, y=np.zeros(32, np.int32))


def command(tensor, kind, width, count):
    harness.write("source.mlir", SOURCE.replace("TENSOR", f"{tensor}[%c0]").replace("TYPE", kind))
    places = "--mlir-print-debuginfo --mlir-print-local-scope"
    text = harness.run(f"tk-opt source.mlir --tk-to-nvvm=target=cuda:sm_90a {places}")
    load = LOAD.replace("MAP", re.search(r"(%arg\d+): !llvm.ptr {llvm.align = 64", text)[1])
    planted = re.search(r"(%\d+) = llvm.mlir.constant\(12345 .*", text)
    text = text.replace(planted[0], load.replace("RESULT", planted[1]))
    harness.write("kernel.mlir", re.sub(r"gpu.module .*", lambda head: head[0] + GLOBALS, text))
    return f"tk-run kernel.mlir --device=sim --target=cuda:sm_90a v.npy y.npy {width} {count}"


def fails(line, words):
    said = re.sub(r" at \S+:\d+:\d+", "", harness.execute(line).stderr)
    assert words in said, said


VIEW, TEMPORARY = ("%V", "!rows"), ("%T", "memref<32xi32>")
harness.same(harness.result(command(*VIEW, 12, 0), 1), np.pad(V[:2], [(0, 0), (0, 4)]).ravel())
harness.same(harness.result(command(*TEMPORARY, 16, 32), 1), np.arange(32, dtype=np.int32))
words = "out of bounds: thread 0 of block 0 reads 16 bytes from byte 48 of argument 0 (V), "
fails(command(*VIEW, 16, 0), words + "in a gap between the elements of the view")
words = (
    "unwritten memory: byte 120 of the temporary of source.mlir:8:8 is read before it is written, "
)
words += "and thread 30 of block 0 writes what depends on it to element 30 of argument 1 (Y)"
fails(command(*TEMPORARY, 16, 30), words)
