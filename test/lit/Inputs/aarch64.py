"""Runs modules on AArch64 under qemu-user, in a runtime that is built for it, behind serve.c.

Importing this moves into a folder, as harness does.
"""

import contextlib
import ctypes as c
import functools
import struct
import subprocess
from pathlib import Path

import callbacks
import numpy as np
import tk
from harness import ROOT, run

CROSS = "aarch64-linux-gnu-gcc"
LOAD, CALL, SET_CALLBACK, REMOVE_CALLBACK, RETURN = range(5)


@functools.cache
def build_server():
    run(
        f"cmake -S '{ROOT}' -B cross -G Ninja -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_C_COMPILER={CROSS} "
        "-DTK_RUNTIME_ONLY=ON -DTK_TESTS=OFF -DCMAKE_BUILD_TYPE=Debug"
    )
    run("cmake --build cross --target tkrt-cpu")
    source = Path(__file__).with_name("serve.c")
    run(f"{CROSS} '-I{ROOT}/include' '{source}' cross/lib/libtkrt-cpu.a -o serve")
    return "./serve"


def words(*values):
    return struct.pack(f"<{len(values)}q", *values)


def counted(data):
    return words(len(data)) + data


class Machine:
    """`chip` is one of qemu's, and `target` is what is compiled for it."""

    def __init__(self, chip, target):
        command = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "-cpu", chip, build_server()]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.target, self.callbacks = target, {}

    def load(self, text):
        return Module(self, tk.compile_source(text, self.target))

    def send(self, *parts):
        self.process.stdin.write(b"".join(parts))
        self.process.stdin.flush()

    def word(self):
        data = self.process.stdout.read(8)
        assert len(data) == 8, f"the emulator ended with {self.process.wait()}"
        return struct.unpack("<q", data)[0]

    def bytes(self):
        return self.process.stdout.read(self.word())

    def request(self, *parts):
        """Gives the words of a failure, or none."""
        self.send(*parts)
        while self.word():
            self.call_back()
        return self.bytes().decode()

    def call_back(self):
        name, args, memories = self.bytes(), (tk.Arg * self.word())(), []
        for i in range(len(args)):
            args[i] = tk.Arg.from_buffer_copy(self.bytes())
            if args[i].kind == callbacks.TENSOR:
                tensor = tk.Tensor.from_buffer_copy(self.bytes())
                tensor.shape = tk.int64s(np.frombuffer(self.bytes(), np.int64))
                tensor.strides = tk.int64s(np.frombuffer(self.bytes(), np.int64))
                before = np.frombuffer(self.bytes(), np.uint8)
                memories.append((before, before.copy()))
                tensor.data, tensor.byte_offset = memories[-1][1].ctypes.data, 0
                args[i].value.tensor = c.pointer(tensor)
        invocation = callbacks.Invocation(args, len(args), None, tk.Arg(4))
        status = self.callbacks[name](None, c.byref(invocation))
        tk.runtime.tk_status_message.restype = c.c_char_p
        failure = tk.runtime.tk_status_message(c.c_void_p(status)) if status else b""
        flipped = [counted((before ^ after).tobytes()) for before, after in memories]
        self.send(words(RETURN), *flipped, bytes(invocation.result), counted(failure))

    @contextlib.contextmanager
    def taking_callbacks(self):
        """Has callbacks.registered act on this machine."""
        checked = tk.checked

        def forward(function, *args):
            if function == "tk_callback_set":
                self.callbacks[args[0]] = args[1]._obj.function
                assert not self.request(words(SET_CALLBACK), counted(args[0]))
            elif function == "tk_callback_remove":
                assert not self.request(words(REMOVE_CALLBACK), counted(args[0]))
            else:
                checked(function, *args)

        tk.checked = forward
        try:
            yield
        finally:
            tk.checked = checked


class Module(tk.Module):
    """Arrays are staged as for this machine's CPU, and travel with their guard bytes."""

    def __init__(self, machine, image):
        self.machine, self.device = machine, tk.open_device("cpu")
        failure, self.remote = machine.request(words(LOAD), counted(image)), machine.bytes()
        if failure:
            raise tk.Refused(failure)

    def call(self, args, function):
        sizes, parts = {}, []
        for arg in args:
            parts.append(bytes(arg))
            if arg.kind != callbacks.TENSOR:
                continue
            t = arg.value.tensor[0]
            shape, strides = t.shape[: t.ndim], t.strides[: t.ndim]
            reach = sum(max((n - 1) * s, 0) for n, s in zip(shape, strides, strict=True))
            if t.data:
                elements = reach * (0 not in shape) + 1 + tk.GUARD_ELEMENTS
                sizes[t.data] = t.byte_offset + elements * t.dtype.bits // 8
            block = list(sizes).index(t.data) if t.data else -1
            parts += [words(block), bytes(t), words(*shape, *strides)]
        failure = self.machine.request(
            words(CALL),
            self.remote,
            counted((function or "").encode()),
            words(len(sizes)),
            *(counted(c.string_at(*block)) for block in sizes.items()),
            words(len(args)),
            *parts,
        )
        for address, size in sizes.items():
            c.memmove(address, self.machine.bytes(), size)
        if failure:
            raise tk.Refused(failure)
