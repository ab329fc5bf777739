"""Interprets the host programs that the guide prints, in MLIR's text with one op on a line.

An integer is held sign-extended, an i1 as 0 or 1, and a float as its bits. The ops that need a
device are methods of the `host` that a run is given.
"""

import dataclasses
import operator
import re

VALUE = re.compile(r"%[\w$.-]+(?:#\d+)?")
STRING = r'"((?:[^"\\]|\\.)*)"'


def unescape(text):
    def byte(found):
        return b"\\" if found[1] == b"\\" else bytes.fromhex(found[1].decode())

    return re.sub(rb"\\(\\|..)", byte, text.encode()).decode()


@dataclasses.dataclass
class Op:
    results: list
    name: str
    text: str  # what follows the name
    regions: list = dataclasses.field(default_factory=list)

    def __post_init__(self):
        bare = re.sub(STRING, "", self.text)
        self.operands, self.type = VALUE.findall(bare), bare.rpartition(" : ")[2]


def parse_body(lines):
    """Takes lines up to the brace that closes a region. Gives its ops, and that line."""
    ops = []
    for line in lines:
        if line.startswith("}"):
            return ops, line
        names, name, text = re.fullmatch(r"(?:(%[^=]*) = )?([\w.^]+)(.*)", line).groups()
        results = []
        for value, count in re.findall(r"(%[\w$.-]+)(?::(\d+))?", names or ""):
            results += [f"{value}#{n}" for n in range(int(count))] if count else [value]
        ops.append(Op(results, name, text.removesuffix(" {")))
        while line.endswith("{"):
            region, line = parse_body(lines)
            ops[-1].regions.append(region)
    raise ValueError("a region does not end")


def width(kind):
    return 64 if kind == "index" else int(re.fullmatch(r"i(\d+)", kind)[1])


def unsigned(value, kind):
    return value % (1 << width(kind))


def wrap(value, kind):
    half = 1 << width(kind) - 1
    return value & 1 if kind == "i1" else (value + half) % (2 * half) - half


def signed(value, kind):
    return -value if kind == "i1" else value


def truncated(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


# By their names less "si", "ui" or "i". A program never divides by zero: MLIR does not define that.
ARITHMETIC = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "xor", "floordiv")},
    "and": operator.and_,
    "or": operator.or_,
    "shl": operator.lshift,
    "shr": operator.rshift,
    "min": min,
    "max": max,
    "div": truncated,
    "rem": lambda a, b: a - b * truncated(a, b),
    "ceildiv": lambda a, b: -(-a // b),
}


class Run:
    def __init__(self, host, values):
        self.host, self.values = host, values

    def region(self, ops):
        """Gives the operands of its terminator."""
        for op in ops:
            if op.name in ("return", "scf.yield", "scf.condition"):
                return self.read(op.operands)
            name = op.name.rpartition(".")[2]
            if op.name.startswith("scf."):
                results = getattr(self, f"scf_{name}")(op)
            elif op.name.startswith("arith."):
                results = [self.arith(op, name, *self.read(op.operands))]
            elif op.name[0] == "^":
                continue
            else:
                method = getattr(self.host, "require" if name == "assert" else name)
                results = method(op, *self.read(op.operands))
            self.write(op.results, results or [])
        return []

    def read(self, names):
        return [self.values[name] for name in names]

    def write(self, names, values):
        self.values.update(zip(names, values, strict=True))

    def arith(self, op, name, *operands):
        if name == "constant":
            return self.host.scalar(*op.text.strip().partition(" : ")[::2])
        if name == "select":
            return operands[1] if operands[0] else operands[2]
        source, _, result = op.type.partition(" to ")
        relation = op.text.split(",")[0].strip()
        is_unsigned = relation[0] == "u" if name == "cmpi" else name.endswith("ui")
        operands = [(unsigned if is_unsigned else signed)(value, source) for value in operands]
        if name == "cmpi":
            return int(getattr(operator, relation[-2:])(*operands))
        if result:
            return wrap(operands[0], result)
        return wrap(ARITHMETIC[re.sub("[su]?i$", "", name)](*operands), source)

    def scf_if(self, op):
        chosen = op.regions[0 if self.values[op.operands[0]] else 1 :]
        return self.region(chosen[0]) if chosen else []

    def scf_execute_region(self, op):
        return self.region(op.regions[0])

    def scf_for(self, op):
        counter, *bounds = op.operands[:4]
        kind = op.type if re.fullmatch(r"i\d+", op.type) else "index"
        bounds, carried = self.read(bounds), self.read(op.operands[5::2])
        if op.text.startswith(" unsigned"):
            bounds = [unsigned(bound, kind) for bound in bounds]
        for step in range(*bounds):
            self.write([counter, *op.operands[4::2]], [wrap(step, kind), *carried])
            carried = self.region(op.regions[0])
        return carried

    def scf_while(self, op):
        (before, after), carried = op.regions, self.read(op.operands[1::2])
        while True:
            self.write(op.operands[::2], carried)
            goes_on, *passed = self.region(before)
            if not goes_on:
                return passed
            self.write(after[0].operands if passed else [], passed)
            carried = self.region(after)
