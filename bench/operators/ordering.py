"""Scans, sorts, top-k and scatters. The last extent of a sort is the one that is sorted."""

import functools

import tkernel
import torch

from .work import Case, Work, extent, peer, tk_way, uniform


def rows_of(options, rows, length, dtype="f32"):
    return tkernel.placeholder(
        "X", (extent(options, "R", rows), extent(options, "N", length)), dtype
    )


def cumsum(axis, options, rows, length):
    """Whole numbers keep every sum exact, in any order."""
    X, x = rows_of(options, rows, length), torch.randint(-8, 9, (rows, length)).float()
    Y = tkernel.compute("Y", X.shape, lambda *i: tkernel.cumsum(X[i], axis=i[axis]))
    kernel = tkernel.kernel("cumsum", [X, Y])
    own = tk_way(kernel, [x], [torch.empty_like(x)], tolerance=0)
    theirs = peer("cumsum", torch.cumsum, x, axis, out=torch.empty_like(x), tolerance=0)
    return Work(str(kernel), own, [x.double().cumsum(axis)], [theirs])


def distinct(rows, length, dtype):
    """In no order. PyTorch's top-k may take any of equal values, so a row has none."""
    order = torch.rand(rows, length).argsort(1)
    if not dtype.is_floating_point:
        return (order * (2**31 // length)).to(dtype)
    steps = torch.rand(length, dtype=torch.float64).add_(1).cumsum(0)
    return ((steps - steps.mean()) * (8 / length)).to(dtype)[order]


def with_outputs(name, function, *arguments, outputs, **more):
    out = [torch.empty_like(each) for each in outputs]
    return peer(name, function, *arguments, out=out, tolerance=0, fetch=list, **more)


def sort(name, dtype, options, rows, length):
    """Gives the values and their positions, as torch.sort does."""
    X, x = rows_of(options, rows, length, name), distinct(rows, length, dtype)
    kernel = tkernel.kernel("sort", [X, *tkernel.topk("Y", X, X.shape[1], largest=False)])
    expected = x.sort(stable=True)
    own = tk_way(kernel, [x], [torch.empty_like(each) for each in expected], tolerance=0)
    peers = [
        with_outputs(title, torch.sort, x, outputs=expected, stable=stable)
        for title, stable in (("sort", False), ("stable sort", True))
    ]
    return Work(str(kernel), own, list(expected), peers)


def top_k(options, rows, length, k):
    X, x = rows_of(options, rows, length), distinct(rows, length, torch.float32)
    kernel = tkernel.kernel("top_k", [X, *tkernel.topk("Y", X, extent(options, "K", k))])
    expected = [each[:, :k].contiguous() for each in x.sort(descending=True)]
    own = tk_way(kernel, [x], [torch.empty_like(each) for each in expected], tolerance=0)
    return Work(
        str(kernel), own, expected, [with_outputs("topk", torch.topk, x, k, outputs=expected)]
    )


def scatter(kind, options, updates, rows, *row):
    """Each side clears its result first, so that every call gives the same."""
    X = tkernel.placeholder("X", (extent(options, "N", updates), *row))
    At = tkernel.placeholder("At", X.shape[:1], "i64")
    zeros = tkernel.compute(
        "Y", (extent(options, "M", rows), *row), lambda *_: tkernel.const(0, "f32")
    )
    Y = tkernel.scatter("done", zeros, X.shape, lambda i, *j: ((At[i], *j), X[i, *j]), kind)
    kernel = tkernel.kernel("scatter", [X, At, Y])
    x, at, y = uniform(updates, *row), torch.randint(rows, (updates,)), torch.empty(rows, *row)
    each, word = at.view(-1, *[1] * len(row)).expand_as(x), {"add": "sum", "max": "amax"}[kind]
    peers = [peer("scatter_reduce_", lambda: y.zero_().scatter_reduce_(0, each, x, word))]
    if kind == "add":
        peers.append(peer("index_add_", lambda: y.zero_().index_add_(0, at, x)))
    expected = torch.zeros(y.shape).double().scatter_reduce_(0, each, x.double(), word)
    return Work(str(kernel), tk_way(kernel, [x, at], [torch.empty_like(y)]), [expected], peers)


def cases_of(family, prepare, small, shapes):
    return [Case(family, shape, small, 1.0, prepare) for shape in shapes]


ROWS = [(16384, 16), (2048, 128), (64, 4096), (1, 50257), (4, 128256), (1, 1000000)]
TOP_KS = [(4096, 8, 2), (4096, 64, 8), (2048, 256, 1), (64, 4096, 32), (64, 4096, 500)]
TOP_KS += [(1, 50257, 1), (1, 50257, 50), (16, 128256, 50), (1, 128256, 256), (1, 1000000, 100)]
# Updates, the result's rows, and the length of a row.
ROW_SCATTERS = [(100000, 10000, 16), (100000, 10000, 64), (4096, 1000, 768)]
SCATTERS = [(1000000, 256), (1000000, 1000000)]
CASES = [
    *cases_of("cumsum", functools.partial(cumsum, 1), (3, 200), ROWS),
    *cases_of("cumsum_columns", functools.partial(cumsum, 0), (200, 3), [(512, 1024), (100000, 8)]),
    *cases_of("sort", functools.partial(sort, "f32", torch.float32), (3, 200), ROWS),
    *cases_of("sort_i64", functools.partial(sort, "i64", torch.int64), (3, 200), ROWS[2::3]),
    *cases_of("top_k", top_k, (3, 200, 5), TOP_KS),
    *cases_of(
        "scatter_add", functools.partial(scatter, "add"), (90, 7, 5), ROW_SCATTERS + SCATTERS
    ),
    *cases_of(
        "scatter_max", functools.partial(scatter, "max"), (90, 7), [ROW_SCATTERS[1], SCATTERS[0]]
    ),
]
