"""TVM: tensor expressions, scheduled by MetaSchedule's tuner and by DLight's rules."""

import math
from functools import partial

import tvm
from tvm import te, topi
from tvm.s_tir import dlight, meta_schedule

from ..suite import EPSILON
from . import tvm_tuner

SUFFIX = ".so"
FINALISTS = 3  # the benchmark picks among them, for each thread count


def contraction(shape, depth, term, name="product"):
    k = te.reduce_axis((0, depth))
    return te.compute(shape, lambda *i: te.sum(term(*i, k), k), name)


def matmul(a, b):
    return contraction((a.shape[0], b.shape[1]), b.shape[0], lambda i, j, k: a[i, k] * b[k, j])


def matmul_ta(a, b):
    return contraction((a.shape[1], b.shape[1]), b.shape[0], lambda i, j, k: a[k, i] * b[k, j])


def matmul_tb(a, b):
    return contraction((a.shape[0], b.shape[0]), b.shape[1], lambda i, j, k: a[i, k] * b[j, k])


def batched_matmul(a, b):
    shape = (*a.shape[:2], b.shape[2])
    return contraction(shape, b.shape[1], lambda h, i, j, k: a[h, i, k] * b[h, k, j])


def bias_gelu(x, bias):
    # TVM's own erf is a scalar call of the C library.
    v = te.compute(x.shape, lambda i, j: x[i, j] + bias[j], "biased")
    erf = topi.fast_erf(te.compute(x.shape, lambda i, j: v[i, j] * math.sqrt(0.5), "scaled"))
    return te.compute(x.shape, lambda i, j: v[i, j] * 0.5 * (1 + erf[i, j]), "gelu")


def conv3x3(x, k):
    padded = topi.nn.pad(x, (1, 1, 0))
    r, s, c = (te.reduce_axis((0, extent)) for extent in k.shape[:3])
    return te.compute(
        (*x.shape[:2], k.shape[3]),
        lambda i, j, f: te.sum(padded[i + r, j + s, c] * k[r, s, c, f], [r, s, c]),
    )


def conv1x1(x, k):
    return contraction(
        (*x.shape[:2], k.shape[1]), k.shape[0], lambda i, j, f, c: x[i, j, c] * k[c, f]
    )


def softmax(x):
    return topi.nn.fast_softmax(x, -1)


def attention(q, k, v):
    heads, length, depth = map(int, q.shape)
    shape = (heads, length, length)
    scores = contraction(shape, depth, lambda h, t, s, d: q[h, t, d] * k[h, s, d], "scores")
    return batched_matmul(softmax(topi.multiply(scores, 1 / math.sqrt(depth))), v)


def blur(x):
    return te.compute(
        (x.shape[0] - 2, x.shape[1] - 2),
        lambda r, c: sum(x[r + i, c + j] for i in range(3) for j in range(3)) * (1 / 9),
    )


DEFINITIONS = {
    "matmul": matmul,
    "matmul_ta": matmul_ta,
    "matmul_tb": matmul_tb,
    "batched_matmul": batched_matmul,
    "matmul_bias_gelu": lambda a, b, bias: bias_gelu(matmul(a, b), bias),
    "conv3x3": conv3x3,
    "conv1x1": conv1x1,
    "attention": attention,
    "add": topi.add,
    "transpose": topi.transpose,
    "row_sums": lambda x: topi.sum(x, 1),
    "column_sums": lambda x: topi.sum(x, 0),
    "gemv": lambda a, x: contraction(a.shape[:1], a.shape[1], lambda r, c: a[r, c] * x[c]),
    "blur": blur,
    "softmax": softmax,
    "layer_norm": lambda x, scale, shift: topi.nn.layer_norm(x, scale, shift, [1], EPSILON),
    "bias_gelu": bias_gelu,
    "rms_norm": lambda x, scale: topi.nn.rms_norm(x, scale, [1], EPSILON),
}
RULES = {
    "gemv": dlight.cpu.GEMV,
    **dict.fromkeys(["softmax", "layer_norm", "rms_norm"], dlight.cpu.Reduction),
}


def define(case):
    inputs = [te.placeholder(shape, "float32", f"x{i}") for i, shape in enumerate(case.shapes[:-1])]
    return tvm.IRModule({"main": te.create_prim_func([*inputs, DEFINITIONS[case.kernel](*inputs)])})


def host(cores):
    processor = tvm.target.codegen.llvm_get_system_cpu()
    return tvm.target.Target({"kind": "llvm", "mcpu": processor, "num-cores": cores})


def tune(case, folder, cores, threads, trials):
    tvm_tuner.tune(define(case), case, host(cores), folder, threads, trials)


def by_record(case, cores, record, path):
    schedule = tvm.s_tir.Schedule(define(case))
    record.trace.apply_to_schedule(schedule, remove_postproc=False)
    tvm_tuner.build(schedule.mod, host(cores)).export_library(str(path))


def by_rule(case, cores, path):
    with host(cores) as target:
        module = dlight.ApplyDefaultSchedule(RULES[case.kernel]())(define(case))
    tvm_tuner.build(module, target).export_library(str(path))


def recipes(case, folder, cores):
    database = meta_schedule.database.JSONDatabase(work_dir=str(folder))
    timed = [r for r in database.get_all_tuning_records() if float(r.run_secs[0]) < 1e9]
    timed.sort(key=lambda record: float(record.run_secs[0]))
    found = {
        f"MetaSchedule {rank}": partial(by_record, case, cores, record)
        for rank, record in enumerate(timed[:FINALISTS], 1)
    }
    if case.kernel in RULES:
        found["DLight"] = partial(by_rule, case, cores)
    return found
