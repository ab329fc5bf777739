# RUN: %venv %s %t
"""Each mistake with the front end names its line of Python, whoever finds it."""

import contextlib
import functools
import inspect
import math
from pathlib import Path

import tkernel
from support import raises, ramp
from tkernel import compute, kernel, placeholder, reduce_axis, update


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
with blames("this extent cannot depend on an index or an element; that of a reduce_axis can"):
    stage(lambda i: reduce_axis("j", 5, within=i + 1))
with blames("nothing shows how far the axis j can run; give reduce_axis a size as within="):
    stage(lambda i: tkernel.sum(A[i], reduce_axis("j", W[i])))
with blames("a scan or a fold goes along an index of its stage, or along a reduce_axis"):
    stage(lambda i: tkernel.cumsum(A[i], axis=0))
with blames("along a reduce_axis, a scan keeps only its last state; drop exclusive"):
    stage(lambda i: tkernel.scan(A[k], k, tkernel.maximum, 0, exclusive=True))
with blames("along a reduce_axis, use tkernel.sum"):
    stage(lambda i: tkernel.cumsum(A[k], k))
with blames("a scan needs at least one value"):
    stage(lambda i: tkernel.scan((), i, tkernel.maximum))
with blames("a scan needs init if it is exclusive, or goes along a reduce_axis"):
    stage(lambda i: tkernel.scan(A[i], i, tkernel.maximum, exclusive=True))
with blames("the init of a scan cannot depend on an index or an element; use a fold"):
    stage(lambda i: tkernel.scan(A[i], i, tkernel.maximum, A[0]))
with blames("a fold needs at least one value, and one init"):
    stage(lambda i: tkernel.fold(A[i], i, tkernel.maximum, ()))
with blames("a step is a function of the state and the value, but got 0"):
    stage(lambda i: tkernel.fold(A[i], i, 0, tkernel.maximum))
with blames("the step must give f32, but gives i1; convert it with astype"):
    stage(lambda i: tkernel.fold(A[i], i, lambda h, x: h < x, 0))
with blames("init can depend on an index or an element only in an inclusive fold that keeps every"):
    stage(lambda i: tkernel.fold(A[k], k, tkernel.maximum, A[i]))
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
with blames("a bitcast keeps the width, so f32 cannot become i64"):
    stage(lambda i: A[i].view("i64"))
with blames("gelu's approximation is 'none' or 'tanh', but got 'fast'"):
    stage(lambda i: tkernel.gelu(A[i], "fast"))
with blames("a position is an i32 or an i64, but got f32"):
    stage(lambda i: tkernel.argmax(A[k], k, "f32"))
with blames("a mean or a variance is a float, but got i32"):
    stage(lambda i: tkernel.mean(A[k], k, "i32"))
with blames("a reduction needs at least one value"):
    stage(lambda i: tkernel.reduce((), k, tkernel.maximum, ()))
with blames("a combiner is a function of two values, but got 'add'"):
    stage(lambda i: tkernel.reduce(A[k], k, "add", 0))
with blames("the combiner must give 1 value, but gives 2"):
    stage(lambda i: tkernel.reduce(A[k], k, lambda a, b: (a, b), 0))
with blames("the combiner must give f32, but gives i1; convert it with astype"):
    stage(lambda i: tkernel.reduce(A[k], k, lambda a, b: a < b, 0))
with blames("init cannot depend on an index or an element; use tkernel.update with onto"):
    stage(lambda i: tkernel.reduce(A[k], k, tkernel.maximum, A[i]))
leaked = []
tkernel.reduce(A[k], k, lambda a, b: leaked.append(a) or b, 0)
with blames("an argument of a combiner is used outside the combiner"):
    stage(lambda i: leaked[0] + 1)
with blames("the body of P gives 3 values, but has 2 names"):
    compute(("P", "Q"), 1, lambda i: (1, 2, 3))
with blames("the body of P gives 0 values, but must give at least one"):
    compute("P", 1, lambda i: ())
with blames("the body of U gives 2 values, but must give one for each of its 1 tensors"):
    update("U", A, lambda i: (1, 2))
with blames("an update takes a tensor or a tuple of them, but got 'A'"):
    update("U", "A", lambda i: 1)
with blames("the tensors of one update must have one shape"):
    update("U", (A, placeholder("X", ())), lambda i: (1, 2))
with blames("W holds u64, but is updated with f32; convert it with astype"):
    update("U", W, lambda i: A[i])
with blames("W holds u64, but is updated with a reduction of f32; choose its type with astype"):
    update("U", W, lambda i: tkernel.sum(A[k], k))
with blames("onto needs a body that is a sum, prod, max, min, all, any or reduce"):
    update("U", A, lambda i: A[i], onto=True)
U = update("U", A, lambda i: A[i] + 1)
with blames("A and U are one tensor; list only its last update, in its place"):
    kernel("f", [A, U])
with blames("Y needs A after U has overwritten it; copy it with a tkernel.compute first"):
    kernel("f", [U, compute("Y", "n", lambda i: A[i] + U[i])])
with blames("A is not among the kernel's parameters"):
    kernel("f", [W, compute("Y", "n", lambda i: update("U", A, lambda i: 1)[i])])
with blames("U overwrites A, which the kernel lists; list U in its place"):
    kernel("f", [A, compute("Y", "n", lambda i: U[i])])
with blames('of its output, stage "V" may read only the element that it defines'):
    tkernel.compile(kernel("f", [update("V", A, lambda i: A[0])]))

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

M = placeholder("M", ("n", 3), "i32")
with blames("a sort takes a tensor or a tuple of them, but got 3"):
    tkernel.sort("Y", 3)
with blames("the tensors of one sort must have one shape"):
    tkernel.sort("Y", (A, M))
with blames("the tensors of one sort must have one shape"):
    tkernel.sort("Y", (M, placeholder("X", ("n", 4))))
with blames("a row is too long for positions of i8, which reach 127"):
    tkernel.argsort("Y", placeholder("X", (129,)), dtype="i8")
order = tkernel.compile(kernel("f", [A, tkernel.argsort("Y", A, dtype="u8")]))
order(ramp(256), ramp(256, dtype="u1"))
with raises(tkernel.ArgumentError, "a row is too long for positions of u8, which reach 255"):
    order(ramp(257), ramp(257, dtype="u1"))
with blames("A has rank 1, so it has no axis 1"):
    tkernel.argsort("Y", A, axis=1)
with blames("a sort takes a direction or a comparator, not both"):
    tkernel.sort("Y", A, descending=True, before=lambda a, b: a < b)
with blames("the comparator must give i1, but gives f32"):
    tkernel.sort("Y", A, before=lambda a, b: a - b)
with blames("positions are integers, but got f32"):
    tkernel.argsort("Y", A, dtype="f32")
with blames("topk takes one tensor, but got"):
    tkernel.topk("Y", (A, B), 1)
with blames("this sort's outputs take 4 elements of each row, but a row has 3"):
    tkernel.compile(kernel("f", [M, *tkernel.topk("Y", M, 4)]))
with blames("a scatter updates a tensor, but got 3"):
    tkernel.scatter("Y", 3, "n", lambda i: (i, 1))
with blames("the updates of a scatter need at least one dimension"):
    tkernel.scatter("Y", A, (), lambda: (0, 1))
with blames("the body of Y must give an index, a value and perhaps a condition"):
    tkernel.scatter("Y", A, "n", lambda i: i)
with blames("combine is a function or one of add, mul, max, min, and, or, but got 'sum'"):
    tkernel.scatter("Y", A, "n", lambda i: (i, 1), "sum")
with blames("'or' works on integers, not on f32"):
    tkernel.scatter("Y", A, "n", lambda i: (i, 1), "or")
