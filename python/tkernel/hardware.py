"""Devices and their streams."""

import contextlib
import itertools
from collections.abc import Iterator
from typing import Any

from .errors import ArgumentError, NotFoundError, UnavailableError
from .library import encoded, handle_from, tk

# DLPack's device types.
CPU, CUDA, CUDA_HOST, OPENCL, VULKAN, ROCM, ROCM_HOST, CUDA_MANAGED = 1, 2, 3, 4, 7, 10, 11, 13
HOST_MEMORY = (CPU, CUDA_HOST, ROCM_HOST)
CUDA_MEMORY = (CUDA, CUDA_MANAGED)
GPU_MEMORY = (*CUDA_MEMORY, ROCM)  # where there are streams

_DRIVERS = {CUDA: "cuda", CUDA_MANAGED: "cuda", ROCM: "rocm", OPENCL: "opencl", VULKAN: "vulkan"}


class Device:
    """A device, by its name: "cpu", "cuda", "vulkan:1". It stays open as long as the process."""

    def __init__(self, name: "str | Device" = "cpu") -> None:
        self._handle = handle_from("tk_device_open", encoded(str(name)))

    @classmethod
    def of_dlpack(cls, kind: int, number: int) -> "Device":
        """The device whose kernels take memory of this DLPack device type and id."""
        return cls("cpu" if kind in HOST_MEMORY else f"{_DRIVERS[kind]}:{number}")

    @classmethod
    def of_handle(cls, handle: int) -> "Device":
        device = cls.__new__(cls)
        device._handle = handle
        return device

    @property
    def number(self) -> int:
        """Its place among its driver's devices."""
        return int(tk.tk_device_id(self._handle).number)

    @property
    def description(self) -> str:
        return str(tk.tk_device_description(self._handle), errors="replace")

    @property
    def target(self) -> str:
        """What to compile for, to run here: "cpu", "cuda:sm_90"."""
        return str(tk.tk_device_target(self._handle), "ascii")

    @property
    def stream(self) -> int:
        """The handle of this thread's current stream. The default stream is 0."""
        return int(tk.tk_stream_current(self._handle) or 0)

    @contextlib.contextmanager
    def use_stream(self, stream: Any) -> Iterator[None]:
        """Makes a stream current within a `with`: a handle, or a stream of PyTorch or CuPy."""
        handle = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
        if not isinstance(handle, int):
            raise ArgumentError(f"expected a stream or its handle, but got {stream!r}")
        before = self.stream
        tk.tk_stream_use(self._handle, handle)
        try:
            yield
        finally:
            tk.tk_stream_use(self._handle, before)

    def precede(self, stream: int) -> None:
        """Makes later work on `stream` wait for the work so far on the current stream."""
        tk.tk_stream_order(self._handle, self.stream, stream)

    def wait(self) -> None:
        """Waits for all calls so far, on every stream, and raises a failure among them."""
        tk.tk_device_wait(self._handle)

    def trim(self) -> None:
        """Frees the temporaries that calls keep for next time."""
        tk.tk_device_trim(self._handle)

    def __str__(self) -> str:
        place = tk.tk_device_id(self._handle)
        return "cpu" if place.type == CPU else f"{_DRIVERS[place.type]}:{place.number}"

    def __repr__(self) -> str:
        return f"Device({str(self)!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Device) and self._handle == other._handle

    def __hash__(self) -> int:
        return self._handle

    def __reduce__(self) -> tuple[Any, ...]:
        return Device, (str(self),)


def devices() -> list[Device]:
    """This machine's devices. It starts every driver, so fork any workers first."""
    found: list[Device] = []
    for driver in itertools.takewhile(bool, map(tk.tk_driver_name, itertools.count())):
        with contextlib.suppress(UnavailableError, NotFoundError):
            count = handle_from("tk_driver_device_count", driver)
            found.extend(Device(f"{driver.decode()}:{number}") for number in range(count))
    return found
