"""PyTorch's tensors, on the CPU. test/lit/python/streams.py has the streams.

Usage: pytorch.py FOLDER
"""

import itertools
from contextlib import nullcontext

import numpy as np
import tkernel
import torch
from harness import copy_function
from support import raises
from torch._subclasses import FakeTensorMode
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import make_fx

add = tkernel.compile("add.mlir")["add"]


class Older(torch.Tensor):
    """Lacks DLPack's table of C functions, as earlier versions of PyTorch do."""

    __dlpack_c_exchange_api__ = None


assert torch.Tensor.__dlpack_c_exchange_api__
STRIDED = ", strided<[?, ?], offset: ?>"
TYPES = {
    "i1": torch.bool,
    "i8": torch.uint8,
    "i64": torch.int64,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f64": torch.float64,
}
copies = tkernel.compile("".join(copy_function(name, name, 2, STRIDED) for name in TYPES))

for kind in (torch.Tensor, Older):
    for n in (0, 1, 1027):
        a, c = torch.arange(n + 1.0)[1:].as_subclass(kind), torch.zeros(n).as_subclass(kind)
        add(a, np.ones(n, np.float32), c)
        assert torch.equal(c, a + 1)
        assert not n or tkernel.from_dlpack(a).numpy().ctypes.data == a.data_ptr()

    memory = bytearray(b"?" + np.float32([1, 2, 3]).tobytes())
    odd = torch.frombuffer(memory, dtype=torch.float32, offset=1).as_subclass(kind)
    doubled = torch.zeros(3)
    assert odd.data_ptr() % 4
    add(odd, odd, doubled)
    assert doubled.tolist() == [2, 4, 6]

    for name, dtype in TYPES.items():
        x = torch.arange(30).reshape(5, 6).to(dtype).T[1::2].as_subclass(kind)
        y = tkernel.empty((3, 5), dtype)
        copies[name](x, y)
        assert torch.equal(torch.from_dlpack(y), x)

    with torch.no_grad():
        add(a.clone().requires_grad_(), a, c)
    assert torch.equal(c, 2 * a)

    for wrong in (a.to("meta"), torch.ones(n).to_sparse(), a.double(), a[:1].expand(n)):
        with raises(tkernel.ArgumentError, "calling add: argument 1 (B): "):
            add(a, wrong, c)

    # This view's memory holds the values with the wrong sign.
    with raises(tkernel.ArgumentError, "argument 0 (X): ", "resolve_neg"):
        lazy = torch.ones(2, 2, dtype=torch.complex128).conj().imag.as_subclass(kind)
        copies["f64"](lazy, np.zeros((2, 2)))

assert torch.equal(torch.from_dlpack(tkernel.tensor(x)), x) and not x.is_contiguous()
own = tkernel.empty(4)
torch.from_dlpack(own).fill_(3)
assert own.numpy().tolist() == [3] * 4

# The front end takes PyTorch's types and shapes, and a callback can hand its tensors to PyTorch.
x, y = torch.rand(7, 9), torch.empty(7)
X, scale = tkernel.placeholder("X", x.shape, x.dtype), tkernel.scalar("scale", x.dtype)
k = tkernel.reduce_axis("k", 9)
Y = tkernel.compute("Y", 7, lambda i: tkernel.sum(X[i, k] * scale, axis=k))
tkernel.compile(tkernel.kernel("f", [X, scale, Y]))(x, torch.tensor(2.0), y)
torch.testing.assert_close(y, 2 * x.sum(1))

tkernel.register("double", lambda t: torch.from_dlpack(t).mul_(2))
tkernel.compile("""func.func @f(%Y: memref<?xf32>) {
  tk.call "double"(%Y) : (memref<?xf32>) -> ()
  return
}""")(y)
torch.testing.assert_close(y, 4 * x.sum(1))


@torch.library.custom_op("test::add", mutates_args=())
def custom_add(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    c = torch.empty_like(a)
    add(a, b, c)
    return c


custom_add.register_fake(lambda a, b: torch.empty_like(a))
traced = torch.compile(lambda a: custom_add(a, a) + 1, backend="aot_eager", fullgraph=True)
assert torch.equal(traced(y), 2 * y + 1)

# Autograd. Each route by which a tensor is read or written does as PyTorch's out= ops do.
scale = tkernel.scalar("scale")
scaled = tkernel.compute("Y", 3, lambda i: scale)
fill = tkernel.compile(tkernel.kernel("f", [scale, scaled]))
ones = np.ones(3, np.float32)


def later(make, use):
    """Takes hold of the tensor where PyTorch would allow anything."""

    def route(tensor):
        with torch.inference_mode():
            held = make(tensor)
        use(held)

    return route


READS = [
    lambda t: torch.add(t, t, out=torch.empty(3)),
    lambda t: add(t, ones, np.empty(3, np.float32)),
    lambda t: add.bind(A=t),
    lambda t: tkernel.compile("add.mlir", bind={"A": t}),
    lambda t: fill(t[0], np.empty(3, np.float32)),
    tkernel.tensor,
    tkernel.from_dlpack,
    tkernel.empty(3).copy_from,
    later(tkernel.from_dlpack, lambda held: add(held, ones, np.empty(3, np.float32))),
]
WRITES = [
    lambda t: torch.add(torch.ones(3), 1, out=t),
    lambda t: add(ones, ones, t),
    lambda t: add.bind(A=ones)(ones, t),
    later(lambda t: add.bind(C=t), lambda bound: bound(ones, ones)),
    later(lambda t: add.bind(C=t).bind(A=ones), lambda bound: bound(ones)),
    later(lambda t: add.bind(C=tkernel.from_dlpack(t)), lambda bound: bound(ones, ones)),
    later(tkernel.from_dlpack, lambda held: add(ones, ones, held)),
    later(tkernel.from_dlpack, lambda held: held.copy_from(2 * ones)),
]


def is_refused(route, tensor, words):
    """PyTorch's own op is the first of each list. It may write before it raises."""
    is_own = route in (READS[0], WRITES[0])
    before = tensor.detach().clone()
    with raises(RuntimeError) if is_own else raises(tkernel.ArgumentError, words):
        route(tensor)
    return is_own or torch.equal(tensor.detach(), before)


for kind, route in itertools.product((torch.Tensor, Older), READS + WRITES):
    leaf = torch.zeros(3).as_subclass(kind).requires_grad_()
    assert is_refused(route, leaf, "requires a gradient, which a kernel does not give")
    assert is_refused(route, leaf * 2, "requires a gradient")
    for mode in (torch.no_grad, torch.inference_mode):
        version = leaf._version
        with mode():
            route(leaf)
        assert (leaf._version > version) == (route in WRITES)
    assert leaf.tolist() == [2 * (route in WRITES)] * 3

    with forward_ad.dual_level():
        dual = forward_ad.make_dual(torch.zeros(3), torch.ones(3))
        assert is_refused(route, dual, "has a forward-mode gradient")

    with torch.inference_mode():
        frozen = torch.zeros(3).as_subclass(kind)
        route(frozen)
    if route in READS:
        route(frozen)
    else:
        assert is_refused(route, frozen, "may be written only in torch.inference_mode()")

    # A write to a view of what the backward pass needs makes that fail.
    weight, saved = torch.ones(5, requires_grad=True), torch.ones(5).as_subclass(kind)
    loss = (weight * saved).sum()
    route(saved[1:4].detach())
    with raises(RuntimeError, "modified by an inplace") if route in WRITES else nullcontext():
        loss.backward()


class Double(torch.autograd.Function):
    @staticmethod
    def forward(context, a):
        add(a, a, c := torch.empty_like(a))
        return c

    @staticmethod
    def backward(context, gradient):
        return 2 * gradient


custom_add.register_autograd(lambda context, gradient: (gradient, gradient))
weight = torch.ones(3, requires_grad=True)
(custom_add(weight, weight) + Double.apply(weight)).sum().backward()
assert weight.grad.tolist() == [4] * 3

# What a tensor's memory does not hold is refused.
freed = torch.ones(4)[1:]
freed.untyped_storage().resize_(0)
with FakeTensorMode():
    fake = torch.ones(4)[1:]
for hollow in (freed, fake, torch._efficientzerotensor(4)[1:], torch.ones(3, device="meta")):
    with raises(tkernel.ArgumentError, "argument 0 (A): ", "has no memory of its own"):
        add(hollow, ones, ones.copy())
for transform in (torch.func.functionalize, torch.vmap):
    with raises(tkernel.ArgumentError, "calling add: argument 0 (A): "):
        transform(lambda a: add(a[1:], ones, ones.copy()))(torch.ones(4, 4))
with raises(tkernel.ArgumentError, "resolve_conj"):
    tkernel.from_dlpack(torch.ones(2, dtype=torch.complex64).conj())
with raises(tkernel.ArgumentError, "argument 1 (Y): ", "stride"):
    copies["f64"](np.ones((2, 2)), torch.zeros(2, dtype=torch.float64).expand(2, 2))

moving = torch.zeros(3)
held, bound = tkernel.from_dlpack(moving), add.bind(C=moving)
moving.resize_(1 << 20).resize_(3)
for use in (lambda: add(ones, ones, held), lambda: bound(ones, ones), held.numpy):
    with raises(tkernel.ArgumentError, "PyTorch has moved the tensor's memory since tk took it"):
        use()

original = torch.zeros(3)
add(ones, ones, lazy := torch._lazy_clone(original))
assert original.tolist() == [0] * 3 and lazy.tolist() == [2] * 3


def doubled(a):
    add(a, a, c := torch.zeros_like(a))
    return c + 1


with raises(tkernel.ArgumentError, "PyTorch is tracing, and would leave the call out"):
    make_fx(doubled)(y)
assert torch.equal(make_fx(lambda a: custom_add(a, a))(y)(y + 1), 2 * (y + 1))
assert torch.equal(torch.compile(doubled, backend="aot_eager")(y), 2 * y + 1)
print(f"PyTorch {torch.__version__}: ok")
