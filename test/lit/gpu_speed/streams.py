"""Transpositions, division by a scalar, and bf16, in the simulator: exact results, and the counts.

usage: streams.py FOLDER TARGET
"""

import json
import os
import sys

import numpy as np
from harness import run, same, save, write

NO_PTXAS = os.environ | {"CUDA_HOME": "/nowhere"}
TARGET = sys.argv[2]
IS_SIMULATED = TARGET.startswith(("cuda", "rocm"))
np.seterr(all="ignore")


def call(arguments, output):
    device = "sim --profile --json" if IS_SIMULATED else TARGET
    printed = run(f"tk-run f.tkm --device={device} {arguments} --save {output}=y.npy", env=NO_PTXAS)
    return np.load("y.npy"), json.loads(printed)["kernels"][0] if IS_SIMULATED else None


def build(source):
    write("f.mlir", source)
    run(f"tk-translate f.mlir --target={TARGET} -o f.tkm")


def transpose(element, dtype, static, shapes):
    b, r, c = shapes[0] if static else "???"
    x, y = f"memref<{b}x{r}x{c}x{element}>", f"memref<{b}x{c}x{r}x{element}>"
    build(f"""
    func.func @f(%X: {x} {{tk.shape = "B,R,C"}}, %Y: {y} {{tk.shape = "B,C,R"}}) {{
      tk.compute "Y" %Y[%b, %c, %r] : {y} {{
        %x = memref.load %X[%b, %r, %c] : {x}
        tk.yield %x : {element}
      }}
      return
    }}""")
    for shape in shapes:
        values = np.random.default_rng(shape).integers(-120, 120, shape).astype(dtype)
        save(x=values)
        got, counts = call("x.npy _", 1)
        same(got, values.swapaxes(1, 2))
        if not counts or values.itemsize not in (2, 4):
            continue
        assert counts["bank_conflicts"] == 0, (element, shape, counts["bank_conflicts"])
        if shape[1] % 64 == shape[2] % 64 == 0:  # then all the threads of each warp move 16 bytes
            warp = 32 if TARGET.startswith("cuda") else 64
            assert counts["global_requests"] == 2 * values.nbytes // (16 * warp), (element, counts)


def divide():
    """Quotients within 2^-46 of a midpoint, which a rough reciprocal gets wrong, and all ranges."""
    build("""
    func.func @f(%X: memref<?x2048xf32> {tk.shape = "R,_"}, %D: memref<?xf32> {tk.shape = "R"},
                 %Y: memref<?x2048xf32> {tk.shape = "R,_"}) {
      tk.compute "Y" %Y[%r, %c] : memref<?x2048xf32> {
        %x = memref.load %X[%r, %c] : memref<?x2048xf32>
        %d = memref.load %D[%r] : memref<?xf32>
        %y = arith.divf %x, %d : f32
        tk.yield %y : f32
      }
      return
    }
    tk.schedule @f {
      %r, %c = tk.loops "Y"
      %thread, %lane = tk.split %c by 16
      tk.bind %r to blockIdx.x
      tk.bind %thread to threadIdx.x
      tk.vectorize %lane
    }""")
    assert "slow_path" in run(f"tk-opt f.mlir --tk-to-gpu --tk-share-reciprocals=target={TARGET}")
    random = np.random.default_rng(0)
    odd = [2**24 - 1, 2**23 + 1, *(2 * random.integers(2**22, 2**23, 94) + 1).tolist()]
    x = np.array([[k * pow(2, -25, d) % d for k in range(-1023, 1024, 2)] for d in odd], np.float32)
    x = np.concatenate([x, x + np.float32(odd)[:, None]], 1)
    scales = random.integers(-172, 104, (2, len(odd)))
    specials = np.float32([0, -0.0, np.inf, -np.inf, np.nan, 1e-45, 3e38, -6, 1e-38, 2.0**-125])
    anything = random.integers(0, 2**32, (30, 2048), np.uint32).view(np.float32)
    anything[:, :1000:50] = np.tile(specials, 2)
    anything[:, 1024:] = np.repeat(anything[:, :64], 16, 1)  # so that no neighbour fails the test
    x = np.concatenate([x, np.ldexp(-x, scales[0][:, None]), anything])
    d = np.float32(odd)
    d = np.concatenate([d, np.ldexp(d, scales[1]), specials, -specials, anything[0, 1:11]])
    save(x=x, d=d)
    got, expected = call("x.npy d.npy _", 2)[0], x / d[:, None]
    same(got, expected)
    same(np.signbit(got) | np.isnan(got), np.signbit(expected) | np.isnan(expected))


def bf16():
    """Every value meets two others, and is rounded to from f32 at its midpoint and beside that."""
    t, wide = "memref<?xbf16>", "memref<?xf32>"
    n = '{tk.shape = "N"}'
    build(f"""
    func.func @f(%A: {t} {n}, %B: {t} {n}, %W: {wide} {
        n
    }, %Y: memref<4x?xbf16> {{tk.shape = "_,N"}}) {{
      %N = tk.dim %A[0] : {t}
      {
        "".join(
            f'''%Y{i} = memref.subview %Y[{i}, 0] [1, %N] [1, 1]
        : memref<4x?xbf16> to memref<?xbf16, strided<[1], offset: ?>>
      '''
            for i in range(4)
        ).replace("offset: ?", "offset: 0", 1)
    }
      tk.compute "Y" %Y0[%i], %Y1[%i], %Y2[%i], %Y3[%i] : memref<?xbf16, strided<[1]>>,
          {", ".join(["memref<?xbf16, strided<[1], offset: ?>>"] * 3)} {{
        %a = memref.load %A[%i] : {t}
        %b = memref.load %B[%i] : {t}
        %w = memref.load %W[%i] : {wide}
        %sum = arith.addf %a, %b : bf16
        %product = arith.mulf %a, %b : bf16
        %unfused = arith.subf %product, %a : bf16
        %quotient = arith.divf %a, %b : bf16
        %rounded = arith.truncf %w : f32 to bf16
        tk.yield %sum, %unfused, %quotient, %rounded : bf16, bf16, bf16, bf16
      }}
      return
    }}""")

    def widen(bits):
        return (bits.view(np.uint16).astype(np.uint32) << 16).view(np.float32)

    def rounded(x):
        bits = x.view(np.uint32)
        nearest = (bits + 0x7FFF + (bits >> 16 & 1) & 0xFFFF0000).view(np.float32)
        return np.where(np.isnan(x), x, nearest)

    a = np.tile(np.arange(2**16, dtype=np.uint16), 2)[:-3]
    random = np.random.default_rng(0)
    b = a ^ random.integers(0, np.repeat([2**10, 2**16], 2**16)[:-3]).astype(np.uint16)
    w = (widen(a).view(np.uint32) + random.integers(0x7FFF, 0x8002, len(a), np.uint32)).view("f4")
    save(a=a, b=b, w=w)
    a, b = widen(a), widen(b)
    expected = [rounded(x) for x in (a + b, rounded(a * b) - a, a / b, w)]
    same(widen(call("a.npy b.npy w.npy _", 3)[0]), expected)


transpose("f32", "f4", False, [(2, 64, 192), (1, 132, 36), (3, 67, 131), (2, 1, 5)])
transpose("f16", "f2", False, [(2, 128, 192), (1, 136, 40), (3, 67, 130)])
if IS_SIMULATED:
    transpose("f32", "f4", True, [(3, 50, 18)])
    transpose("f16", "f2", True, [(1, 192, 320)])
    transpose("i8", "i1", True, [(2, 132, 200)])
    transpose("f64", "f8", True, [(2, 33, 48)])
    divide()
    bf16()
