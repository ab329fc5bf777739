"""What the test doubles for CUDA and HIP have seen. test/doubles/controls.h has the fields."""

import ctypes as c


class TensorMap(c.Structure):
    _fields_ = [
        ("address", c.c_uint64),
        ("extents", c.c_uint64 * 5),
        ("strides", c.c_uint64 * 5),
        ("box", c.c_uint32 * 5),
        ("rank", c.c_uint32),
        ("swizzle", c.c_uint32),
        ("seal", c.c_uint64),
    ]


class State(c.Structure):
    _fields_ = [
        *((name, c.c_size_t) for name in ("allocations", "modules", "streams", "events")),
        *((name, c.c_size_t) for name in ("queued", "calls", "waits", "allocations_made")),
        ("last_launch", c.c_uint * 4),
        ("code_chip", c.c_char * 16),
        ("tensor_map_count", c.c_size_t),
        ("tensor_map", TensorMap),
    ]


def state(device):
    library = c.CDLL("libcuda.so.1" if device.startswith("cuda") else "libamdhip64.so.7")
    return c.CFUNCTYPE(State).in_dll(library, "double_controls")()
