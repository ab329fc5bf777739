"""PyTorch's tensors, on the CPU. test/lit/python/streams.py has the streams.

Usage: pytorch.py FOLDER
"""

import numpy as np
import tkernel
import torch
from harness import copy_function
from support import raises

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
print(f"PyTorch {torch.__version__}: ok")
