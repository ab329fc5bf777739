# RUN: %venv %s %t
"""Every conversion of the 8-bit and 4-bit floats, and all arithmetic on i4, against ml_dtypes."""

import ml_dtypes
import numpy as np
import tkernel
from harness import result, run, same, save, write
from tkernel import compute, kernel, placeholder

np.seterr(all="ignore")
E2M1, E8M0 = ml_dtypes.float4_e2m1fn, ml_dtypes.float8_e8m0fnu
FLOATS = [ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2, E2M1, E8M0]
TARGETS = ["cpu", "cpu:x86-64", "vulkan", "opencl"]


def every(dtype):
    return np.arange(16 if dtype is E2M1 else 256, dtype="u1").view(dtype)


def edges():
    """Each value of each type, each midpoint, and the floats on both sides of those."""
    values = [np.unique(every(dtype).astype("f8")) for dtype in FLOATS]
    points = np.concatenate([*values, *((v[1:] + v[:-1]) / 2 for v in values)])
    points = np.concatenate([points, [464, 480, 61440, 65536, 7, 1.5 * 2.0**127, 1e-45]])
    points = np.concatenate([points, -points]).astype("f4")
    return np.concatenate([points, np.nextafter(points, np.inf), np.nextafter(points, -np.inf)])


def nearest(x, dtype):
    """Chooses among all the type's values, and so shares nothing with tk's rounding."""
    x, size = x.astype("f8"), abs(x.astype("f8"))
    grid = every(dtype)[: None if dtype is E8M0 else len(every(dtype)) // 2].astype("f8")
    beyond, grid = grid[~np.isfinite(grid)][:1], grid[np.isfinite(grid)]
    if len(beyond):  # an overflow rounds to what would come next
        grid = np.append(grid, 2 * grid[-1] - (0 if dtype is E8M0 else grid[-2]))
    high = np.clip(np.searchsorted(grid, size), 1, len(grid) - 1)
    middle = (grid[high - 1] + grid[high]) / 2
    place = high - ((size < middle) | ((size == middle) & (high % 2 == 1) & (dtype is not E8M0)))
    chosen = np.concatenate([grid[: len(grid) - len(beyond)], beyond])[place]
    chosen = np.where(np.isnan(x), 6 if dtype is E2M1 else np.nan, chosen)
    return chosen if dtype is E8M0 else np.copysign(chosen, x)


def alike(got, expected, what, flushes):
    got, expected = got.astype("f8"), expected.astype("f8")
    wrong = (got != expected) | (np.signbit(got) != np.signbit(expected))
    wrong &= ~(np.isnan(got) & np.isnan(expected)) & ~(flushes & (abs(expected) < 2.0**-125))
    assert not wrong.any(), (what, np.flatnonzero(wrong)[:5], got[wrong][:5], expected[wrong][:5])


singles = edges()
for dtype in FLOATS[:3]:  # the oracles agree
    numbers = singles[~np.isnan(singles)]
    alike(numbers.astype(dtype), nearest(numbers, dtype), dtype, False)
count = len(singles)
doubles = np.resize(np.outer(singles[: count // 3].astype("f8"), [1, 1 + 1e-12, 1 - 1e-12]), count)
integers = np.resize(np.arange(-600, 600) * 2 ** (np.arange(1200) % 9), count).astype("i4")
sources = [singles, doubles, integers, singles.astype("f2")]


def conversions(dtype):
    """A kernel, its inputs, and the values of its outputs."""
    x = np.resize(every(dtype), count)
    inputs = [*sources, x, np.random.default_rng(0).permutation(x)]
    *wide, X, Y = (placeholder(f"X{n}", count, each.dtype) for n, each in enumerate(inputs))
    a, b = (each.astype("f8") for each in inputs[-2:])

    def body(i):
        choice = tkernel.where(X[i] < Y[i], -X[i], 2)
        narrowed = (each[i].astype(dtype) for each in wide)
        return *narrowed, X[i] * Y[i], choice, X[i].astype("f32"), X[i].astype("f16")

    rounded = [nearest(each, dtype) for each in (*sources, a * b, np.where(a < b, -a, 2))]
    function = kernel(X.dtype, [*wide, X, Y, *compute("R", count, body)])
    return function, inputs, [*rounded, a, a.astype("f2")]


cases = list(map(conversions, FLOATS))
for target in TARGETS:
    module, device = tkernel.compile([case[0] for case in cases], target), target.partition(":")[0]
    for function, inputs, values in cases:
        outputs = [tkernel.empty(count, stage.dtype, device) for stage in function.parameters[6:]]
        module[function.name](*(tkernel.tensor(x, device) for x in inputs), *outputs)
        for n, (got, expected) in enumerate(zip(outputs, values, strict=True)):
            alike(got.numpy(), expected, (target, function.name, n), device != "cpu")

simulated = [
    *zip(cases, ["cuda", "rocm"] * 2, strict=True),
    *((c, "cuda:sm_90") for c in cases[:2]),
]
for (function, inputs, values), target in simulated:
    write("convert.mlir", str(function))
    save(**{f"x{n}": x for n, x in enumerate(inputs)})
    files = [f"x{n}.npy" for n in range(len(inputs))] + ["_"] * len(values)
    saves = [f"--save R_{n}=r{n}.npy" for n in range(len(values))]
    run(f"tk-run convert.mlir --device sim --target {target} {' '.join(files + saves)}")
    for n, expected in enumerate(values):
        got = np.load(f"r{n}.npy")
        got = got.view(inputs[-1].dtype) if got.dtype == np.uint8 else got
        alike(got, expected, (target, function.name, n), False)


def extremes(dtype):
    """What stands for a masked element, or fills a scatter's copies, must exist in the type."""
    X, L = placeholder("X", (3, 20), dtype), placeholder("L", (3,), "i32")
    Y = placeholder("Y", (3,), dtype)

    def body(r):
        k = tkernel.reduce_axis("k", L[r])
        return tkernel.max(X[r, k], k), tkernel.min(X[r, k], k)

    least = tkernel.scatter("S", Y, (40000,), lambda i: (L[i % 2], X[0, i % 20]), "min")
    function = kernel("f", [X, L, *compute("R", 3, body), least])
    x, y = np.tile([2, 1, 4, 2], (3, 5)).astype(dtype), np.full(3, 4).astype(dtype)
    high, low, values = y.copy(), y.copy(), every(dtype).astype("f8")
    tkernel.compile(function)(x, np.int32([0, 2, 19]), high, low, y)
    assert high.astype("f8").tolist() == [np.nanmin(values), 2, 4], (dtype, high)
    assert low.astype("f8").tolist() == [np.nanmax(values), 1, 1], (dtype, low)
    assert y.astype("f8").tolist() == [2, 4, 1], (dtype, y)


for dtype in FLOATS:
    extremes(dtype)

# Each op on every pair of i4, against the same on Python's integers.
u, v = np.divmod(np.arange(256), 16)
s, t = (u ^ 8) - 8, (v ^ 8) - 8
lengths = np.array([int(n).bit_length() for n in range(16)])
OPS = {
    "arith.addi %a, %b": u + v,
    "arith.muli %a, %b": u * v,
    "arith.divsi %a, %odd": np.trunc(s / (t | 1)),
    "arith.floordivsi %a, %odd": s // (t | 1),
    "arith.remsi %a, %odd": np.fmod(s, t | 1),
    "arith.divui %a, %odd": u // (v | 1),
    "arith.shli %a, %few": u << (v & 3),
    "arith.shrsi %a, %few": s >> (v & 3),
    "arith.shrui %sum, %few": (u + v & 15) >> (v & 3),
    "arith.maxsi %sum, %b": np.maximum((u + v & 15 ^ 8) - 8, t),
    "arith.minui %a, %b": np.minimum(u, v),
    "math.absi %a": abs(s),
    "math.ctlz %a": 4 - lengths[u],
    "math.cttz %a": np.where(u, lengths[u & -u] - 1, 4),
    "math.ctpop %sum": np.bitwise_count(u + v & 15),
    "arith.ori %high, %high": s * t >> 4,
    "arith.select %less, %a, %sum": np.where(u < v, u, u + v),
    "arith.select %carry, %a, %b": np.where(u + v > 15, u, v),
    "arith.fptosi %half : f32 to": np.trunc(s / 2),
}
T = "memref<256xi4>"
body = "".join(
    f"%r{n} = {op}{' ' if op.endswith('to') else ' : '}i4\n%w{n} = arith.extui %r{n} : i4 to i8\n"
    f"%c{n} = arith.constant {n} : index\n"
    f"memref.store %w{n}, %Y[%c{n}, %i] : memref<{len(OPS)}x256xi8>\n"
    for n, op in enumerate(OPS)
)
write(
    "ops.mlir",
    f"""func.func @ops(%A: {T}, %B: {T}, %Y: memref<{len(OPS)}x256xi8>) {{
      %one = arith.constant 1 : i4
      %three = arith.constant 3 : i4
      %two = arith.constant 2.0 : f32
      tk.for %o in 32 parallel {{ tk.for %l in 8 vectorize {{
        %eight = arith.constant 8 : index
        %first = arith.muli %o, %eight : index
        %i = arith.addi %first, %l : index
        %a = memref.load %A[%i] : {T}
        %b = memref.load %B[%i] : {T}
        %odd = arith.ori %b, %one : i4
        %few = arith.andi %b, %three : i4
        %sum, %carry = arith.addui_extended %a, %b : i4, i1
        %low, %high = arith.mulsi_extended %a, %b : i4
        %less = arith.cmpi ult, %a, %b : i4
        %real = arith.sitofp %a : i4 to f32
        %half = arith.divf %real, %two : f32
        {body}
      }} }}
      return
    }}""",
)
save(a=u.astype("u1"), b=t.astype("i1"))
expected = (np.array(list(OPS.values())).astype(int) & 15).astype("i1")
for device in ["cpu", "vulkan", "opencl", "sim", "sim --target rocm"]:
    same(result(f"tk-run ops.mlir a.npy b.npy _ --device {device}", "Y"), expected)
