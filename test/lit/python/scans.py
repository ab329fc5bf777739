# RUN: %venv %s %t
"""Scans, folds and dependent extents in the expressions, against NumPy."""

import numpy as np
import tkernel
from harness import same
from tkernel import compute, kernel, placeholder, reduce_axis

random = np.random.default_rng(0)
X, Ends = placeholder("X", ("R", "C")), placeholder("Ends", ("R", 2), "i32")
x = random.integers(-2, 3, (4, 45)).astype("f4")
ends = np.int32([[0, 45], [7, 8], [30, 20], [3, 99]])


def results(stages, shape):
    """The stages run in plain loops, which are quick to compile."""
    function = kernel("f", [X, Ends, *stages])
    list(map(function.schedule().loops, function.stages))
    outputs = [tkernel.empty(shape, stage.dtype).numpy() for stage in stages]
    tkernel.compile(function)(x, ends, *outputs)
    return outputs


def check(shape, cases):
    stages = [compute(f"Y{n}", X.shape[: len(shape)], body) for n, (body, _) in enumerate(cases)]
    stages = [stage[-1] if isinstance(stage, tuple) else stage for stage in stages]
    for got, (_, expected) in zip(results(stages, shape), cases, strict=True):
        same(got, np.asarray(expected))


def states(step, h, columns=x.T):
    return np.stack([h := step(h, column) for column in columns], axis=1)


def compose(first, second):
    return first[0] * second[0], first[1] * second[0] + second[1]


def flip(h, value):
    return abs(h) - value


k, turns = reduce_axis("k", "C"), states(lambda h, v: -h + v, np.zeros(4, "f4"))
check(
    x.shape,
    [
        (lambda r, c: tkernel.cumsum(X[r, c], c), x.cumsum(1)),
        (lambda r, c: tkernel.cumsum(X[r, c] > 0, c), (x > 0).cumsum(1)),
        (lambda r, c: tkernel.cumsum(X[r, c], c, dtype="i8"), x.cumsum(1).astype("i1")),
        (lambda r, c: tkernel.cumsum(X[r, c], c, exclusive=True), x.cumsum(1) - x),
        (lambda r, c: tkernel.cumprod(X[r, c], r), x.cumprod(0)),
        (lambda r, c: tkernel.cummax(X[r, c], r), np.maximum.accumulate(x)),
        (
            lambda r, c: tkernel.cummin(X[r, c], r, reverse=True),
            np.minimum.accumulate(x[::-1])[::-1],
        ),
        (lambda r, c: tkernel.scan((tkernel.const(-1, "f32"), X[r, c]), c, compose), turns),
        (lambda r, c: tkernel.fold(X[r, c], c, flip, 5), states(flip, np.full(4, 5, "f4"))),
        (
            lambda r, c: tkernel.fold(X[r, c], c, flip, X[r, 1], reverse=True),
            states(flip, x[:, 1], x.T[::-1])[:, ::-1],
        ),
        (lambda r, c: tkernel.sum(X[r, j := reduce_axis("j", c + 1)], j), x.cumsum(1)),
        (
            lambda r, c: tkernel.sum(X[r, j := reduce_axis("j", c, start=c - 2)], j),
            np.stack([x[:, max(c - 2, 0) : c].sum(1) for c in range(45)], axis=1),
        ),
    ],
)


def between(reduction):
    def body(r):
        j = reduce_axis("j", Ends[r, 1], start=Ends[r, 0])
        return reduction(X[r, j], j)

    return body


def shifted(r):
    j = reduce_axis("j", tkernel.minimum(Ends[r, 1], 45) - Ends[r, 0])
    return tkernel.sum(X[r, Ends[r, 0] + j], j)


parts = [row[low:high] for row, (low, high) in zip(x, ends, strict=True)]
sums = np.float32([part.sum() for part in parts])
with np.errstate(invalid="ignore"):
    means = sums / np.float32([len(part) for part in parts])
check(
    (4,),
    [
        (lambda r: tkernel.fold(X[r, k], k, flip, 5), states(flip, np.full(4, 5, "f4"))[:, -1]),
        (between(tkernel.sum), sums),
        (shifted, sums),
        (between(tkernel.mean), means),
        (
            between(tkernel.argmax),
            [
                low + p.argmax() if p.size else -1
                for p, low in zip(parts, ends[:, 0].tolist(), strict=True)
            ],
        ),
        (
            lambda r: tkernel.sum(j := reduce_axis("j", Ends[r, 1], within=10), j, "i64"),
            [45, 28, 45, 45],
        ),
    ],
)
