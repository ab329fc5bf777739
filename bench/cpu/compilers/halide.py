"""Halide: pipelines with fixed bounds, under each of its autoschedulers for CPUs."""

import math
import pathlib
import subprocess
from functools import partial

import halide as hl

from ..suite import EPSILON

SUFFIX = ".so"
AUTOSCHEDULERS = ("Mullapudi2016", "Adams2019", "Li2018")
TARGET = "host-no_asserts-no_bounds_query"
ALIGNMENT = 64
for name in AUTOSCHEDULERS:
    library = f"lib*/libautoschedule_{name.lower()}.so"
    hl.load_plugin(str(next(pathlib.Path(hl.install_dir()).glob(library))))

# Halide puts the innermost dimension first.
x, y, z = hl.Var("x"), hl.Var("y"), hl.Var("z")


def func(variables, value):
    f = hl.Func()
    f[variables] = value
    return f


def total(variables, extents, term):
    r = hl.RDom([(0, extent) for extent in extents])
    f = func(variables, hl.f32(0))
    f[variables] += term(*(r[i] for i in range(len(extents))))
    return f


def matmul(a, b, m, n, k):
    return total([x, y], [k], lambda r: a[r, y] * b[x, r])


def bias_gelu(values, bias, *_):
    v = values[x, y] + bias[x]
    return func([x, y], v * 0.5 * (1 + hl.erf(v * hl.f32(math.sqrt(0.5)))))


def conv3x3(image, k, h, w, c, f):
    padded = hl.BoundaryConditions.constant_exterior(image, hl.f32(0), [(0, c), (0, w), (0, h)])
    return total(
        [x, y, z], [c, 3, 3], lambda i, s, r: padded[i, y + s - 1, z + r - 1] * k[x, i, s, r]
    )


def softmax(values, rows, columns):
    r = hl.RDom([(0, columns)])
    top = func(rows, hl.Float(32).min())
    top[rows] = hl.max(top[rows], values[[r.x, *rows]])
    e = func([x, *rows], hl.exp(values[[x, *rows]] - top[rows]))
    sums = total(rows, [columns], lambda i: e[[i, *rows]])
    return func([x, *rows], e[[x, *rows]] * (1 / sums[rows]))


def attention(q, k, v, heads, length, depth):
    scores = total([x, y, z], [depth], lambda d: q[d, y, z] * k[d, x, z])
    scaled = func([x, y, z], scores[x, y, z] * hl.f32(1 / math.sqrt(depth)))
    weights = softmax(scaled, [y, z], length)
    return total([x, y, z], [length], lambda s: weights[s, y, z] * v[x, s, z])


def blur(image, *_):
    across = func([x, y], image[x, y] + image[x + 1, y] + image[x + 2, y])
    return func([x, y], (across[x, y] + across[x, y + 1] + across[x, y + 2]) * hl.f32(1 / 9))


def rms_norm(values, scale, rows, columns):
    squares = total([y], [columns], lambda c: values[c, y] * values[c, y])
    inverse = func([y], 1 / hl.sqrt(squares[y] / columns + hl.f32(EPSILON)))
    return func([x, y], values[x, y] * inverse[y] * scale[x])


def layer_norm(values, scale, shift, rows, columns):
    sums = total([y], [columns], lambda c: values[c, y])
    centered = func([x, y], values[x, y] - sums[y] / columns)
    return func([x, y], rms_norm(centered, scale, rows, columns)[x, y] + shift[x])


# Each takes the inputs, then the sizes.
DEFINITIONS = {
    "matmul": matmul,
    "matmul_ta": lambda a, b, m, n, k: total([x, y], [k], lambda r: a[y, r] * b[x, r]),
    "matmul_tb": lambda a, b, m, n, k: total([x, y], [k], lambda r: a[r, y] * b[r, x]),
    "batched_matmul": lambda a, b, h, m, n, k: total(
        [x, y, z], [k], lambda r: a[r, y, z] * b[x, r, z]
    ),
    "matmul_bias_gelu": lambda a, b, bias, *sizes: bias_gelu(matmul(a, b, *sizes), bias),
    "conv3x3": conv3x3,
    "conv1x1": lambda a, k, h, w, c, f: total([x, y, z], [c], lambda r: a[r, y, z] * k[x, r]),
    "attention": attention,
    "add": lambda a, b, n: func([x], a[x] + b[x]),
    "transpose": lambda a, rows, columns: func([x, y], a[y, x]),
    "row_sums": lambda a, rows, columns: total([y], [columns], lambda c: a[c, y]),
    "column_sums": lambda a, rows, columns: total([x], [rows], lambda r: a[x, r]),
    "gemv": lambda a, v, rows, columns: total([y], [columns], lambda c: a[c, y] * v[c]),
    "blur": blur,
    "softmax": lambda a, rows, columns: softmax(a, [y], columns),
    "layer_norm": layer_norm,
    "bias_gelu": bias_gelu,
    "rms_norm": rms_norm,
}


def fix_layout(buffer, shape):
    buffer.set_host_alignment(ALIGNMENT)
    stride = 1
    for d, extent in enumerate(reversed(shape)):
        buffer.dim(d).set_bounds(0, extent).set_stride(stride).set_estimate(0, extent)
        stride *= extent


def link(object_file, path):
    subprocess.check_call(["cc", "-shared", object_file, "-o", path])
    object_file.unlink()


def scheduled(case, name, settings, target):
    """The pipeline and its inputs."""
    *shapes, output_shape = case.shapes
    inputs = [hl.ImageParam(hl.Float(32), len(shape), f"in{i}") for i, shape in enumerate(shapes)]
    for image, shape in zip(inputs, shapes, strict=True):
        fix_layout(image, shape)
    output = DEFINITIONS[case.kernel](*inputs, *case.sizes)
    # A reduction can be tiled in registers only if it is not itself the output.
    if output.has_update_definition():
        output = func(output.args(), output[output.args()])
    output.set_estimates([(0, extent) for extent in reversed(output_shape)])
    fix_layout(output.output_buffer(), output_shape)

    pipeline = hl.Pipeline(output)
    pipeline.apply_autoscheduler(target, hl.AutoschedulerParams(name, settings))
    return pipeline, inputs


def by_autoscheduler(case, name, settings, path):
    target = hl.Target(f"{TARGET}-no_runtime")
    pipeline, inputs = scheduled(case, name, settings, target)
    pipeline.compile_to_object(str(path.with_suffix(".o")), inputs, "kernel", target)
    link(path.with_suffix(".o"), path)


def recipes(case, folder, cores):
    # One runtime for all the modules, so that they share a thread pool.
    runtime = folder.parent / "runtime.so"
    if not runtime.exists():
        hl.compile_standalone_runtime(str(runtime.with_suffix(".o")), hl.get_host_target())
        link(runtime.with_suffix(".o"), runtime)
    settings = {"parallelism": str(cores)}
    found = {name: partial(by_autoscheduler, case, name, settings) for name in AUTOSCHEDULERS}
    if case.kernel == "conv3x3":  # where the usual beam search takes over 10 GB
        greedy = {**settings, "beam_size": "1"}
        found["Adams2019"] = partial(by_autoscheduler, case, "Adams2019", greedy)
    return found
