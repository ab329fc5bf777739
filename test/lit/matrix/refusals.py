"""A directive that cannot be followed is refused at its line, on every target alike."""

import re

import tk

PRODUCT = "%p = arith.mulf %a, %b : f16"


def source(directives, body=PRODUCT, operand="f16", result="f16", kind="add"):
    return f"""
func.func @f(%A: memref<?x?x{operand}> {{tk.shape = "N,N"}},
             %B: memref<?x?x{operand}> {{tk.shape = "N,N"}},
             %C: memref<?x?x{result}> {{tk.shape = "N,N"}}) {{
  %N = tk.dim %A[1] : memref<?x?x{operand}>
  tk.compute "C" %C[%i, %j] reduce {kind}(%k in %N) : memref<?x?x{result}> {{
    %a = memref.load %A[%i, %k] : memref<?x?x{operand}>
    %b = memref.load %B[%k, %j] : memref<?x?x{operand}>
    {body}
    tk.yield %p : {result}
  }}
  return
}}
tk.schedule @f {{
  %i, %j, %k = tk.loops "C"
  {directives.replace(";", chr(10))}
}}"""


def refused(words, directives, **program):
    """The line to blame has a comment."""
    text = source(directives, **program)
    line = 1 + text[: text.index("//")].count("\n")
    for target in ("cuda:sm_80", "rocm:gfx942", "vulkan", "cpu"):
        try:
            tk.compile_source(text, target)
        except tk.Refused as refusal:
            expected = rf"kernel\.mlir:{line}:\d+: error: {re.escape(words)}"
            assert re.match(expected, str(refusal)), f"{target}\n{words}\n{refusal}"
        else:
            raise AssertionError(f"{target} accepts:\n{text}")


def split(rows=16, columns=16):
    return (
        f"%io, %ii = tk.split %i by {rows}; %jo, %ji = tk.split %j by {columns};"
        "%ko, %ki = tk.split %k by 16; tk.reorder %io, %jo, %ko, %ii, %ji, %ki;"
    )


TILE = "tk.tensorize %ii, %ji, %ki"
BLAMED_TILE = f"{split()} {TILE} //"

# What the stage computes.
CANNOT = 'cannot tensorize "C": '
refused(CANNOT + "it is not a 'reduce add' with one output", BLAMED_TILE, kind="max")
refused(
    CANNOT + "what it yields is not a product", BLAMED_TILE, body="%p = arith.addf %a, %b : f16"
)
for wide, words in (
    ("f32", "it multiplies f32 by f32, and matrix units take two f16 or two bf16"),
    ("f64", "it sums in f64, and matrix units sum in f32"),
    ("i16", "it sums in i16, and matrix units sum in i32"),
    ("i32", "matrix units take integers that are widened from i8"),
):
    body = PRODUCT.replace("f16", wide).replace("mulf", f"mul{wide[0]}")
    refused(CANNOT + words, BLAMED_TILE, body=body, operand=wide, result=wide)
refused(
    CANNOT + "one factor must stay the same along the first loop, and the other along the second",
    BLAMED_TILE,
    body="%s = arith.addf %a, %b : f16\n%p = arith.mulf %s, %b : f16",
)
refused(
    CANNOT + "its body has storage of its own, or too many axes",
    BLAMED_TILE,
    body="%t = tk.alloc : memref<f16>\nmemref.store %a, %t[] : memref<f16>\n"
    "%s = memref.load %t[] : memref<f16>\n%p = arith.mulf %s, %b : f16",
)

# The tile's loops, and those around them.
refused("tk.tensorize takes two spatial loops, then a reduction loop", "tk.tensorize %i, %k, %j //")
refused(
    "tk.tensorize takes loops of static extent, at most 256; split the third one",
    split() + "tk.tensorize %ii, %ji, %ko //",
)
refused(
    "a tile of 128 by 128 is too large: a warp holds 8192 results", f"{split(128, 128)} {TILE} //"
)
refused('stage "C" is already tensorized', f"{split()} {TILE}; tk.tensorize %io, %jo, %ko //")
refused(
    "tk.split needs a serial loop, and this one is already tensorized",
    f"{split()} {TILE}; %a, %b = tk.split %ii by 2 //",
)
refused(
    "tk.tensorize needs a serial loop, and this one is already bound to warps",
    f"{split()} tk.bind %ii to warp; {TILE} //",
)
for kind, directive in (
    ("threadIdx.x", "tk.bind %jo to threadIdx.x"),
    ("vectorize", "tk.vectorize %jo"),
):
    refused(
        f'a tile takes the lanes of a warp, so "C" can have no {kind} loop',
        f"{BLAMED_TILE}; {directive}",
    )
refused("these warps are ", f"{BLAMED_TILE}; %b, %w = tk.split %io by 33; tk.bind %w to warp")
refused(
    'a warp runs this loop all at once; place "As" further out',
    f'{split()} {TILE}; tk.cache_read "C" arg 0 in shared at %ki as "As" //',
)
refused(
    'warps take threadIdx.y and z, and "C" has no more of those; fuse its loops',
    split() + "tk.bind %io to warp //; tk.bind %jo to warp; tk.bind %ii to threadIdx.y",
)

# Pipelines.
refused(
    "nothing runs at the start of this loop, so there is nothing to overlap; place a tk.cache_read",
    "tk.pipeline %k depth 2 //",
)
refused("a pipeline's depth must be at most 16", "tk.pipeline %k depth 17 //")
refused(
    "tk.unroll needs a serial loop, and this one is already pipelined",
    "tk.pipeline %k depth 2; tk.unroll %k //",
)
refused(
    "the size of what is placed at this loop must follow from extents and scalars",
    'tk.cache_read "C" arg 0 in local at %k as "As"; tk.pipeline %k depth 2 //',
    body="%x = arith.xori %k, %i : index\n%c = memref.load %A[%i, %x] : memref<?x?xf16>\n"
    "%s = arith.addf %a, %c : f16\n%p = arith.mulf %s, %b : f16",
)
