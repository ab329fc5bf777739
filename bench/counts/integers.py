"""What SASS's integer instructions compute in lane 0 of a warp: enough to follow its branches.

A warp's state maps names, such as "R4", "UP0" or "c[0x0][0x210]", to 32-bit words and truth values.
What depends on the tensors' data is None, and what comes from an instruction that is not modelled
is that instruction's name. ptxas also keeps predicates in single bits of a register, so a word of
which only some bits are known is a pair: those that are surely set, and those that may be.
Uniform instructions share the code of the plain ones.
"""

import functools
import itertools
import operator
import re
import struct

import numpy as np

WORD = 0xFFFFFFFF
CONSTANTS = {"RZ": 0, "URZ": 0, "SRZ": 0, "PT": True, "UPT": True}
PREDICATE = re.compile(r"U?P[0-6T]$")
REGISTER = re.compile(r"U?R(\d+|Z)$")
WRITES_NOTHING = {"BAR", "WARPSYNC", "NANOSLEEP", "RET", "BRA", "BRX", "CALL", "BREAK", "BSSY"}
GIVES_DATA = re.compile(r"[FHD]|LD|ATOM|.*MMA|MUFU|I2F|SHFL|REDUX|SYNCS|VOTE|MOVM")
UNUSUAL_CONVERSIONS = {"F16", "BF16", "F64", "S64", "U16", "S16"}
# Which operand has two words, under which modifiers.
WIDE_OPERANDS = {"IMAD": (2, {"WIDE", "HI"}), "LDC": (0, {"64"}), "I2F": (0, {"U64"})}
RELATIONS = {name: getattr(operator, name.lower()) for name in ("LT", "LE", "GT", "GE", "EQ", "NE")}
CONNECTIVES = {"AND": operator.and_, "OR": operator.or_, "XOR": operator.xor}


class Unknown(Exception):
    """An operand depends on data, or else on the result of the instruction named as `cause`."""

    def __init__(self, cause=None):
        self.cause = cause


def following(name, count=1):
    """The register or the constant that is `count` words further."""
    if name in CONSTANTS:
        return name
    if constant := re.fullmatch(r"(c\[\w+\])\[(0x\w+)\]", name):
        return f"{constant[1]}[{int(constant[2], 16) + 4 * count:#x}]"
    return re.sub(r"\d+$", lambda number: str(int(number[0]) + count), name)


@functools.cache
def reader(text, words=1):
    """A function from the state to an operand. -x is ~x + 1 unwrapped, which keeps its carry."""
    ones = (1 << 32 * words) - 1
    if re.fullmatch(r"-?0x\w+", text):
        value = int(text, 16) & ones
        return lambda state: value
    if text[0] in "-~!":
        inner, one = reader(text[1:], words), text[0] == "-"
        if text[0] == "!":
            return lambda state: not inner(state)
        return lambda state: (inner(state) ^ ones) + one
    if words == 2:
        low, high = reader(text), reader(following(text))
        return lambda state: low(state) | high(state) << 32
    name = text.replace("[RZ]", "[0x0]").replace("[URZ]", "[0x0]")

    def read(state):
        value = state.get(name)
        if not isinstance(value, int):
            raise Unknown(value if isinstance(value, str) else None)
        return value

    return read


def bounds(text, state):
    """The bits of an operand that are surely set, and those that may be."""
    if isinstance(state.get(text), tuple):
        return state[text]
    try:
        return (int(reader(text)(state)),) * 2
    except Unknown as unknown:
        if unknown.cause:
            raise
        return 0, WORD


def from_bounds(sure, possible):
    return sure if sure == possible else (sure, possible)


def any_set(sure, possible, mask):
    return True if sure & mask else None if possible & mask else False


def result_words(instruction):
    name, modifiers = instruction.name, instruction.modifiers
    if name.endswith("MMA"):
        return int(modifiers[0].split("x")[1]) // 2 if name.endswith("GMMA") else 4
    if name == "LDSM":
        return int(modifiers[-1]) if modifiers[-1].isdigit() else 1
    if name in ("F2I", "I2F", "F2F"):
        return 2 if {"F2I": {"U64", "S64"}}.get(name, {"F64"}) & set(modifiers[:2]) else 1
    if "WIDE" in modifiers or name in ("DADD", "DMUL", "DFMA"):
        return 2
    if name == "CS2R":
        return 1 if "32" in modifiers else 2
    return max(instruction.bytes // 4, 1) if "LD" in name[:3] else 1


def split_operands(instruction):
    """Gives the names that it writes, and the operands that it reads."""
    name, rest = instruction.name, list(instruction.operands)
    if name in WRITES_NOTHING:
        return [], rest
    if name == "R2P":
        return [f"P{bit}" for bit in range(7) if int(rest[2], 16) >> bit & 1], rest[1:]
    if name.endswith(("SETP", "SETP2", "PLOP3")) or name == "ELECT":
        return rest[:2], rest[2:]
    if name in ("VOTE", "VOTEU"):
        return rest[:-1], rest[-1:]
    written = []
    while rest and PREDICATE.match(rest[0]):
        written.append(rest.pop(0))
    if rest and REGISTER.match(rest[0]) and name != "FCHK":
        first = rest.pop(0)
        written += [following(first, word) for word in range(result_words(instruction))]
        while len(rest) > 1 and PREDICATE.match(rest[0]):  # carries
            written.append(rest.pop(0))
    return written, rest


def signed(word):
    return (word & WORD ^ 1 << 31) - (1 << 31)


def as_typed(modifiers):
    return (lambda word: word & WORD) if "U32" in modifiers else signed


def with_carries(total):
    return total & WORD, total >> 32 > 0, total >> 32 > 1


def lookup(table, a, b, c):
    result = 0
    for row in range(8):
        if table >> row & 1:
            result |= (a if row & 4 else ~a) & (b if row & 2 else ~b) & (c if row & 1 else ~c)
    return result & WORD


def to_bits(real):
    return int(np.float32(real).view(np.uint32))


def from_bits(word):
    return float(np.uint32(word & WORD).view(np.float32))


# Each takes the modifiers and the values of the operands, and gives the results in their order.


def multiply_add(modifiers, a, b, c, carry=0):
    if "WIDE" not in modifiers and "HI" not in modifiers:
        return ((a * b + c + carry) & WORD,)
    typed = as_typed(modifiers)
    total = typed(a) * typed(b) % 2**64 + c + carry
    return (*([total & WORD] if "WIDE" in modifiers else []), total >> 32 & WORD, total >> 64 > 0)


def shift_add(modifiers, a, b, *rest):
    if "HI" not in modifiers:
        negated_zero = a == 1 << 32
        return with_carries((a if negated_zero else a << rest[0] & WORD) + b + sum(rest[1:]))
    high, shift, *carry = (signed(a) >> 31, *rest) if "SX32" in modifiers else rest
    return with_carries(((high << 32 | a & WORD) << shift >> 32 & WORD) + b + sum(carry))


def compare(modifiers, a, b, other, low_half=None):
    typed = as_typed(modifiers)
    holds = RELATIONS[modifiers[0]](typed(a), typed(b))
    if "EX" in modifiers and a == b:
        holds = low_half
    connect = next(CONNECTIVES[word] for word in modifiers if word in CONNECTIVES)
    return connect(holds, other), connect(not holds, other)


def funnel_shift(modifiers, low, shift, high):
    bits = 64 if {"U64", "S64"} & set(modifiers) else 32
    shift = shift % bits if "W" in modifiers else min(shift, bits)
    both = (signed(high) if {"S32", "S64"} & set(modifiers) else high) << 32 | low
    both = both << shift if "L" in modifiers else both >> shift
    return ((both >> 32 if "HI" in modifiers else both) & WORD,)


def permute_bytes(modifiers, low, selector, high):
    result = 0
    for place in range(4):
        choice = selector >> 4 * place & 15
        byte = (high << 32 | low) >> 8 * (choice & 7) & 255
        result |= ((byte >> 7) * 255 if choice & 8 else byte) << 8 * place
    return (result,)


def extreme(modifiers, *operands):
    *values, is_minimum = operands
    return ((min if is_minimum else max)(values, key=as_typed(modifiers)) & WORD,)


def extend(modifiers, a, bits):
    kept = a & (1 << bits) - 1
    is_negative = "U32" not in modifiers and bits and kept >> bits - 1
    return ((kept - (1 << bits) if is_negative else kept) & WORD,)


def find_leading_one(modifiers, a):
    return ((32 - a.bit_length() if a and "SH" in modifiers else a.bit_length() - 1) & WORD,)


def integer_to_float(modifiers, a):
    exact = a if "U64" in modifiers else as_typed(modifiers)(a)
    bits = to_bits(exact)
    return (bits + ("RP" in modifiers and from_bits(bits) < exact),)


def float_to_integer(modifiers, a):
    if not np.isfinite(from_bits(a)):
        raise Unknown
    return int(from_bits(a)) & WORD, int(from_bits(a)) >> 32 & WORD


def reciprocal(modifiers, a):
    """With the two conversions, this is how a division of integers starts."""
    if modifiers != ("RCP",) or not 1 <= from_bits(a) < np.inf:
        raise Unknown
    return (to_bits(1 / from_bits(a)),)


def move(modifiers, value, *_):
    return value & WORD, value >> 32 & WORD


MEANINGS = {
    **dict.fromkeys(("MOV", "LDC", "S2R", "S2UR", "CS2R", "R2UR"), move),
    **dict.fromkeys(("IADD3", "VIADD"), lambda modifiers, *terms: with_carries(sum(terms))),
    **dict.fromkeys(("IMNMX", "VIMNMX", "VIMNMX3"), extreme),
    "VIADDMNMX": lambda modifiers, a, b, *rest: extreme(modifiers, a + b, *rest),
    "IMAD": multiply_add,
    "LEA": shift_add,
    "ISETP": compare,
    "SHF": funnel_shift,
    "PRMT": permute_bytes,
    "SGXT": extend,
    "FLO": find_leading_one,
    "SEL": lambda modifiers, a, b, choice: (a if choice else b,),
    "IABS": lambda modifiers, a: (abs(signed(a)),),
    "POPC": lambda modifiers, a: (a.bit_count(),),
    "BMSK": lambda modifiers, first, count: ((1 << min(count, 32)) - 1 << min(first, 32) & WORD,),
    "I2F": integer_to_float,
    "F2I": float_to_integer,
    "MUFU": reciprocal,
}


# Each of these takes the names written, the operands and the state.


def look_up_bounds(table, operands, state):
    choices = itertools.product(*(set(bounds(text, state)) for text in operands))
    results = [lookup(int(table, 16), *choice) for choice in choices]
    return functools.reduce(operator.and_, results), functools.reduce(operator.or_, results)


def logic(written, read, state):
    result = look_up_bounds(read[3], read[:3], state)
    return (any_set(*result, WORD), from_bounds(*result))[-len(written) :]


def predicate_logic(written, read, state):
    return [any_set(*look_up_bounds(table, read[:3], state), 1) for table in read[3:]]


def unpack_predicates(written, read, state):
    register, _, byte = read[0].partition(".B")
    masks = (1 << 8 * int(byte or 0) + int(name[1]) for name in written)
    return [any_set(*bounds(register, state), mask) for mask in masks]


def pack_predicates(written, read, state):
    mask, kind = int(read[2], 16), read[0].removesuffix("R")
    result = [bits & ~mask for bits in bounds(read[1], state)]
    for bit in (bit for bit in range(7) if mask >> bit & 1):
        predicate = bounds(f"{kind}{bit}", state)
        result = [bits | (one & 1) << bit for bits, one in zip(result, predicate, strict=True)]
    return (from_bounds(*result),)


BITWISE = {
    **dict.fromkeys(("LOP3", "ULOP3"), logic),
    **dict.fromkeys(("PLOP3", "UPLOP3"), predicate_logic),
    **dict.fromkeys(("P2R", "UP2UR"), pack_predicates),
    "R2P": unpack_predicates,
}


def special_meaning(instruction, written, read):
    """For those that need the state itself, or whose answer is that of a warp that never waits."""
    name, modifiers = instruction.name, instruction.modifiers
    if name in ("ELECT", "USETMAXREG") or instruction.is_mbarrier_wait:
        return lambda state: (True, 0)
    if name == "FCHK":  # asks whether a division needs its slow path
        return lambda state: (False,)
    if name == "SHFL" and "IDX" in modifiers and read[1] in ("RZ", "0x0"):
        return lambda state: (True, reader(read[0])(state))
    if name == "HFMA2" and read[:2] == ["-RZ", "RZ"] and len(read) == 4:  # loads a constant
        (value,) = struct.unpack("<I", struct.pack("<2e", *map(half, reversed(read[2:]))))
        return lambda state: (value,)
    if name in ("VOTE", "VOTEU") and all(map(PREDICATE.match, written)):
        return lambda state: (reader(read[-1])(state),)
    if name in BITWISE:
        return functools.partial(BITWISE[name], written, read)
    return None


def half(text):
    return float(text.replace("QNAN", "NAN").replace("SNAN", "NAN"))


def meaning(instruction):
    """Gives the names that it writes, and a function from the state to their values, or None."""
    written, read = split_operands(instruction)
    if special := special_meaning(instruction, written, read):
        return written, special
    name, modifiers = instruction.name.removeprefix("U"), set(instruction.modifiers)
    if name not in MEANINGS or (name in ("I2F", "F2I") and modifiers & UNUSUAL_CONVERSIONS):
        return written, None if GIVES_DATA.match(name) else lambda state: [name] * len(written)
    place, signs = WIDE_OPERANDS.get(name, (None, set()))
    readers = [reader(t, 2 if n == place and signs & modifiers else 1) for n, t in enumerate(read)]
    compute = functools.partial(MEANINGS[name], instruction.modifiers)
    if name == "R2UR":  # may first give whether the lanes differ
        written = written[-1:]
    return written, lambda state: compute(*[get(state) for get in readers])
