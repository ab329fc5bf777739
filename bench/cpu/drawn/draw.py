"""Draws cases. A case follows from its seed and its number alone, so it can be run again."""

import dataclasses
import itertools
import math
import random

from . import cases


@dataclasses.dataclass(frozen=True)
class Limits:
    least_work: float  # multiply-adds, or else elements
    most_multiply_adds: float
    most_bytes: float


# Below this, a case would measure the cost of a call from Python.
USUAL = Limits(2e4, 5e8, 64e6)
TINY = Limits(200, 1e5, 1e5)

# The greatest extent, by the rank of the tensor.
MOST_EXTENT = {1: 1 << 23, 2: 8192, 3: 1024, 4: 256, 5: 96}
AXES = "abcde"
UNARY, BINARY = ("relu", "abs", "exp", "tanh", "sigmoid"), ("add", "sub", "mul", "max")


def extents(rng, **most):
    """Log-uniform, from 1 to the most."""
    return {axis: int(math.exp(rng.uniform(0, math.log(top + 1)))) for axis, top in most.items()}


def tensor_extents(rng, axes):
    return extents(rng, **dict.fromkeys(axes, MOST_EXTENT[len(axes)]))


def shuffled(rng, axes):
    return "".join(rng.sample(axes, len(axes)))


def subset(rng, axes, count):
    return "".join(sorted(rng.sample(axes, count)))


def matmul(rng):
    form = f"{shuffled(rng, 'mk')},{shuffled(rng, 'kn')}->mn"
    return cases.Contraction(form=form, sizes=extents(rng, m=4096, n=4096, k=4096))


def batched(rng):
    form = f"b{shuffled(rng, 'mk')},b{shuffled(rng, 'kn')}->bmn"
    return cases.Contraction(form=form, sizes=extents(rng, b=1024, m=512, n=512, k=512))


def einsum(rng):
    batch, rows = "ab"[: rng.choice((0, 0, 1, 1, 2))], "mij"[: rng.randint(1, 3)]
    columns, reduced = "nuv"[: rng.randint(0, 3)], "klt"[: rng.randint(1, 3)]
    tensors = [batch + rows + reduced, batch + reduced + columns, batch + rows + columns]
    rank = max(map(len, tensors))
    if not 3 <= rank <= 5:
        return None
    form = "{},{}->{}".format(*(shuffled(rng, axes) for axes in tensors))
    most = dict.fromkeys(batch + rows + columns + reduced, MOST_EXTENT[rank])
    return cases.Contraction(form=form, sizes=extents(rng, **most))


def geometry(rng, windows):
    window = rng.choice(windows)
    return {
        "layout": rng.choice(("nchw", "nhwc")),
        "window": window,
        "stride": rng.choice((1, 2)),
        "padding": rng.choice((0, (window - 1) // 2)),
    }


def image_extents(rng):
    return extents(rng, n=32, c=512, h=224, w=224)


def convolution(rng):
    sizes = image_extents(rng) | extents(rng, f=512)
    return cases.Convolution(sizes=sizes, **geometry(rng, (1, 1, 3, 3, 3, 5, 7)))


def depthwise(rng):
    return cases.Convolution(sizes=image_extents(rng), **geometry(rng, (3, 3, 5, 7)))


def pooling(rng):
    operation, sizes = rng.choice(("max", "mean")), image_extents(rng)
    return cases.Pooling(operation=operation, sizes=sizes, **geometry(rng, (2, 2, 3, 3, 3, 5)))


def reduction(rng):
    axes = AXES[: rng.choice((1, 2, 2, 2, 3, 3, 3, 4, 4, 5))]
    return cases.Reduction(
        operation=rng.choice(("sum", "sum", "max", "mean")),
        form=f"{axes}->{subset(rng, axes, rng.randrange(len(axes)))}",
        sizes=tensor_extents(rng, axes),
    )


def normalization(rng):
    operation = rng.choice(("softmax", "softmax", "layer_norm", "rms_norm"))
    axes = AXES[: rng.randint(2, 4)]
    along = rng.choice(axes) if operation == "softmax" else axes[-1]
    return cases.Normalization(operation=operation, along=along, sizes=tensor_extents(rng, axes))


def permutation(rng):
    axes = AXES[: rng.randint(2, 5)]
    order = rng.choice(list(itertools.permutations(axes))[1:])
    return cases.Permutation(form=f"{axes}->{''.join(order)}", sizes=tensor_extents(rng, axes))


def elementwise(rng):
    axes = AXES[: rng.randint(1, 4)]
    # No unary operation comes twice, so that nothing overflows.
    steps = [(op, None) for op in rng.sample(UNARY, rng.randint(0, 2))]
    for _ in range(rng.randint(1, 3)):
        steps.append((rng.choice(BINARY), subset(rng, axes, rng.randint(1, len(axes)))))
    rng.shuffle(steps)
    return cases.Elementwise(steps=tuple(steps), sizes=tensor_extents(rng, axes))


# How many of a hundred cases are of each kind.
SHARES = {
    matmul: 14,
    batched: 6,
    einsum: 12,
    convolution: 14,
    depthwise: 4,
    pooling: 9,
    reduction: 12,
    normalization: 10,
    permutation: 10,
    elementwise: 9,
}
KINDS = [kind.__name__ for kind in SHARES]
PRODUCTS = ("matmul", "batched", "einsum", "convolution", "depthwise")


def fits(case, limits):
    return (
        min(case.extents.values()) >= 1
        and max(case.multiply_adds, case.elements) >= limits.least_work
        and case.multiply_adds <= limits.most_multiply_adds
        and case.bytes <= limits.most_bytes
    )


def one(seed, number, limits=USUAL):
    rng = random.Random(f"{seed}/{number}")
    [kind] = rng.choices(list(SHARES), SHARES.values())
    element, is_dynamic = rng.choice(("f32", "f32", "f64")), rng.choice((False, True))
    while True:
        if (case := kind(rng)) and case.kind == kind.__name__:
            case = dataclasses.replace(case, element=element, is_dynamic=is_dynamic, number=number)
            if fits(case, limits):
                return case


def several(seed, count, kinds=KINDS, limits=USUAL):
    """The seed's first cases of those kinds."""
    every = (one(seed, number, limits) for number in itertools.count())
    return list(itertools.islice((case for case in every if case.kind in kinds), count))
