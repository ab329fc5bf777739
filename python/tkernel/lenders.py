"""What `_runtime` asks about other libraries' objects. No such library is imported here."""

import ctypes
import operator
import sys
from typing import Any

from . import _runtime
from .errors import ArgumentError
from .hardware import CUDA_MEMORY, GPU_MEMORY, Device

BY_BUFFER, BY_CAPSULE, BY_VIEW = range(3)

_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _is_from(value: object, *packages: str) -> bool:
    return any(base.__module__.partition(".")[0] in packages for base in type(value).__mro__)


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
    """The route of this one's type, and its test for a lazily negated view, if it has those."""
    is_negated = getattr(type(value), "is_neg", None) if _is_from(value, "torch") else None
    return route_of(value), is_negated


def bfloat16_bits(array: Any, refusal: BaseException) -> object:
    """For an array that would not give a buffer."""
    if _is_from(array, "numpy") and array.dtype.name == "bfloat16":
        return array.view("uint16")
    raise refusal


def _current_stream(array: object, number: int) -> int | None:
    if _is_from(array, "torch"):
        return int(sys.modules["torch"].cuda.current_stream(number).cuda_stream)
    if _is_from(array, "cupy"):
        cuda = sys.modules["cupy"].cuda
        with cuda.Device(number):
            return int(cuda.get_current_stream().ptr)
    return None


def lend(array: Any) -> tuple[object, int | None, bool]:
    """Gives a DLPack capsule, its library's current stream if known, and if it is immutable."""
    kind, number = array.__dlpack_device__()
    current, options = None, {}
    if kind in GPU_MEMORY:
        current = _current_stream(array, number)
        stream = Device.of_dlpack(kind, number).stream if current is None else current
        options["stream"] = 1 if kind in CUDA_MEMORY and stream == 0 else stream
    if getattr(array, "requires_grad", False):
        array = array.detach()
    try:
        capsule = array.__dlpack__(**options, max_version=(1, 0))
    except TypeError:  # from before DLPack 1.0
        capsule = array.__dlpack__(**options)
    # JAX shares memory between arrays, but its capsules do not say that they are read-only.
    return capsule, current, _is_from(array, "jax", "jaxlib")


def number_of(value: Any) -> int | float:
    """Takes the scalars of NumPy and the like, and arrays of rank 0."""
    if getattr(value, "shape", ()) != ():
        raise ArgumentError(f"expected a number, but got an array of shape {tuple(value.shape)}")
    number = value.item() if hasattr(value, "item") else value
    if hasattr(number, "__index__"):
        return operator.index(number)
    if hasattr(number, "__float__"):
        return float(number)
    raise ArgumentError(f"expected a number, but got {type(number).__name__}")
