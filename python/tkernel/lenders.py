"""What `_runtime` asks about other libraries' objects. No such library is imported here."""

import contextlib
import ctypes
import operator
import sys
from collections.abc import Iterator
from typing import Any

from . import _runtime, dtypes, pytorch
from .errors import ArgumentError
from .hardware import CUDA_MANAGED, CUDA_MEMORY, GPU_MEMORY, Device

BY_BUFFER, BY_CAPSULE, BY_VIEW = range(3)

_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _is_from(value: object, *packages: str) -> bool:
    return any(base.__module__.partition(".")[0] in packages for base in type(value).__mro__)


def _is_torch_tensor(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def route_of(value: object) -> int:
    """How objects of this one's type lend their memory: BY_*, or their exchange table's address."""
    if isinstance(value, _runtime.View):
        return BY_VIEW
    table = getattr(type(value), "__dlpack_c_exchange_api__", None)
    if type(table).__name__ == "PyCapsule":
        return int(_capsule_pointer(table, b"dlpack_exchange_api"))
    if _is_from(value, "numpy"):
        return BY_BUFFER
    if hasattr(value, "__dlpack__"):
        return BY_CAPSULE
    try:
        memoryview(value).release()  # type: ignore[arg-type]
    except TypeError:
        raise ArgumentError(f"expected an array, but got {type(value).__name__}") from None
    return BY_BUFFER


def terms_of(value: object) -> tuple[int, object]:
    """The route of this one's type, and None or what to call before a use and after a write."""
    hooks = (pytorch.check, pytorch.note_write) if _is_torch_tensor(value) else None
    return route_of(value), hooks


def bits_of(array: Any, refusal: BaseException) -> tuple[object, dtypes.Element]:
    """For an array that would not give a buffer: one that does, and the type of its elements."""
    if _is_from(array, "numpy") and dtypes.is_from_ml_dtypes(array.dtype.name):
        return array.view(f"u{array.itemsize}"), dtypes.element_of(array.dtype.name)
    raise refusal


@contextlib.contextmanager
def _on_device(array: object, number: int) -> Iterator[int | None]:
    """Gives the library's current stream, if known. Its __dlpack__ uses its current device."""
    if _is_torch_tensor(array):
        cuda = sys.modules["torch"].cuda
        with cuda.device(number):
            yield int(cuda.current_stream().cuda_stream)
    elif _is_from(array, "cupy"):
        cuda = sys.modules["cupy"].cuda
        with cuda.Device(number):
            yield int(cuda.get_current_stream().ptr)
    else:
        yield None


def _capsule_of(array: Any, **options: int) -> object:
    try:
        return array.__dlpack__(**options, max_version=(1, 0))
    except TypeError:  # from before DLPack 1.0
        return array.__dlpack__(**options)


def lend(array: Any) -> tuple[object, int | None, bool]:
    """Gives a DLPack capsule, its library's current stream if known, and if it is immutable."""
    if _is_torch_tensor(array) and array.requires_grad:
        array = array.detach()  # pytorch.check has seen that no gradient is wanted
    # JAX shares memory between arrays, but its capsules do not say that they are read-only.
    is_immutable = _is_from(array, "jax", "jaxlib")
    kind, number = array.__dlpack_device__()
    if kind not in GPU_MEMORY:
        return _capsule_of(array), None, is_immutable
    if kind == CUDA_MANAGED:  # whose id is 0 on any GPU, so only its address tells
        number = Device.of_handle(_runtime.device_of(_capsule_of(array, stream=-1))).number
    with _on_device(array, number) as current:
        stream = Device.of_dlpack(kind, number).stream if current is None else current
        capsule = _capsule_of(array, stream=1 if kind in CUDA_MEMORY and stream == 0 else stream)
    return capsule, current, is_immutable


def number_of(value: Any) -> int | float:
    """Takes the scalars of NumPy and the like, and arrays of rank 0."""
    if getattr(value, "shape", ()) != ():
        raise ArgumentError(f"expected a number, but got an array of shape {tuple(value.shape)}")
    if _is_torch_tensor(value):
        pytorch.check_gradient(value)
    number = value.item() if hasattr(value, "item") else value
    if hasattr(number, "__index__"):
        return operator.index(number)
    if hasattr(number, "__float__"):
        return float(number)
    raise ArgumentError(f"expected a number, but got {type(number).__name__}")
