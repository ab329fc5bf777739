# RUN: %venv %s %t
"""Each mistake with the front end names its line of Python, whoever finds it."""

import contextlib
import functools
import inspect
import math
from pathlib import Path

import tkernel
from support import raises, ramp
from tkernel import compute, kernel, placeholder, reduce_axis


@contextlib.contextmanager
def blames(words):
    """Expects an error at the line after the `with`."""
    line = inspect.stack()[2].lineno + 1
    with raises(tkernel.CompileError, words) as caught:
        yield caught
    assert str(caught[0]).startswith(f"{__file__}:{line}:"), (line, caught[0])


A, W, k = placeholder("A", "n"), placeholder("W", "n", "u64"), reduce_axis("k", "n")
B = compute("B", A.shape, lambda i: A[i] + 1)


def stage(body):
    return kernel("f", [A, compute("Y", A.shape, body)])


with blames("A has rank 1, but is indexed with 2"):
    stage(lambda i: A[i, i])
with blames("an index must be an integer, but got f64"):
    stage(lambda i: A[i / 2])
with blames("expected an expression or a number, but got slice"):
    stage(lambda i: A[:])
with blames("expected an expression or a number, but got Buffer; index it"):
    stage(lambda i: A[i] + A)
with blames("expected an expression or a number, but got NoneType"):
    compute("Y", 1, lambda i: None)
with blames("for 'if', 'and', 'or', 'not', 'max' and 'min', use tkernel.where"):
    stage(lambda i: max(A[i], 0))
with blames("so Python cannot take it as a number; use tkernel's math functions"):
    stage(lambda i: math.exp(A[i]))
with blames("A has no elements until the kernel runs; use a reduction"):
    stage(lambda i: sum(A))
with blames("a reduction must be the whole of its stage"):
    stage(lambda i: tkernel.sum(A[k], axis=k) / 2)
with blames("a reduction must be the whole of its stage"):
    stage(lambda i: tkernel.exp(tkernel.sum(A[k], axis=k)))
with blames("a reduction must be the whole of its stage"):
    stage(lambda i: tkernel.sum(A[k], axis=k) == 0)
with blames("a reduction must be the whole of its stage"):
    stage(lambda i: 1 if tkernel.any(A[k], axis=k) else 0)
with blames("expected an expression or a number, but got Buffer; index it"):
    stage(lambda i: tkernel.where(A == 0, 1, A[i]))
with blames("a sum or a product cannot be a bool; use tkernel.any or tkernel.all"):
    stage(lambda i: tkernel.sum(A[k], axis=k, dtype=bool))
with blames("'-' does not take a bool; use ~, or convert it with astype"):
    stage(lambda i: -(A[i] > 0))
with blames("an integer cannot be raised to a negative power; convert it with astype"):
    stage(lambda i: i**-1)
with blames("0000 does not fit in f32"):
    stage(lambda i: A[i] + 10**400)
with blames("and of at most 1000 of those"):
    huge = functools.reduce(lambda n, _: n + n, range(5000), A.shape[0])
    kernel("f", [A, compute("Y", huge, lambda i: 0)])
with blames("a reduction's axes come from tkernel.reduce_axis"):
    stage(lambda i: tkernel.sum(A[i], axis=0))
with blames("a reduction names one axis twice"):
    stage(lambda i: tkernel.sum(A[k], axis=[k, k]))
with blames("an extent cannot depend on an index or an element; mask with tkernel.where"):
    stage(lambda i: reduce_axis("j", i + 1))
with blames("the axis k is used outside a reduction over it"):
    stage(lambda i: A[k])
with blames("'&' does not take f32"):
    stage(lambda i: A[i] & A[i])
with blames("'+' does not take two bools; convert one with astype"):
    stage(lambda i: (A[i] > 0) + (A[i] > 1))
with blames("-1 does not fit in u64"):
    stage(lambda i: W[i] + -1)
with blames("no integer holds both u64 and i8; choose a type with astype"):
    stage(lambda i: W[i] + A[i].astype("i8"))
with blames("W is not among the kernel's parameters"):
    stage(lambda i: W[i])
with blames("nothing gives m a value; it must be one of the kernel's parameters"):
    stage(lambda i: A[i] * tkernel.size("m"))
with blames("the body of Y must be a function of 1 index"):
    compute("Y", A.shape, lambda i, j: 0)
with blames("unknown element type 'real'"):
    placeholder("X", 4, "real")
with blames("expressions are scalars; give the lanes a dimension of their own"):
    placeholder("X", 4, "f32x2")
with blames("an extent cannot be negative, but got -4"):
    placeholder("X", -4)
with blames("an extent must be an integer, but got f64"):
    placeholder("X", 4.0)
with blames("a name is letters, digits and underscores, but got 'n+1'"):
    placeholder("X", "n+1")
with blames("expected a name, but got (4,)"):
    placeholder((4,), "f32")
with blames("an extent of a parameter is made of sizes, numbers, +, -, *, // and %"):
    kernel("f", [A, compute("Y", tkernel.minimum(A.shape[0], 4), lambda i: 0)])
with blames("the kernel has B twice"):
    kernel("f", [A, B, compute("B", 1, lambda i: 0)])
with blames("f computes nothing; list its results among its parameters"):
    kernel("f", [A])
with blames("a parameter comes from placeholder, compute, scalar or size, but got int"):
    kernel("f", [A, B, 1])

s = kernel("f", [A, B]).schedule()
with blames("expected one loop, from this schedule's loops, split or fuse"):
    s.split(s.loops(B), 8)
with blames("expected one loop, from this schedule's loops, split or fuse"):
    kernel("f", [A, B]).schedule().unroll(*s.loops(B))
with blames("expected at least 2 of a stage's loops, but got 1"):
    s.fuse(*s.loops(B))
with blames("expected an integer, but got 2.5"):
    s.split(*s.loops(B), 2.5)
with blames("expected a word such as 'threadIdx.x' or 'shared', but got 'thread x'"):
    s.bind(*s.loops(B), "thread x")
with blames("expected a stage or its name, but got <A: f32, of rank 1>"):
    s.loops(A)
with blames("say how many loops As has, as in loops('As', 2)"):
    s.loops("As")
with blames("<W: u64, of rank 1> is not among the kernel's parameters"):
    s.cache_read(B, W, "shared", name="Ws")

# These are the compiler's own.
f = kernel("f", [A, B])
s = f.schedule()
with blames("cannot bind to 'threadIdx.w'") as caught:
    s.bind(*s.loops(B), "threadIdx.w")
    tkernel.compile(f)
assert '\n    s.bind(*s.loops(B), "threadIdx.w")' in str(caught[0])

f = kernel("f", [A, B])
s = f.schedule()
(i,) = s.loops(B)
s.split(i, 8)
with blames("split"):
    s.vectorize(i)
    tkernel.compile(f)

f = kernel("f", [A, B])
with blames("unknown target 'tpu'"):
    f.schedule("tpu")
    tkernel.compile(f)

X = placeholder("X", 4)
with blames("the load would read past the end of X"):
    Y = compute("Y", 4, lambda i: X[i + 1])
    tkernel.compile(kernel("f", [X, Y]))

with blames("tk.shape"):
    Y = compute("Y", 8 // A.shape[0], lambda i: 0)
    tkernel.compile(kernel("f", [A, Y]))

# So is a refusal at the call.
line, shifted = inspect.stack()[0].lineno, stage(lambda i: A[2 * i])
with raises(tkernel.ArgumentError, f"{Path(__file__).name}:{line}"):
    tkernel.compile(shifted)(ramp(4), ramp(4))

# NumPy would make this size inf, with a warning.
H = placeholder("H", "n", "f16")
line, mean = inspect.stack()[0].lineno, compute("Y", "n", lambda i: H[i] / H.shape[0])
divide = tkernel.compile(kernel("f", [H, mean]))
divide(ramp(65519, dtype="f2"), ramp(65519, dtype="f2"))
with raises(tkernel.ArgumentError, "a size does not fit in f16", f"{Path(__file__).name}:{line}"):
    divide(ramp(65520, dtype="f2"), ramp(65520, dtype="f2"))
