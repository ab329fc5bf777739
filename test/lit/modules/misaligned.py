# RUN: env LD_LIBRARY_PATH=%doubles %python %s %t
"""A misaligned input works on every device."""

import ctypes as c

import numpy as np
import tk
from harness import copy_function, same

values, y = tk.numbers(301), tk.poison(301)
shifted = np.frombuffer(b"???" + values.tobytes() + b"?", np.uint8)
for device in ("cpu", "vulkan", "opencl", "cuda", "rocm"):
    module = tk.Module(copy_function("copy", "f32", 1), device)
    with (
        tk.tensor_like(module.device, shifted) as memory,
        tk.tensor_like(module.device, y) as output,
    ):
        tk.copy(memory, shifted)
        view = tk.host_tensor(values)
        for field in ("data", "device_type", "device_id"):
            setattr(view, field, getattr(memory.contents, field))
        view.byte_offset = 3
        args = (tk.Arg * 2)()
        args[0].value.tensor, args[1].value.tensor = c.pointer(view), output
        module.call(args, None)
        tk.copy(y, output)
    same(y, values)
