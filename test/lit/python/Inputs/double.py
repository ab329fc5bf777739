"""Stand-ins for GPU array libraries, on the double of libcuda. That runs work as late as it may."""

import contextlib
import ctypes as c
import sys
import types

import tkernel
from stand_ins import State


class Controls(c.Structure):
    """As in test/doubles/controls.h."""

    _fields_ = [
        ("state", c.CFUNCTYPE(State)),
        ("unused", c.c_void_p * 3),
        ("create_stream", c.CFUNCTYPE(c.c_void_p, c.c_int, c.c_bool)),
        ("destroy_stream", c.c_void_p),
        ("begin_capture", c.CFUNCTYPE(None, c.c_void_p)),
        ("end_capture", c.CFUNCTYPE(c.c_void_p, c.c_void_p)),
        ("replay", c.CFUNCTYPE(None, c.c_void_p, c.c_void_p)),
        ("destroy_graph", c.c_void_p),
        ("make_managed", c.CFUNCTYPE(None, c.c_void_p)),
    ]


gpu = tkernel.Device("cuda")
controls = Controls.in_dll(c.CDLL("libcuda.so.1"), "double_controls")
current = {"exchange": 0, "torch": 0, "cupy": 0}  # on GPU 0; (library, n) is for GPU n


def new_stream(number=0):
    """One that is not ordered with the default stream."""
    return controls.create_stream(number, False)


class Array:
    """Speaks only __dlpack__, as JAX does, and notes the streams that it is given."""

    def __init__(self, values, device=gpu):
        self.memory, self.streams = tkernel.tensor(values, device), []

    def __dlpack_device__(self):
        return self.memory.__dlpack_device__()

    def __dlpack__(self, stream=None, max_version=None):
        self.streams.append(stream)
        return self.memory.__dlpack__(stream=-1, max_version=max_version)

    def read(self, stream):
        """What the memory holds once this stream has finished, whatever the others have queued."""
        with self.memory.device.use_stream(stream):
            return self.memory.numpy()


def api(name, result, *parameters):
    return c.PYFUNCTYPE(result, *parameters)((name, c.pythonapi))


capsule_pointer = api("PyCapsule_GetPointer", c.c_void_p, c.py_object, c.c_char_p)
rename_capsule = api("PyCapsule_SetName", c.c_int, c.py_object, c.c_char_p)
new_capsule = api("PyCapsule_New", c.py_object, c.c_void_p, c.c_char_p, c.c_void_p)
USED, TABLE_NAME = b"used_dltensor_versioned", b"dlpack_exchange_api"


@c.CFUNCTYPE(c.c_int, c.py_object, c.POINTER(c.c_void_p))
def lend(array, out):
    capsule = array.memory.__dlpack__(stream=-1, max_version=(1, 0))
    out[0] = capsule_pointer(capsule, b"dltensor_versioned")
    return rename_capsule(capsule, USED)


@c.CFUNCTYPE(c.c_int, c.c_int32, c.c_int32, c.POINTER(c.c_void_p))
def work_stream(kind, number, out):
    out[0] = current[("exchange", number) if number else "exchange"]
    return 0


VERSION_1_3 = 3 << 32 | 1
table = (c.c_void_p * 7)(
    VERSION_1_3, 0, 0, c.cast(lend, c.c_void_p), 0, 0, c.cast(work_stream, c.c_void_p)
)


class Exchanged(Array):
    """Offers DLPack's table of C functions, as PyTorch does."""

    __dlpack_c_exchange_api__ = new_capsule(c.addressof(table), TABLE_NAME, None)


def stand_in_libraries():
    """Gives the array types of a PyTorch from before that table, and of CuPy."""
    space, selected = types.SimpleNamespace, {"torch": 0, "cupy": 0}

    @contextlib.contextmanager
    def select(library, number):
        before, selected[library] = selected[library], number
        try:
            yield
        finally:
            selected[library] = before

    def stream_of(library):
        number = selected[library]
        return current[(library, number) if number else library]

    class Selective(Array):
        """PyTorch refuses on any device but its current one. CuPy would use that one's stream."""

        def __dlpack__(self, stream=None, max_version=None):
            if stream != -1 and selected[self.__module__] != self.memory.device.number:
                raise BufferError("the array is not on the current device")
            return super().__dlpack__(stream, max_version)

    class Tensor(Selective):
        __module__, requires_grad = "torch", False
        is_neg = is_conj = is_inference = storage_offset = element_size = lambda self: False

        def data_ptr(self):
            return self.memory._address()

    sys.modules["torch"] = space(
        Tensor=Tensor,
        jit=space(),
        autograd=space(forward_ad=space(_current_level=-1), graph=space(increment_version=id)),
        cuda=space(
            device=lambda number: select("torch", number),
            current_stream=lambda: space(cuda_stream=stream_of("torch")),
        ),
    )
    sys.modules["cupy"] = space(
        cuda=space(
            Device=lambda number: select("cupy", number),
            get_current_stream=lambda: space(ptr=stream_of("cupy")),
        )
    )
    return Tensor, type("Array", (Selective,), {"__module__": "cupy"})
