"""Sorts and scatters wherever they may stand, against NumPy and against --check."""

import os

import numpy as np
import tk
from harness import run, write
from numpy.testing import assert_array_equal, assert_raises_regex
from tk import numbers, poison

ROW = "memref<200xf32>"


def sort_of(source, output, head="ascending", tail="", dtype="f32"):
    row = f"memref<200x{dtype}>"
    return f"""tk.sort {output}[%i] {head}(%i) : {row} {{
      %x = memref.load {source}[%i] : {row}
      tk.yield %x : {dtype}
    }} {tail}"""


def function(body, parameters=f"%X: {ROW}, %Y: {ROW}"):
    return f"func.func @f({parameters}) {{\n{body}\nreturn\n}}\n"


def on_each(source, *inputs, expected):
    for device in "cpu", "sim-cuda":
        y = np.zeros_like(expected)
        tk.Module(source, device)(*inputs, y)
        assert_array_equal(y, expected)


x = numbers(200, low=-99, high=99)

# In a helper, twice; and in a branch on data.
helper = function(sort_of("%X", "%Y", "descending")).replace("@f", "private @down")
call = f"func.call @down(%X, %Y) : ({ROW}, {ROW}) -> ()\n"
on_each(helper + function(call + call.replace("%X", "%Y")), x, expected=np.sort(x)[::-1].copy())
branch = f"""%c0 = arith.constant 0 : index
  %first = memref.load %X[%c0] : {ROW}
  %is_number = arith.cmpf ord, %first, %first : f32
  scf.if %is_number {{ {sort_of("%X", "%Y")} }}"""
on_each(function(branch), x, expected=np.sort(x))

# In a parallel loop, through views.
VIEW = "memref<200xf32, strided<[3], offset: ?>>"
columns = f"""tk.for %c in 3 parallel {{
  %From = memref.subview %X[0, %c] [200, 1] [1, 1] : memref<200x3xf32> to {VIEW}
  %To = memref.subview %Y[0, %c] [200, 1] [1, 1] : memref<200x3xf32> to {VIEW}
  {sort_of("%From", "%To").replace(ROW, VIEW)}
}}"""
table = numbers(200, 3)
source = function(columns, "%X: memref<200x3xf32>, %Y: memref<200x3xf32>")
on_each(source, table, expected=np.sort(table, 0))

# A comparator that reads memory has its indices tested.
by_table = """before {
^bb0(%a: index, %b: index):
  %p = memref.load %Rank[%a] : memref<9xi8>
  %q = memref.load %Rank[%b] : memref<9xi8>
  %gap = arith.subi %p, %q : i8
  %zero = arith.constant 0 : i8
  %less = arith.cmpi slt, %gap, %zero : i8
  tk.yield %less : i1
}"""
parameters = "%Rank: memref<9xi8>, %X: memref<200xindex>, %Y: memref<200xindex>"
source = function(sort_of("%X", "%Y", "by", by_table, "index"), parameters)
rank, ids = numbers(9, dtype=np.int8), numbers(200, dtype=np.int64, low=0, high=9)
on_each(source, rank, ids, expected=ids[np.argsort(rank[ids], kind="stable")])
with assert_raises_regex(tk.Refused, "went out of bounds of Rank"):
    tk.Module(source, "cpu")(rank, ids + 1, ids)

# One that is no order still gives elements of the row.
circle = """before {
^bb0(%a: f32, %b: f32):
  %gap = arith.subf %a, %b : f32
  %turn = math.sin %gap : f32
  %less = arith.cmpf olt, %turn, %zero : f32
  tk.yield %less : i1
}"""
source = function("%zero = arith.constant 0.0 : f32\n" + sort_of("%X", "%Y", "by", circle))
for device in "cpu", "sim-cuda":
    long, y = numbers(4500, low=-90, high=90), poison(4500)
    tk.Module(source.replace("200", "4500"), device)(long, y)
    assert np.isin(y, long).all()

# No thread's loops grow with the row, which some Vulkan drivers would refuse.
long, y = numbers(140000, high=9999), poison(140000)
tk.Module(function(sort_of("%X", "%Y")).replace("200", "140000"), "vulkan")(long, y)
assert_array_equal(y, np.sort(long))

# Assertions in the bodies, and an update that is sure to meet no other.
moves = """%n = arith.constant 200 : index
  tk.scatter %Y (%i in 200) UNIQUE : memref<200xf32> {
    %to = memref.load %At[%i] : memref<200xindex>
    %fits = arith.cmpi ult, %to, %n : index
    cf.assert %fits, "no such place"
    %x = memref.load %X[%i] : memref<200xf32>
    tk.yield %x, %to : f32, index
  }"""
order = np.argsort(x)
for unique in "", "unique":
    source = function(
        moves.replace("UNIQUE", unique), f"%At: memref<200xindex>, %X: {ROW}, %Y: {ROW}"
    )
    on_each(source, order, x[order], expected=x)
with assert_raises_regex(tk.Refused, r"no such place \(at kernel.mlir:6\)"):
    tk.Module(source, "cpu")(order + 1, x, poison(200))

# --check, beside linalg, and on the types that NumPy lacks.
mixed = f"""%T = memref.alloc() : {ROW}
  linalg.negf ins(%X : {ROW}) outs(%T : {ROW})
  {sort_of("%T", "%Y")}
  tk.scatter %Y max(%i in 100) : {ROW} {{
    %x = memref.load %X[%i] : {ROW}
    %seven = arith.constant 7 : index
    %to = arith.remui %i, %seven : index
    tk.yield %x, %to : f32, index
  }}"""
write("mixed.mlir", function(mixed))
assert "Y ok, largest error 0" in run("tk-run mixed.mlir --check")
for dtype in "bf16", "f8E4M3FN", "f4E2M1FN", "i4":
    row = f"memref<200x{dtype}>"
    write("narrow.mlir", function(sort_of("%X", "%Y", dtype=dtype), f"%X: {row}, %Y: {row}"))
    assert "Y ok, largest error 0" in run("tk-run narrow.mlir --check")

# A long row and a small sum are cut up by the cores, with the same bits for any number of them.
shared = """tk.sort %Top[%i] descending(%i in 50000) : memref<9000xf32> {
    %x = memref.load %X[%i] : memref<50000xf32>
    tk.yield %x : f32
  }
  tk.scatter %Sums add(%i in 50000) : memref<5xf32> {
    %x = memref.load %X[%i] : memref<50000xf32>
    %five = arith.constant 5 : index
    %to = arith.remui %i, %five : index
    tk.yield %x, %to : f32, index
  }"""
write(
    "shared.mlir",
    function(shared, "%X: memref<50000xf32>, %Top: memref<9000xf32>, %Sums: memref<5xf32>"),
)
run("tk-translate shared.mlir -o shared.tkm")
long = np.random.default_rng(0).random(50000, np.float32)
np.save("x.npy", long)
np.save("zeros.npy", np.zeros(5, np.float32))
sums = set()
for threads in 1, 2, 5, 64:
    environment = os.environ | {"TK_NUM_THREADS": str(threads)}
    run("tk-run shared.tkm x.npy _ zeros.npy --save=1=top.npy --save=2=sums.npy", env=environment)
    assert_array_equal(np.load("top.npy"), np.sort(long)[:-9001:-1])
    sums.add(np.load("sums.npy").tobytes())
assert len(sums) == 1
np.testing.assert_allclose(np.load("sums.npy"), long.reshape(-1, 5).sum(0, float), rtol=1e-5)
