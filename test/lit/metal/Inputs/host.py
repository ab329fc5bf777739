"""A host for Metal source that knows only what the comments of that source say.

It shares nothing with libtkrt, and never sees a module. It is called as tk.Module is.
"""

import dataclasses
import math
import re
import struct

import numpy as np
import tk
from programs import STRING, Run, parse_body, unescape, wrap

MOST_GROUPS, WORKERS = 65535, 24
GUARD_BYTES, GUARD = 256, 0xFF  # which is also a NaN, should a kernel read it
FLOATS = {"f16": np.float16, "f32": np.float32}


def attribute(text, name, pattern=STRING):
    found = re.search(rf"\b{re.escape(name)} = {pattern}", text)
    return found and found[1]


def element_bytes(kind):
    """Of a memref's element."""
    lanes, scalar = re.search(r"[<x](?:vector<(\d+)x)?([a-z]\w*)[>,]", kind).groups()
    bits = 64 if scalar == "index" else int(re.search(r"\d+", scalar)[0])
    return int(lanes or 1) * -(-bits // 8)


def extents(kind):
    return re.match(r"memref<((?:[\d?]+x)*)", kind)[1].split("x")[:-1]


def float_bits(value, kind):
    if kind == "bf16":
        return float_bits(value, "f32") >> 16
    return int.from_bytes(FLOATS[kind](value).tobytes(), "little")


class Buffer:
    """A MTLBuffer, bound at its start, with guard bytes on both sides."""

    def __init__(self, size):
        self.all = np.full(2 * GUARD_BYTES + -(-size // 4) * 4, GUARD, np.uint8)
        self.bytes = self.all[GUARD_BYTES : GUARD_BYTES + size]

    @property
    def address(self):
        return self.all.ctypes.data + GUARD_BYTES

    def check_guards(self):
        guards = self.all[:GUARD_BYTES], self.all[GUARD_BYTES + self.bytes.size :]
        assert all((guard == GUARD).all() for guard in guards), "wrote outside a buffer"


@dataclasses.dataclass(frozen=True)
class Memref:
    buffer: Buffer
    offset: int  # in bytes, of element 0
    shape: tuple = ()
    strides: tuple = ()

    def view(self, array):
        """Its elements, which are laid out as that array's."""
        return np.ndarray(array.shape, array.dtype, self.buffer.bytes, self.offset, array.strides)


def holding(data, shape=()):
    memref = Memref(Buffer(len(data)), 0, shape)
    memref.buffer.bytes[:] = np.frombuffer(data, np.uint8)
    return memref


def upload(array, parameter):
    """One element into its buffer, so that the offsets in the arguments matter."""
    size, rank = element_bytes(parameter), len(extents(parameter))
    reach = [s * (n - 1) for s, n in zip(array.strides, array.shape, strict=True) if array.size]
    offset = size - sum(r for r in reach if r < 0)
    buffer = Buffer(offset + sum(r for r in reach if r > 0) + array.itemsize * (array.size > 0))
    shape, strides = array.shape[:rank], tuple(stride // size for stride in array.strides[:rank])
    memref = Memref(buffer, offset, shape, strides)
    if array.size:
        memref.view(array)[...] = array
    return memref


@dataclasses.dataclass
class Kernel:
    threads: int
    size: int  # of its arguments
    scalars: list  # each is a place in those
    offsets: list


class Source:
    def __init__(self, text, dispatch):
        self.dispatch, self.callbacks, self.state, self.slots = dispatch, {}, {}, {}
        guide = "\n".join(line[2:].strip() for line in text.splitlines() if line.startswith("//"))
        self.kernels, self.functions = {}, {}
        pattern = r"^kernel (\w+): threadgroups of (\d+) by 1 by 1$(.*?)^(?!buffer|at)"
        for name, threads, rest in re.findall(pattern, guide, re.MULTILINE | re.DOTALL):
            places = (re.findall(rf"at (\d+): {word}", rest) for word in ("scalar", "offset"))
            size = int(re.search(r"arguments, (\d+) bytes", rest)[1])
            self.kernels[name] = Kernel(int(threads), size, *(list(map(int, p)) for p in places))
        lines = iter(guide.splitlines())
        for line in lines:
            if found := re.match(rf"func.func @(?:{STRING}|([^(]+))\((.*)\) attributes", line):
                parameters = re.split(r"(?:^|, )(%arg\d+): ", found[3])[1:]
                name = found[2] or unescape(found[1])
                self.functions[name] = parameters[::2], parameters[1::2], parse_body(lines)[0]
        blobs = re.findall(r"^dense_resource<(.*)>, .*:\n((?:[0-9A-F]+$\n?)*)", guide, re.M)
        self.blobs = {name: bytes.fromhex(digits) for name, digits in blobs}

    def __call__(self, *values, function=None):
        (function,) = [function] if function else self.functions
        names, parameters, body = self.functions[function]
        tensors, arguments, self.faults = {}, [], None
        for value, parameter in zip(values, parameters, strict=False):
            value = value.array if isinstance(value, tk.Null) else value
            if not isinstance(value, np.ndarray):
                arguments.append(self.scalar(value, parameter.split(" ")[0]))
                continue
            _, memref = tensors.setdefault(id(value), (value, upload(value, parameter)))
            if "tk.nibbles" in parameter:
                memref = dataclasses.replace(memref, shape=(*value.shape[:-1], 2 * value.shape[-1]))
            arguments.append(memref)
        arguments += map(self.built_in, parameters[len(values) :])
        try:
            Run(self, dict(zip(names, arguments, strict=True))).region(body)
        finally:
            for array, memref in tensors.values():
                memref.buffer.check_guards()
                if array.size:
                    array[...] = memref.view(array)
        if self.faults and (number := self.faults[0].bytes.view(np.int32)[0]):
            raise tk.Refused(unescape(self.faults[1][number - 1]))

    def built_in(self, parameter):
        """A parameter that the caller does not pass."""
        shape = tuple(map(int, extents(parameter)))
        memref = holding(self.initial_bytes(parameter, math.prod(shape)), shape)
        is_state = "tk.state" in parameter
        return (
            self.state.setdefault(
                attribute(parameter, "tk.name") or attribute(parameter, "tk.label"), memref
            )
            if is_state
            else memref
        )

    def initial_bytes(self, parameter, count):
        pattern = r"tk\.(?:constant|state) = dense(_resource)?<(.*?)> : \w+<(?:\d+x)*(\w+)>"
        is_blob, text, kind = re.search(pattern, parameter).groups()
        size = element_bytes(parameter)
        if is_blob or text.startswith('"0x'):
            data = self.blobs[text] if is_blob else bytes.fromhex(text[3:-1])
            if kind == "i1" and len(data) < count:
                data = np.unpackbits(np.frombuffer(data, np.uint8), count=count, bitorder="little")
        else:
            words = [self.scalar(word, kind) % 256**size for word in re.findall(r"[-+\w.]+", text)]
            data = b"".join(word.to_bytes(size, "little") for word in words) * (count // len(words))
        if "tk.nibbles" in parameter and len(data) == count:
            halves = np.frombuffer(bytes(data) + bytes(count % 2), np.uint8) & 15
            data = halves[::2] | halves[1::2] << 4
        return bytes(data)

    def scalar(self, value, kind):
        """From a number, or from its text in MLIR."""
        if value in ("true", "false"):
            return int(value == "true")
        if "f" not in kind:
            return wrap(int(value), kind)
        return int(value, 16) if str(value).startswith("0x") else float_bits(float(value), kind)

    # Each of these is an op.

    def dim(self, op, memref, axis):
        return [memref.shape[axis]]

    def extract_strided_metadata(self, op, memref):
        return [memref, 0, *memref.shape, *memref.strides]

    def cast(self, op, memref, *layout):
        assert op.name != "memref.reinterpret_cast" or "offset: [0]" in op.text
        return [memref]

    reinterpret_cast = unrealized_conversion_cast = cast

    def alloc(self, op, *dynamic):
        dynamic = iter(dynamic)
        shape = tuple(
            next(dynamic) if extent == "?" else int(extent) for extent in extents(op.type)
        )
        buffer = Buffer(math.prod(shape) * element_bytes(op.type))
        if "tk.faults" in op.text:
            buffer.bytes[:] = 0
            self.faults = buffer, re.findall(STRING, op.text)
        return [Memref(buffer, 0, shape)]

    def dealloc(self, op, memref):
        memref.buffer.check_guards()

    def require(self, op, holds):
        if not holds:
            raise tk.Refused(unescape(re.search(STRING, op.text)[1]))

    def call(self, op, *operands):
        if launch := re.match(r" @tk\.launch\.(\w+)", op.text):
            return self.launch(launch[1], operands[:3], operands[4:])
        callee, slot = attribute(op.text, "host_callee"), attribute(op.text, "slot", r"(\d+)")
        word = self.slots.setdefault(slot, np.zeros(1, np.int64))
        if callee in ("tk.store", "tk.once_end"):
            word[0] = operands[0] if operands else 1
            return []
        if callee == "tk.read":
            memref, kind = operands[0], op.type.rpartition("-> ")[2]
            bits = int.from_bytes(memref.buffer.bytes[memref.offset :], "little")
            return [bits if "f" in kind else wrap(bits, kind)]
        answer = {
            "tk.address": lambda: word.ctypes.data,
            "tk.load": lambda: int(word[0]),
            "tk.once_begin": lambda: int(not word[0]),
            "tk.workers": lambda: WORKERS,
            "tk.same": lambda a, b: int((a.buffer, a.offset) == (b.buffer, b.offset)),
            **self.callbacks,
        }[callee](*operands)
        return [answer] if op.results else []

    def launch(self, name, grid, operands):
        kernel = self.kernels[name]
        memrefs, scalars = operands[: len(kernel.offsets)], operands[len(kernel.offsets) :]
        arguments = Buffer(kernel.size)
        for at, value in zip(kernel.scalars, scalars, strict=True):
            struct.pack_into("<q", arguments.bytes, at, value)
        for at, memref in zip(kernel.offsets, memrefs, strict=True):
            struct.pack_into("<I", arguments.bytes, at, memref.offset)
        if min(grid) > 0:
            addresses = [*(memref.buffer.address for memref in memrefs), arguments.address]
            self.dispatch(name, [min(n, MOST_GROUPS) for n in grid], kernel.threads, addresses)


class Device:
    """As the conformance suite expects one."""

    name = "metal"

    def __init__(self, compiler):
        self.compiler = compiler

    def load(self, text):
        source = tk.compile_source(text, "metal", "metal").decode()
        return Source(source, self.compiler.load(source))
