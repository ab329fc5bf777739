"""Quantized and 16-bit products, as people write them, each with its arrays and its exact result.

A case is `name(m, n, k, dynamic)`. The letters in `dynamic` are the sizes that stay symbolic.
"""

import collections
import itertools

import numpy as np
from tk import BF16

Case = collections.namedtuple("Case", "source arrays expected")
TYPES = {"i1": "i8", "u1": "i8", "i2": "i16", "i4": "i32", "f2": "f16", "f4": "f32", "V2": "bf16"}
FP4 = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6], np.float32)


class Writer:
    """One function with one stage. Values are pairs of a name and a type."""

    def __init__(self, dynamic, **sizes):
        self.dynamic, self.sizes, self.random = dynamic, sizes, np.random.default_rng(7)
        self.parameters, self.arrays, self.lines, self.names = [], [], [], itertools.count()
        self.globals = ""

    def draw(self, dtype, low, high, *shape):
        """Half of the numbers are at the ends of the range, where sums would saturate."""
        ends = self.random.choice([low, high - 1], shape)
        any_ = self.random.integers(low, high, shape)
        return np.where(self.random.random(shape) < 0.5, ends, any_).astype(dtype)

    def tensor(self, array, shape, bound=False):
        name, extents = f"%p{len(self.arrays)}", shape.split(",")
        is_open = [any(size in extent for size in self.dynamic) for extent in extents]
        sizes = ["?" if o else str(n) for o, n in zip(is_open, array.shape, strict=True)]
        shape = ",".join(e if s == "?" else s for e, s in zip(extents, sizes, strict=True))
        for size in set(self.sizes) - set(self.dynamic):
            shape = shape.replace(size, str(self.sizes[size]))
        kind = f"memref<{'x'.join(sizes)}x{TYPES[array.dtype.str[1:]]}>"
        self.parameters.append(f'{name}: {kind} {{tk.shape = "{shape}"{", tk.bound" * bound}}}')
        self.arrays.append(np.ascontiguousarray(array))
        return name, kind

    def emit(self, text, kind):
        name = f"%{next(self.names)}"
        self.lines.append(f"    {name} = {text}")
        return name, kind

    def value(self, x, kind):
        if isinstance(x, tuple):
            return x
        return (
            (f"%{x}", kind)
            if isinstance(x, str)
            else self.emit(f"arith.constant {x} : {kind}", kind)
        )

    def op(self, name, x, y):
        kind = next((v[1] for v in (x, y) if isinstance(v, tuple)), "index")
        x, y = self.value(x, kind), self.value(y, kind)
        return self.emit(f"arith.{name} {x[0]}, {y[0]} : {kind}", "i1" if "cmp" in name else kind)

    def cast(self, name, x, to):
        x = self.value(x, "index")
        return self.emit(f"arith.{name} {x[0]} : {x[1]} to {to}", to)

    def select(self, test, x, y, kind=None):
        kind = kind or x[1]
        x, y = self.value(x, kind), self.value(y, kind)
        return self.emit(f"arith.select {test[0]}, {x[0]}, {y[0]} : {kind}", kind)

    def load(self, tensor, *indices):
        place = ", ".join(self.value(index, "index")[0] for index in indices)
        element = tensor[1][:-1].rpartition("x")[2]
        return self.emit(f"memref.load {tensor[0]}[{place}] : {tensor[1]}", element)

    def case(self, term, expected, depth="%k in %K", shape="M,N", axes="%i, %j", onto=False):
        start = self.draw(expected.dtype, -9, 10, *expected.shape) if onto else 0
        out = self.tensor(start if onto else np.zeros_like(expected), shape)
        first = self.parameters[0].split(" {")[0].split(": ")
        last = first[1].count("x") - 1
        body = "\n".join(self.lines)
        source = f"""{self.globals}func.func @product({", ".join(self.parameters)}) {{
  %K = tk.dim {first[0]}[{last}] : {first[1]}
  %c32 = arith.constant 32 : index
  %B = arith.divui %K, %c32 : index
  tk.compute "Y" {out[0]}[{axes}] reduce add({depth}){" onto" * onto} : {out[1]} {{
{body}
    tk.yield {term[0]} : {term[1]}
  }}
  return
}}"""
        return Case(source, self.arrays, expected + start if onto else expected)


def to_bf16(values):
    bits = values.astype(np.float32).view(np.uint32)
    return ((bits + 0x7FFF + (bits >> 16 & 1)) >> 16).astype(np.uint16).view(BF16)


# --- Integers by integers -------------------------------------------------------------------------


def product(x, y):
    """In wrapping i32. NumPy multiplies floats much faster, and small ones exactly."""
    is_small = all(np.abs(v.astype(np.int64)).max(initial=0) < 2**16 for v in (x, y))
    kind = np.float64 if is_small else np.int64
    return (x.astype(kind) @ y.astype(kind)).astype(np.int64).astype(np.int32)


def integers(left, right, zero_points=None, layout="NK", bound=False, narrow=False, onto=False):
    """`zero_points` is "constant", or "loaded" for one of 32 bits for each row and column."""

    def make(m, n, k, dynamic):
        w, factors, values = Writer(dynamic, M=m, N=n, K=k), [], []
        for kind, count, size, axis in ((left, m, "M", "i"), (right, n, "N", "j")):
            dtype = {"s8": np.int8, "s16": np.int16}.get(kind, np.uint8)
            codes = w.draw(dtype, np.iinfo(dtype).min, np.iinfo(dtype).max + 1, count, k)
            if size == "N" and layout == "KN":
                x = w.load(w.tensor(codes.T.copy(), "K,N", bound), "k", axis)
            else:
                x = w.load(w.tensor(codes, f"{size},K", bound and size == "N"), axis, "k")
            value = codes.astype(np.int64)
            if kind == "u4":
                x, value = w.op("andi", x, 15), value & 15
            x = w.cast("extsi" if kind[0] == "s" else "extui", x, "i16" if narrow else "i32")
            if zero_points == "constant":
                x, value = w.op("subi", x, 7), value - 7
            elif zero_points:
                points = w.draw(np.int32, -(2**31), 2**31, count)
                x, value = (
                    w.op("subi", x, w.load(w.tensor(points, size), axis)),
                    value - points[:, None],
                )
            factors.append(x)
            values.append(value)
        term = w.op("muli", *factors)
        term = w.cast("extsi", term, "i32") if narrow else term
        return w.case(term, product(values[0], values[1].T), onto=onto)

    return make


def integer_convolution(m, n, k, dynamic):
    """A row of m pixels with k channels, n filters of 3 taps, and padding."""
    w = Writer(dynamic, M=m, N=n, K=k)
    x, taps = w.draw(np.uint8, 0, 256, m, k), w.draw(np.int8, -128, 128, 3, k, n)
    image = w.tensor(x, "M,K")
    at = w.op("subi", w.op("addi", "i", "r"), 1)
    inside = w.op("cmpi ult,", at, w.emit(f"tk.dim {image[0]}[0] : {image[1]}", "index"))
    pixel = w.emit(
        f"scf.if {inside[0]} -> i8 {{ %x = memref.load {image[0]}[{at[0]}, %k] : {image[1]} "
        "scf.yield %x : i8 } else { %x = arith.constant 3 : i8 scf.yield %x : i8 }",
        "i8",
    )
    weight = w.cast("extsi", w.load(w.tensor(taps, "3,K,N"), "r", "k", "j"), "i32")
    term = w.op("muli", w.op("subi", w.cast("extui", pixel, "i32"), 3), weight)
    padded = np.pad(x.astype(np.int32) - 3, ((1, 1), (0, 0)))
    return w.case(
        term, sum(product(padded[r : r + m], taps[r]) for r in range(3)), "%r in 3, %k in %K"
    )


def integer_batch(m, n, k, dynamic):
    w = Writer(dynamic, M=m, N=n, K=k)
    x, y = w.draw(np.int8, -128, 128, 3, m, k), w.draw(np.int8, -128, 128, 3, k, n)
    left = w.cast("extsi", w.load(w.tensor(x, "3,M,K"), "b", "i", "k"), "i32")
    right = w.cast("extsi", w.load(w.tensor(y, "3,K,N"), "b", "k", "j"), "i32")
    return w.case(w.op("muli", left, right), product(x, y), shape="3,M,N", axes="%b, %i, %j")


# --- 16-bit floats --------------------------------------------------------------------------------


def halves(kind, layout="NK", bound=False):
    """Products of 15 by 127 do not fit in bf16, so the result shows that none is rounded."""

    def make(m, n, k, dynamic):
        w = Writer(dynamic, M=m, N=n, K=k)
        x, y = w.draw(np.float32, -15, 16, m, k), w.draw(np.float32, -127, 128, n, k) / 64
        narrow = to_bf16 if kind == "bf16" else lambda values: values.astype(np.float16)
        left = w.load(w.tensor(narrow(x), "M,K"), "i", "k")
        if layout == "KN":
            right = w.load(w.tensor(narrow(y.T.copy()), "K,N", bound), "k", "j")
        else:
            right = w.load(w.tensor(narrow(y), "N,K", bound), "j", "k")
        return w.case(w.op("mulf", left, right), narrow(x @ y.T))

    return make


# --- Floats by quantized weights ------------------------------------------------------------------


def two_to_a_byte(low, high):
    return (low | high << 4).astype(np.uint8)


def split_halves(codes):
    blocks = codes.reshape(len(codes), codes.shape[1] // 32, 2, 16)
    return two_to_a_byte(blocks[:, :, 0], blocks[:, :, 1])


def neighbours(codes):
    even = np.pad(codes, ((0, 0), (0, codes.shape[1] % 2)))
    return two_to_a_byte(even[:, ::2], even[:, 1::2])


def nibble(w, byte, half):
    shift = w.cast("index_cast", w.op("muli", half, 4), byte[1])
    return w.op("andi", w.op("shrui", byte, shift), 15)


# Each packing gives the code of (j, k), then k and its block, and the reduction's axes.
def flat_q4_0(w, codes, bound):
    block, within = w.op("divui", "k", 32), w.op("remui", "k", 32)
    place = w.op("addi", w.op("muli", block, 16), w.op("remui", within, 16))
    data = w.tensor(
        split_halves(codes).reshape(len(codes), codes.shape[1] // 2), "N,K ceildiv 32 * 16", bound
    )
    byte = w.load(data, "j", place)
    code = w.select(w.op("cmpi ult,", within, 16), w.op("andi", byte, 15), w.op("shrui", byte, 4))
    return code, "k", block, "%k in %K"


def bitwise_q4_0(w, codes, bound):
    block = w.op("shrui", "k", 5)
    data = w.tensor(split_halves(codes), "N,K ceildiv 32,16", bound)
    byte = w.load(data, "j", block, w.op("andi", "k", 15))
    return nibble(w, byte, w.op("andi", w.op("shrui", "k", 4), 1)), "k", block, "%k in %K"


def nested_q4_0(w, codes, bound):
    byte = w.load(w.tensor(split_halves(codes), "N,K/32,16", bound), "j", "b", "e")
    k = w.op("addi", w.op("addi", w.op("muli", "b", 32), w.op("muli", "h", 16)), "e")
    return nibble(w, byte, "h"), k, "b", "%b in %B, %h in 2, %e in 16"


def branching_q4_0(w, codes, bound):
    data, is_low = w.tensor(split_halves(codes), "N,K/32,16", bound), w.op("cmpi slt,", "e", 16)
    sides = [
        f"{{ %n = arith.constant {n} : i8 %x = memref.load {data[0]}[%j, %b, {at}] : {data[1]} "
        f"%c = arith.{op} %x, %n : i8 scf.yield %c : i8 }}"
        for op, n, at in (("andi", 15, "%e"), ("shrui", 4, w.op("subi", "e", 16)[0]))
    ]
    code = w.emit(f"scf.if {is_low[0]} -> i8 {sides[0]} else {sides[1]}", "i8")
    return code, w.op("addi", w.op("muli", "b", 32), "e"), "b", "%b in %B, %e in 32"


def flat_pairs(w, codes, bound):
    pair = w.op("floordivsi", "k", 2)
    byte = w.load(w.tensor(neighbours(codes), "N,K ceildiv 2", bound), "j", pair)
    half = w.op("subi", "k", w.op("muli", pair, 2))
    return nibble(w, byte, half), "k", w.op("floordivsi", "k", 32), "%k in %K"


def nested_pairs(w, codes, bound):
    data = w.tensor(
        neighbours(codes).reshape(len(codes), codes.shape[1] // 32, 16), "N,K/32,16", bound
    )
    k = w.op("addi", w.op("addi", w.op("muli", "b", 32), w.op("muli", "e", 2)), "h")
    return nibble(w, w.load(data, "j", "b", "e"), "h"), k, "b", "%b in %B, %e in 16, %h in 2"


def pairs_by_k(w, codes, bound):
    data = w.tensor(neighbours(codes).T.copy(), "K ceildiv 2,N", bound)
    byte = w.load(data, w.op("divui", "k", 2), "j")
    return nibble(w, byte, w.op("remui", "k", 2)), "k", w.op("divui", "k", 32), "%k in %K"


def columns_by_k(w, codes, bound):
    data = w.tensor(neighbours(codes.T), "K,N ceildiv 2", bound)
    byte = w.load(data, "k", w.op("divui", "j", 2))
    return nibble(w, byte, w.op("remui", "j", 2)), "k", w.op("divui", "k", 32), "%k in %K"


def words_of(w, codes, bound, is_by_k=False):
    words, at = np.ascontiguousarray(neighbours(codes)).view(np.int32), w.op("divui", "k", 8)
    if is_by_k:
        word = w.load(w.tensor(words.T.copy(), "K ceildiv 8,N", bound), at, "j")
    else:
        word = w.load(w.tensor(words, "N,K ceildiv 8", bound), "j", at)
    return nibble(w, word, w.op("remui", "k", 8)), "k", w.op("divui", "k", 32), "%k in %K"


def words_by_k(w, codes, bound):
    return words_of(w, codes, bound, is_by_k=True)


def flat_bytes(w, codes, bound):
    byte = w.load(w.tensor(codes, "N,K", bound), "j", "k")
    return byte, "k", w.op("divui", "k", 32), "%k in %K"


def nested_bytes(w, codes, bound):
    byte = w.load(
        w.tensor(codes.reshape(len(codes), codes.shape[1] // 32, 32), "N,K/32,32", bound),
        "j",
        "b",
        "e",
    )
    return byte, w.op("addi", w.op("muli", "b", 32), "e"), "b", "%b in %B, %e in 32"


def bytes_by_k(w, codes, bound):
    byte = w.load(w.tensor(codes.T.copy(), "K,N", bound), "k", "j")
    return byte, "k", w.op("divui", "k", 32), "%k in %K"


# Each decoding gives the weight, and that of every code.
def offset(w, code):
    return w.cast("sitofp", w.op("subi", code, 8), "f32"), np.arange(16) - 8


def float_offset(w, code):
    return w.op("subf", w.cast("uitofp", code, "f32"), 8.0), np.arange(16) - 8


def signed(w, code):
    level = w.op("shrsi", w.op("shli", code, 4), 4)
    return w.cast("sitofp", level, "f32"), (np.arange(16) ^ 8) - 8


def whole(w, code):
    return w.cast("sitofp", code, "f32"), np.arange(256).astype(np.int8)


def codebook(w, code):
    return w.load(w.tensor(FP4[::-1].copy(), "16"), w.cast("index_castui", code, "index")), FP4[
        ::-1
    ]


def constant_codebook(w, code):
    entries = ", ".join(map(str, FP4))
    w.globals = f'memref.global "private" constant @fp4 : memref<16xf32> = dense<[{entries}]>\n'
    table = w.emit("memref.get_global @fp4 : memref<16xf32>", "memref<16xf32>")
    return w.load(table, w.cast("index_castui", code, "index")), FP4


def byte_codebook(w, code):
    table = (2 * FP4).astype(np.int8)
    level = w.load(w.tensor(table, "16"), w.cast("index_castui", code, "index"))
    return w.cast("sitofp", level, "f32"), table


def e2m1(w, code):
    code = w.cast("extui", code, "i32")
    mantissa, exponent = w.op("andi", code, 1), w.op("andi", w.op("shrui", code, 1), 3)
    normal = w.op("shrui", w.op("shli", w.op("addi", mantissa, 2), exponent), 1)
    twice = w.select(w.op("cmpi eq,", exponent, 0), mantissa, normal)
    size = w.op("mulf", w.cast("sitofp", twice, "f32"), 0.5)
    negated = w.emit(f"arith.negf {size[0]} : f32", "f32")
    return w.select(w.op("cmpi uge,", code, 8), negated, size), FP4


def weights(packing, decoding, scale="f16", bound=False):
    """`scale` is a type for each block, "e8m0" for an exponent, or "column" for one f32."""

    def make(m, n, k, dynamic):
        w = Writer(dynamic, M=m, N=n, K=k)
        x = w.draw(np.float32, -4, 5, m, k)
        rows = w.tensor(x, "M,K")
        codes = w.draw(np.uint8, 0, 256 if decoding is whole else 16, n, k)
        code, depth, block, axes = packing(w, codes, bound)
        weight, levels = decoding(w, code)
        powers = w.draw(np.int8, -1, 2, n, 1 if scale == "column" else -(-k // 32))
        stored = {"e8m0": (powers + np.int16(127)).astype(np.uint8), "f16": np.float16(2) ** powers}
        stored = stored.get(scale, np.float32(2) ** powers)
        if scale == "column":
            factor = w.load(w.tensor(stored[:, 0].copy(), "N", bound), "j")
        elif packing.__name__.endswith("by_k"):
            factor = w.load(w.tensor(stored.T.copy(), "K ceildiv 32,N", bound), block, "j")
        else:
            factor = w.load(w.tensor(stored, "N,K ceildiv 32", bound), "j", block)
        if scale == "f16":
            factor = w.cast("extf", factor, "f32")
        elif scale == "e8m0":
            factor = w.cast("bitcast", w.op("shli", w.cast("extui", factor, "i32"), 23), "f32")
        term = w.op("mulf", w.load(rows, "i", depth), w.op("mulf", weight, factor))
        scales = 2.0 ** (powers if scale == "column" else np.repeat(powers, 32, 1)[:, :k])
        return w.case(term, (x @ (levels[codes] * scales).T).astype(np.float32), axes)

    return make


INTEGERS = {
    "s8 by s8": integers("s8", "s8"),
    "u8 by s8, bound": integers("u8", "s8", bound=True),
    "u8 by u8 in [K, N]": integers("u8", "u8", layout="KN"),
    "constant zero points": integers("u8", "s8", "constant", onto=True),
    "loaded zero points": integers("s8", "u8", "loaded", onto=True),
    "s8 by u4": integers("s8", "u4"),
    "s16 by s16": integers("s16", "s16"),
    "product in i16": integers("u8", "s8", narrow=True),
    "convolution": integer_convolution,
    "batch": integer_batch,
}
HALVES = {
    "bf16": halves("bf16"),
    "bf16 in [K, N], bound": halves("bf16", "KN", bound=True),
    "f16": halves("f16"),
}
# These take any K, and the others whole blocks.
ANY_DEPTH = {
    "int4": weights(flat_pairs, float_offset, "f32"),
    "signed int4, bound": weights(flat_pairs, signed, bound=True),
    "int4 in [K / 2, N]": weights(pairs_by_k, offset),
    "int4 in [K, N / 2]": weights(columns_by_k, offset),
    "Q8_0": weights(flat_bytes, whole),
    "Q8_0 in [K, N]": weights(bytes_by_k, whole),
    "int8": weights(flat_bytes, whole, "column"),
    "int8 in [K, N], bound": weights(bytes_by_k, whole, "column", bound=True),
}
BLOCKS = {
    "Q4_0": weights(flat_q4_0, offset),
    "Q4_0 by shifts": weights(bitwise_q4_0, offset),
    "Q4_0 nested, bound": weights(nested_q4_0, offset, bound=True),
    "Q4_0 by branches": weights(branching_q4_0, offset),
    "int4 nested": weights(nested_pairs, offset),
    "int4 in words": weights(words_of, offset),
    "int4 in [K / 8, N]": weights(words_by_k, offset),
    "Q8_0 nested": weights(nested_bytes, whole),
    "any codebook": weights(flat_q4_0, codebook),
    "MXFP4 by a table": weights(flat_q4_0, constant_codebook, "e8m0"),
    "MXFP4 by bytes": weights(nested_q4_0, byte_codebook, "e8m0"),
    "MXFP4 by bits": weights(flat_pairs, e2m1, "e8m0"),
}
ALL = INTEGERS | HALVES | ANY_DEPTH | BLOCKS


def check(load, seeds, names=ALL):
    """Runs each case with the sizes of each seed. `load` turns a source into something to call."""
    for seed, name in itertools.product(seeds, names):
        random = np.random.default_rng([seed, *name.encode()])
        dynamic = str(random.choice(["", "", "", "M", "M", "K", "MNK"]))
        sizes = {"M": [1, 2, 5, 8, 9, 37, 70], "N": [1, 7, 16, 33, 70, 150]}
        sizes["K"] = [32, 96, 1120] if name in BLOCKS else [1, 3, 30, 64, 131, 258, 1101]
        drawn, kernel = {size: int(random.choice(among)) for size, among in sizes.items()}, None
        for _ in range(4 if dynamic else 1):
            case = ALL[name](*drawn.values(), dynamic)
            kernel = kernel or load(case.source)
            kernel(*case.arrays)
            assert case.arrays[-1].tobytes() == case.expected.tobytes(), (
                seed,
                name,
                drawn,
                dynamic,
            )
            drawn |= {size: int(random.choice([0, *sizes[size]])) for size in dynamic}
