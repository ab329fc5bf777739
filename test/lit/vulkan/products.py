"""Products of f16 are right, and run on cooperative matrices just where the device has them.

Usage: products.py EXAMPLES SHAPE [CHECK...]. SHAPE is the one to expect, such as 8x8x8, or "none".
Inputs/loader.c shows what the driver was given.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import tk
from numpy.testing import assert_allclose, assert_array_equal

EXAMPLES, SHAPE = Path(sys.argv[1]), sys.argv[2]


def tool(name, *words):
    path = Path(os.environ.get("SPIRV_TOOLS", "")) / name
    return subprocess.run([path, *words], check=True, stdout=subprocess.PIPE, text=True).stdout


def check_shader():
    """Validates the new ones, and returns the text of the one that offers a product."""
    texts = []
    for path in Path().glob("*.spv"):
        tool("spirv-val", "--target-env", "vulkan1.1", path)
        texts.append(tool("spirv-dis", path))
        path.unlink()
    (text,) = (text for text in texts if "tk_matrices_multiply" in text)
    types = re.findall(r"OpTypeCooperativeMatrixKHR %(\w+) \S+ %uint_(\d+) %uint_(\d+)", text)
    if SHAPE == "none":
        assert "Cooperative" not in text and "Logical GLSL450" in text
    else:
        m, n, k = SHAPE.split("x")
        assert types == [("half", m, k), ("half", k, n), ("float", m, n)], types
        assert "OpCooperativeMatrixMulAddKHR" in text
    return text


def product(sizes, layout, result="f32", epilogue=False):
    """`layout` has a T for each operand that is transposed. A size of None is dynamic."""
    m, n, k = ("?" if size is None else size for size in sizes)
    a = (f"{k}x{m}", "K,M", "%k, %i") if layout[0] == "T" else (f"{m}x{k}", "M,K", "%i, %k")
    b = (f"{n}x{k}", "N,K", "%j, %k") if layout[1] == "T" else (f"{k}x{n}", "K,N", "%k, %j")
    left, right, sums = f"memref<{a[0]}xf16>", f"memref<{b[0]}xf16>", f"memref<{m}x{n}xf32>"
    out = f"memref<{m}x{n}x{result}>"
    extents = ", ".join(name for name, size in (("%M", m), ("%N", n)) if size == "?")
    after = f"""
      tk.compute "Y" %Y[%i, %j] : {out} {{
        %sum = memref.load %S[%i, %j] : {sums}
        %bias = memref.load %Bias[%j] : memref<{n}xf32>
        %biased = arith.addf %sum, %bias : f32
        %zero = arith.constant 0.0 : f32
        %wide = arith.maximumf %biased, %zero : f32
        %y = arith.truncf %wide : f32 to f16
        tk.yield %y : f16
      }}"""
    return f"""
    func.func @f(%A: {left} {{tk.shape = "{a[1]}"}}, %B: {right} {{tk.shape = "{b[1]}"}},
                 %Bias: memref<{n}xf32> {{tk.shape = "N"}}, %Y: {out} {{tk.shape = "M,N"}}) {{
      %M = tk.dim %Y[0] : {out}
      %N = tk.dim %Y[1] : {out}
      %K = tk.dim %A[{int(layout[0] == "N")}] : {left}
      %S = tk.alloc({extents}) : {sums}
      tk.compute "S" {"%S" if epilogue else "%Y"}[%i, %j] reduce add(%k in %K) : {sums} {{
        %a = memref.load %A[{a[2]}] : {left}
        %b = memref.load %B[{b[2]}] : {right}
        %x = arith.extf %a : f16 to f32
        %y = arith.extf %b : f16 to f32
        %p = arith.mulf %x, %y : f32
        tk.yield %p : f32
      }}{after if epilogue else ""}
      return
    }}"""


def call(module, is_aligned, *arrays):
    tk.GUARD_ELEMENTS = 79 if is_aligned else 80  # a tensor starts one element further on
    module(*arrays)


def check_product(sizes, layout, calls, epilogue=False):
    module = tk.Module(product(sizes, layout, "f16" if epilogue else "f32", epilogue), "vulkan")
    for m, n, k, is_aligned in calls:
        a, b = tk.numbers(m, k, dtype=np.float16), tk.numbers(k, n, dtype=np.float16, low=-7)
        if k:  # the padding of one operand must not meet these, nor may they spread
            a[-1, -1], b[0, -1] = np.inf, np.nan
        bias, y = tk.numbers(n), tk.poison(m, n, dtype=np.float16 if epilogue else np.float32)
        given = [x.T.copy() if way == "T" else x for x, way in zip((a, b), layout, strict=True)]
        call(module, is_aligned, *given, bias, y)
        with np.errstate(invalid="ignore"):
            sums = a.astype(np.float64) @ b.astype(np.float64)
        assert_array_equal(y, np.maximum(sums + bias, 0).astype(y.dtype) if epilogue else sums)
        text = check_shader()
        assert "OpExtInst %float" in text and not re.search(r"OpF(Mul|Add) %half", text)
        if is_aligned:  # both operands are read by 16 bytes
            assert len(re.findall(r"_octets = OpVariable", text)) >= 2, layout


def check_example():
    """Its schedule has tk.tensorize, swizzles and a pipeline, and caches that are not hoists."""
    module = tk.Module((EXAMPLES / "matmul_f16.mlir").read_text(), "vulkan")
    a, b = tk.numbers(70, 104, dtype=np.float16), tk.numbers(104, 72, dtype=np.float16)
    c = tk.poison(70, 72, dtype=np.float16)
    call(module, True, a, b, c)
    assert_array_equal(c, (a.astype(np.float32) @ b.astype(np.float32)).astype(np.float16))
    check_shader()


def check_convolution():
    text = """
    func.func @f(%X: memref<2x7x9x6xf16>, %W: memref<3x3x6x24xf16>, %Y: memref<2x5x7x24xf16>) {
      tk.compute "Y" %Y[%n, %y, %x, %f] reduce add(%r in 3, %s in 3, %c in 6)
          : memref<2x5x7x24xf16> {
        %row = arith.addi %y, %r : index
        %column = arith.addi %x, %s : index
        %a = memref.load %X[%n, %row, %column, %c] : memref<2x7x9x6xf16>
        %b = memref.load %W[%r, %s, %c, %f] : memref<3x3x6x24xf16>
        %p = arith.mulf %a, %b : f16
        tk.yield %p : f16
      }
      return
    }"""
    random = np.random.default_rng(0)
    x, w = (random.standard_normal(s).astype(np.float16) for s in ((2, 7, 9, 6), (3, 3, 6, 24)))
    y = tk.poison(2, 5, 7, 24, dtype=np.float16)
    call(tk.Module(text, "vulkan"), False, x, w, y)
    windows = np.lib.stride_tricks.sliding_window_view(x.astype(np.float64), (3, 3), (1, 2))
    assert_allclose(y, np.einsum("nyxcrs,rscf->nyxf", windows, w), rtol=1e-3, atol=1e-4)
    check_shader()


CHECKS = {
    "fused": lambda: check_product((136, 72, 40), "NT", [(136, 72, 40, True)], epilogue=True),
    "transposed": lambda: check_product((40, 32, 32), "TN", [(40, 32, 32, True)]),
    "tiny": lambda: check_product((24, 16, 16), "NN", [(24, 16, 16, False)]),
    "odd": lambda: check_product((37, 50, 33), "TT", [(37, 50, 33, False)], epilogue=True),
    "dynamic": lambda: check_product((None,) * 3, "NN", [(72, 80, 104, True), (65, 33, 47, False)]),
    "split": lambda: check_product((32, 32, 4104), "NN", [(32, 32, 4104, True)]),
    "large": lambda: check_product((1032, 1024, 48), "NN", [(1032, 1024, 48, True)]),
    "example": check_example,
    "convolution": check_convolution,
}
for name in sys.argv[3:] or CHECKS:
    CHECKS[name]()
