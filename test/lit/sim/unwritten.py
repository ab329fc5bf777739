# RUN: %python %s
"""Reads of unwritten temporaries, in programs where only the data decides what is written."""

import callbacks
import numpy as np
import tk
from llvm_kernels import BARRIER, check_fault, read, source, when, write
from numpy.testing import assert_array_equal

SOURCE = """\
!row = memref<?xi32>
func.func private @scatter(%I: !row, %T: !row) {
  %n = tk.dim %I[0] : !row
  scf.for %i = %c0 to %n step %c1 {
    %where = memref.load %I[%i] : !row
    %j = arith.index_cast %where : i32 to index
    %v = arith.index_cast %i : index to i32
    memref.store %v, %T[%j] : !row
  }
  return
}
func.func private @sums(%T: !row, %Y: !row) {
  tk.compute "sums" %Y[%i] reduce add(%k in 3) : !row {
    %t = memref.load %T[%i] : !row  // sums
    tk.yield %t : i32
  }
  return
}
func.func @invert(ROWS) {
  %T = tk.alloc(%n) : !row  // invert's
  func.call @scatter(%I, %T) : (!row, !row) -> ()
  tk.for %i in %n parallel {
    %t = memref.load %T[%i] : !row  // invert reads
    memref.store %t, %Y[%i] : !row  // invert writes
  }
  return
}
func.func @twice(ROWS) {
  %T = tk.alloc(%n) : !row
  func.call @scatter(%J, %T) : (!row, !row) -> ()
  func.call @sums(%T, %Y) : (!row, !row) -> ()
  %U = tk.alloc(%n) : !row  // the second
  func.call @scatter(%I, %U) : (!row, !row) -> ()
  tk.for %i in %n parallel {
    %u = memref.load %U[%i] : !row  // twice reads
    %y = memref.load %Y[%i] : !row
    %sum = arith.addi %u, %y : i32
    memref.store %sum, %Y[%i] : !row  // twice writes
  }
  return
}
func.func @relay(ROWS) {
  %T = tk.alloc(%n) : !row  // relay's
  %U = tk.alloc(%n) : !row
  func.call @scatter(%I, %T) : (!row, !row) -> ()
  tk.for %i in %n parallel {
    %t = memref.load %T[%i] : !row  // relay reads
    memref.store %t, %U[%i] : !row
  }
  tk.for %i in %n parallel {
    %where = memref.load %J[%i] : !row
    %j = arith.index_cast %where : i32 to index
    %u = memref.load %U[%j] : !row
    memref.store %u, %Y[%i] : !row  // relay writes
  }
  return
}
func.func @count(ROWS) {
  %T = tk.alloc(%n) : !row  // count's
  func.call @scatter(%I, %T) : (!row, !row) -> ()
  tk.for %i in %n parallel {
    %j = memref.load %J[%i] : !row
    %old = memref.atomic_rmw addi %j, %T[%i] : (i32, !row) -> i32  // count adds
  }
  tk.for %i in %n parallel {
    %t = memref.load %T[%i] : !row
    memref.store %t, %Y[%i] : !row  // count writes
  }
  return
}
func.func @own(ROWS) {
  tk.for %b in %n blockIdx.x {
    %L = tk.alloc local : memref<2xi32>
    %i = memref.load %I[%b] : !row
    %zero = arith.constant 0 : i32
    %is_set = arith.cmpi sge, %i, %zero : i32
    scf.if %is_set {
      memref.store %i, %L[%c1] : memref<2xi32>
    }
    %l = memref.load %L[%c1] : memref<2xi32>  // own reads
    memref.store %l, %Y[%b] : !row  // own writes
  }
  return
}
func.func @hosted(ROWS) {
  %T = tk.alloc(%n) : !row  // hosted's
  tk.call "fill"(%T) : (!row) -> ()
  func.call @sums(%T, %Y) : (!row, !row) -> ()
  return
}
func.func @told(ROWS) {
  %T = tk.alloc(%n) : !row  // told's
  func.call @scatter(%I, %T) : (!row, !row) -> ()
  %t = memref.load %T[%c1] : !row  // told reads
  tk.call "tell"(%t) : (i32) -> ()
  return
}
"""
CONSTANTS = " %c0 = arith.constant 0 : index %c1 = arith.constant 1 : index"
ROWS = ", ".join(f'%{name}: !row {{tk.shape = "n"}}' for name in "IJY")
TEXT = SOURCE.replace("ROWS) {", ROWS + ") { %n = tk.dim %I[0] : !row" + CONSTANTS)
TEXT = TEXT.replace("%I: !row, %T: !row) {", "%I: !row, %T: !row) {" + CONSTANTS)
ALL = np.arange(100, dtype=np.int32)


def place(comment):
    (number,) = (n for n, line in enumerate(TEXT.splitlines()) if line.endswith(f"// {comment}"))
    return rf"kernel\.mlir:{number + 1}:\d+"


def without(hole):
    return np.where(hole == ALL, 0, ALL).astype(np.int32)


def call(module, function, i, j=ALL):
    y = tk.poison(100, dtype=np.int32)
    module(i, j.copy(), y, function=function)
    return y


def unwritten(element, storage, read, then):
    storage = storage if "local" in storage else f"the temporary of {place(storage)}"
    words = f"unwritten memory: element {element} of {storage} is read at {place(read)} "
    return np.testing.assert_raises_regex(tk.Refused, f"{words}before it is written, and {then}$")


def reaches(element, comment):
    deed = rf"writes what depends on it to element {element} of argument 2 \(Y\)"
    return rf"thread \d+ of block \d+ {deed} at {place(comment)}"


def check_programs(module):
    # Each failing call gets a block that the call before it has filled.
    assert_array_equal(call(module, "invert", ALL[::-1].copy()), ALL[::-1])
    with unwritten(70, "invert's", "invert reads", reaches(70, "invert writes")):
        call(module, "invert", without(70))
    assert_array_equal(call(module, "twice", ALL), 4 * ALL)
    with unwritten(9, "the second", "twice reads", reaches(9, "twice writes")):
        call(module, "twice", without(9))
    # A hole may be copied to another temporary, as long as no result takes it from there.
    assert_array_equal(call(module, "relay", without(5), without(5))[6:], ALL[6:])
    with unwritten(5, "relay's", "relay reads", reaches(94, "relay writes")):
        call(module, "relay", without(5), ALL[::-1])
    assert_array_equal(call(module, "count", ALL), 2 * ALL)
    with unwritten(33, "count's", "count adds", reaches(33, "count writes")):
        call(module, "count", without(33))
    assert_array_equal(call(module, "own", ALL), ALL)
    with unwritten(1, "local storage 0", "own reads", reaches(40, "own writes")):
        call(module, "own", np.where(ALL == 40, -1, ALL).astype(np.int32))


def fill_half(view):
    view.shape[0] //= 2
    view.write(7)


def check_host(module):
    with callbacks.registered(fill=lambda view: view.write(ALL)):
        assert_array_equal(call(module, "hosted", ALL), 3 * ALL)
    with callbacks.registered(fill=fill_half), unwritten(50, "hosted's", "sums", ".*"):
        call(module, "hosted", ALL)
    heard = []
    with callbacks.registered(tell=heard.append):
        call(module, "told", without(2))
        with unwritten(1, "told's", "told reads", "the host copies what depends on it"):
            call(module, "told", without(1))
    assert heard == [1]


# --- What becomes of a value, in kernels that are written in the LLVM dialect --------------------

# %u is unwritten, and so is the high half of %half, whose low half is 7.
LOCAL = """%L = llvm.alloca %c2 x i32 : (i32) -> !llvm.ptr<5> %seven = llvm.trunc %c7 : i32 to i16 \
llvm.store %seven, %L : i16, !llvm.ptr<5> %half = llvm.load %L : !llvm.ptr<5> -> i32 \
%second = llvm.getelementptr %L[1] : (!llvm.ptr<5>) -> !llvm.ptr<5>, i32 \
%u = llvm.load %second : !llvm.ptr<5> -> i32"""


def run(device, *steps):
    x, y = np.zeros(256, np.int32), np.zeros(256, np.int32)
    tk.Module(source(device, (LOCAL, *steps), threads=32), device)(x, y)
    return y


def fails(device, element, then, *steps):
    words = (
        f"unwritten memory: element {element} of local storage 0 is read @0 before it is written"
    )
    try:
        run(device, *steps)
    except tk.Refused as refusal:
        check_fault(str(refusal), f"{words}, and {then}")
    else:
        raise AssertionError(f"{device}: no fault; expected: {then}")


def check_values(d):
    out, leaks = write("Y[%t]", "%r"), r"T{0} writes what depends on it to element {0} of .* @\d"
    for harmless in (
        "%r = llvm.and %half, %c65535 : i32",
        "%up = llvm.shl %half, %c16 : i32 %r = llvm.lshr %up, %c16 : i32",
        "%set = llvm.or %half, %c-65536 : i32 %r = llvm.add %set, %c65536 : i32",
        "%low = llvm.trunc %half : i32 to i16 %r = llvm.sext %low : i16 to i32",
        '%if = llvm.icmp "ult" %t, %c32 : i32 %r = llvm.select %if, %c7, %u : i1, i32',
    ):
        assert run(d, harmless, out)[31] == 7
    for element, lane, harmful in (
        (0, 0, "%r = llvm.and %half, %c131071 : i32"),
        (0, 0, "%r = llvm.lshr %half, %c16 : i32"),
        (1, 0, "%r = llvm.mul %u, %t : i32"),
        (1, 9, '%if = llvm.icmp "ult" %t, %c9 : i32 %r = llvm.select %if, %c7, %u : i1, i32'),
        (1, 0, '%if = llvm.icmp "ult" %t, %u : i32 %r = llvm.select %if, %c7, %t : i1, i32'),
    ):
        fails(d, element, leaks.format(lane), harmful, out)

    fails(d, 1, "T0 branches on it @1", when("%u eq %t", write("Y[%t]")))
    small = "%i = llvm.and %u, %c3 : i32"
    fails(d, 1, "T0 chooses an address by it @2", small, write("Y[%i]", "%c1"))
    fails(d, 1, "T0 chooses an address by it @1", read("X[%u]"))
    run(d, small, read("X[%i]"))
    fails(d, 1, leaks.format(0), small, read("X[%i]", "%r"), out)

    # Lane 3 alone has it, and hands it to lane 2.
    own = '%if = llvm.icmp "eq" %t, %c3 : i32 %own = llvm.select %if, %u, %t : i1, i32 '
    own += "%other = llvm.xor %t, %c1 : i32 %byte = llvm.mul %other, %c4 : i32"
    shuffle = "%r = nvvm.shfl.sync idx %c-1, %own, %other, %c31 : i32 -> i32"
    if d != "sim-cuda":
        shuffle = "%r = rocdl.ds_bpermute %byte, %own : (i32, i32) -> i32"
    fails(d, 1, leaks.format(2), own, shuffle, out)
    fails(d, 1, leaks.format(2), own, write("S[%t]", "%own"), BARRIER, read("S[%other]", "%r"), out)
    run(d, own, write("S[%t]", "%own"), write("S[%t]"), BARRIER, read("S[%other]", "%r"), out)


for device in "sim-cuda", "sim-gfx942":
    module = tk.Module(TEXT, device)
    check_programs(module)
    check_host(module)
    check_values(device)
