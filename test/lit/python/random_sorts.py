# RUN: env TK_NUM_THREADS=5 %venv %s 0 14 cpu
"""Drawn sorts and scatters, against NumPy.

usage: random_sorts.py FIRST_SEED COUNT DEVICE
"""

import sys

import numpy as np
import tkernel
from numpy.testing import assert_array_equal

FIRST, COUNT, DEVICE = int(sys.argv[1]), int(sys.argv[2]), tkernel.Device(sys.argv[3])
LONGEST = 70000 if sys.argv[3] == "cpu" else 7000
TYPES = ["f2", "f4", "f4", "f8", "i1", "u1", "i2", "i4", "u4", "i8", "u8", "?"]


def length(random, most):
    return int(np.exp(random.uniform(0, np.log(most + 2)))) - 1


def pick(random, choices):
    return choices[random.integers(len(choices))]


def call(module, *arrays):
    tensors = [tkernel.tensor(each, DEVICE) for each in arrays]
    module(*tensors)
    return [each.numpy() for each in tensors]


def keys(random, shape, dtype, axis):
    """Any bits, few values, in order, or with a period that the groups of a top-k share."""
    count, way = int(np.prod(shape)), random.integers(4)
    x = random.integers(0, 256, count * dtype.itemsize, "u1").view(dtype).reshape(shape)
    if way == 1 or dtype.kind == "b":
        return random.integers(0, 3, shape).astype(dtype)
    if way == 2:
        return np.flip(np.sort(x, axis), axis if random.integers(2) else ()).copy()
    if way == 3:
        np.moveaxis(x, axis, 0)[::2] = 0
    return x


def ranks(x):
    """Numbers that order as the keys do, with NaN last."""
    return np.unique(x, return_inverse=True)[1].reshape(x.shape)


def check_sort(random):
    dtype, rank = np.dtype(pick(random, TYPES)), int(random.integers(1, 4))
    axis, is_descending = int(random.integers(rank)), bool(random.integers(2))
    way = pick(random, ["sort", "topk", "topk", "before"])

    def draw():
        shape = [length(random, 5) + (random.random() < 0.9) for _ in range(rank)]
        shape[axis] = length(random, LONGEST if way != "before" else LONGEST // 10)
        return shape, length(random, shape[axis]) if way == "topk" else shape[axis]

    sizes = [draw() for _ in range(pick(random, [1, 8]))]
    shape, k = sizes[0] if len(sizes) == 1 else (["A", "B", "C"][:rank], "K")
    X, P = tkernel.placeholder("X", shape, dtype.name), tkernel.placeholder("P", shape, "i16")
    if way == "topk":
        results = tkernel.topk("Y", X, k, axis, largest=is_descending)
    elif way == "sort":
        results = tkernel.sort("Y", (X, P), axis, descending=is_descending)
    else:

        def before(a, b):
            return tkernel.where(a[1] == b[1], a[0] > b[0], a[1] < b[1])

        results = tkernel.sort("Y", (X, P), axis, before=before)
    module = tkernel.compile(tkernel.kernel("f", [X, P, *results]), DEVICE, cache=False)
    for shape, k in sizes:
        print(" ", way, dtype, shape, axis, k, flush=True)
        x, payload = keys(random, shape, dtype, axis), random.integers(-9, 9, shape, "i2")
        if way == "before":
            x = np.nan_to_num(x)
            order = np.lexsort([-ranks(x), payload], axis)
        else:
            order = np.argsort(-ranks(x) if is_descending else ranks(x), axis, kind="stable")
        order = order.take(range(k), axis)
        second = order if way == "topk" else np.take_along_axis(payload, order, axis)
        got = call(
            module, x, payload, np.zeros(order.shape, dtype), np.zeros_like(second, order="C")
        )
        assert_array_equal(got[2], np.take_along_axis(x, order, axis))
        assert_array_equal(got[3], second)


COMBINERS = [
    ("add", np.add),
    ("mul", np.multiply),
    ("max", np.maximum),
    ("min", np.minimum),
    (None, lambda old, new: new),
    (lambda old, new: new - old, lambda old, new: new - old),
]


def check_scatter(random):
    """Along one axis, by indices that have only some of the updates' axes."""
    dtype, rank = np.dtype(pick(random, TYPES[:-1])), int(random.integers(1, 4))
    axis, (combine, in_numpy) = int(random.integers(rank)), pick(random, COMBINERS)
    steering = [d for d in range(rank) if d == axis or random.random() < 0.3]
    is_masked = random.random() < 0.3

    def draw():
        shape = [
            length(random, [1, 200, 40][rank - 1]) + (random.random() < 0.9) for _ in range(rank)
        ]
        shape[axis] = length(random, 300) if rank > 1 else int(random.integers(LONGEST))
        return shape, 1 + length(random, 300)

    sizes = [draw() for _ in range(pick(random, [1, 4]))]
    shape, rows = sizes[0] if len(sizes) == 1 else (["A", "B", "C"][:rank], "M")
    X = tkernel.placeholder("X", shape, dtype.name)
    At = tkernel.placeholder("At", [shape[d] for d in steering], "i32")
    Y = tkernel.placeholder("Y", [*shape[:axis], rows, *shape[axis + 1 :]], dtype.name)

    def body(*i):
        row = At[tuple(i[d] for d in steering)]
        return (*i[:axis], row, *i[axis + 1 :]), X[i], *[row >= 0] * is_masked

    result = tkernel.scatter("Z", Y, X.shape, body, combine)
    module = tkernel.compile(tkernel.kernel("f", [X, At, result]), DEVICE, cache=False)
    for shape, rows in sizes:
        print("  scatter", combine, dtype, shape, axis, rows, steering, is_masked, flush=True)
        x = random.choice([-1, 1], shape).astype(dtype)
        at = random.integers(-2 * is_masked, rows, [shape[d] for d in steering], "i4")
        y = random.integers(-3, 3, [*shape[:axis], rows, *shape[axis + 1 :]]).astype(dtype)
        got = call(module, x, at, y)[2]
        at = np.broadcast_to(np.expand_dims(at, tuple({*range(rank)} - {*steering})), shape)
        places = np.indices(shape)
        places[axis] = at
        places, updates = np.ravel_multi_index(places[:, at >= 0], y.shape), x[at >= 0]
        if isinstance(in_numpy, np.ufunc):
            in_numpy.at(y.reshape(-1), places, updates)
        else:
            elements = y.astype("i8").ravel().tolist()
            for place, update in zip(places.tolist(), updates.astype("i1").tolist(), strict=True):
                elements[place] = in_numpy(elements[place], update)
            y = np.array(elements, "i8").astype(dtype).reshape(y.shape)
        assert_array_equal(got, y)


for seed in range(FIRST, FIRST + COUNT):
    print("seed", seed, flush=True)
    with np.errstate(invalid="ignore"):
        [check_sort, check_scatter][seed % 2](np.random.default_rng(seed))
