"""Tensors on tk's devices."""

import importlib
import operator
import types
from collections.abc import Iterable
from typing import Any, Self

from . import _runtime, dtypes, pytorch
from .errors import ArgumentError
from .hardware import CPU, CUDA_MEMORY, GPU_MEMORY, HOST_MEMORY, Device


class Tensor(_runtime.View):
    """Memory on a device. `empty`, `tensor` and `from_dlpack` make one, and callbacks get them."""

    __slots__ = ("__weakref__",)

    @property
    def device(self) -> Device:
        return Device.of_handle(_runtime.device_of(self))

    @property
    def dtype(self) -> str:
        return dtypes.name_of(self._describe()[1])

    @property
    def shape(self) -> tuple[int, ...]:
        return self._describe()[2]

    @property
    def strides(self) -> tuple[int, ...]:
        """In elements."""
        return self._describe()[3]

    def copy_from(self, source: object) -> Self:
        """Copies a row-major array of the same type and shape, from any device."""
        self._copy_from(source)
        return self

    def to(self, device: str | Device) -> "Tensor":
        """A copy on that device."""
        return empty(self.shape, self.dtype, device).copy_from(self)

    def _share(self, is_versioned: bool, is_copy: bool) -> object:
        if (lender := self._watched()) is not None:
            pytorch.check_unmoved(lender, self._address())
        return self._capsule(is_versioned, is_copy)

    def _host_array(self, shape: tuple[int, ...], strides: tuple[int, ...], size: int) -> Any:
        """Its memory, as unsigned integers of `size` bytes."""
        interface = {"version": 3, "typestr": f"<u{size}", "shape": shape, "strides": strides}
        interface["data"] = (self._address(), self._describe()[4])
        holder = types.SimpleNamespace(
            capsule=self._share(True, False), __array_interface__=interface
        )
        return importlib.import_module("numpy").asarray(holder)

    def _is_shared_with_numpy(self) -> bool:
        (kind, _), (_, bits, _), *_ = self._describe()
        return kind in HOST_MEMORY and bits >= 8

    def numpy(self) -> Any:
        """A NumPy array, with the lanes last.

        It is the same memory on the CPU, but for 4-bit elements, which NumPy gives a byte each.
        """
        (kind, _), element, shape, strides, _ = self._describe()
        if kind not in HOST_MEMORY:
            return self.to("cpu").numpy()
        numpy, name = importlib.import_module("numpy"), dtypes.numpy_name_of(element)
        if dtypes.is_from_ml_dtypes(name):
            importlib.import_module("ml_dtypes")  # which teaches NumPy the name
        _, bits, lanes = element
        strides = tuple(stride * lanes for stride in strides)
        if lanes > 1:
            shape, strides = (*shape, lanes), (*strides, 1)
        if 0 in shape:
            return numpy.empty(shape, name)
        if bits >= 8:
            size = bits // 8
            return self._host_array(shape, tuple(n * size for n in strides), size).view(name)
        if any(stride < 0 for stride in strides):
            raise ArgumentError("4-bit elements cannot have a negative stride")
        last = sum((extent - 1) * stride for extent, stride in zip(shape, strides, strict=True))
        packed = self._host_array((last // 2 + 1,), (1,), 1)
        halves = numpy.stack([packed & 15, packed >> 4], axis=1)
        return numpy.ndarray(shape, "uint8", halves, strides=strides).view(name)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        if copy is False and not self._is_shared_with_numpy():
            raise ArgumentError(f"NumPy needs a copy of a tensor on {self.device}")
        array = self.numpy()
        return array.astype(array.dtype if dtype is None else dtype, copy=bool(copy))

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._describe()[0]

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        kind, number = self.__dlpack_device__()
        moves = dl_device is not None and tuple(dl_device) != (kind, number)
        if moves and (copy is False or tuple(dl_device or ()) != (CPU, 0)):
            raise BufferError(f"a tensor on {self.device} can move only to the CPU, as a copy")
        lent = self.to("cpu" if moves else self.device) if moves or copy else self
        kind = lent.__dlpack_device__()[0]
        if kind not in HOST_MEMORY and kind not in GPU_MEMORY:
            raise BufferError(f"other libraries cannot use memory on {self.device}; copy it first")
        if kind in GPU_MEMORY and stream != -1:
            is_default = stream is None or (kind in CUDA_MEMORY and stream == 1)
            lent.device.precede(0 if is_default else stream or 0)
        return lent._share(max_version is not None and max_version[0] >= 1, lent is not self)

    def __repr__(self) -> str:
        return f"<tkernel.Tensor {self.dtype}{list(self.shape)} on {self.device}>"


def empty(
    shape: int | Iterable[int], dtype: object = "f32", device: str | Device = "cpu"
) -> Tensor:
    """A row-major tensor with undefined contents."""
    extents = tuple(map(operator.index, shape if isinstance(shape, Iterable) else [shape]))
    return Tensor._allocate(Device(device)._handle, dtypes.element_of(dtype), extents)


def from_dlpack(array: object, dtype: object = None) -> Tensor:
    """A tensor that shares the memory of another library's array.

    With `dtype`, its bits are taken as that type. Bytes that are taken as a 4-bit type are pairs.
    """
    if dtype is None:
        return array if isinstance(array, Tensor) else Tensor._borrow(array)
    if isinstance(array, Tensor):
        raise ArgumentError("a tkernel.Tensor keeps its type; give dtype with the array itself")
    made, (code, bits, lanes) = Tensor._borrow(array), dtypes.element_of(dtype)
    is_bytes = made._describe()[1][1:] == (8, 1)
    made._retype(code, bits, 2 if is_bytes and (bits, lanes) == (4, 1) else lanes)
    return made


def tensor(array: Any, device: str | Device = "cpu") -> Tensor:
    """A copy on that device, of an array or of whatever NumPy can make one of."""
    if not hasattr(array, "__dlpack__"):
        array = importlib.import_module("numpy").asarray(array)
    if not getattr(getattr(array, "flags", None), "c_contiguous", True):
        array = array.copy(order="C")
    if hasattr(array, "contiguous"):  # PyTorch's way
        array = array.contiguous()
    return from_dlpack(array).to(device)
