"""Draws a scan, a fold or a masked reduction, with stages around it and a schedule.

All arithmetic is on i32, where it wraps and so is exact in any order.
"""

from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np

SIZES = [0, 1, 1, 2, 3, 5, 8, 9, 16, 17]
LENGTHS = [0, 1, 2, 7, 8, 31, 33, 40, 64, 70, 129, 300]
FACTORS = [1, 2, 3, 4, 4, 5, 8, 8, 16, 32]
LOWEST = np.iinfo(np.int32).min


@dataclass
class Combiner:
    """`step` takes the state and the element x, which the body yields as `yielded`."""

    word: str
    step: object
    start: tuple
    region: str = ""
    yielded: str = "%x : i32"


AFFINE = """combine {
^bb0(%b: i32, %a: i32, %d: i32, %c: i32):
  %ac = arith.muli %a, %c : i32
  %bc = arith.muli %b, %c : i32
  %sum = arith.addi %bc, %d : i32
  tk.yield %sum, %ac : i32, i32
}"""
XOR = """combine {
^bb0(%a: i32, %b: i32):
  %both = arith.xori %a, %b : i32
  tk.yield %both : i32
}"""
HASH = """step {
^bb0(%h: i32, %v: i32, %odd: i1):
  %more = arith.muli %h, %c3 : i32
  %mixed = arith.xori %more, %v : i32
  %less = arith.subi %v, %h : i32
  %next = arith.select %odd, %mixed, %less : i32
  tk.yield %next : i32
}"""
COMBINERS = [
    Combiner("scan add", lambda s, x: (s[0] + x,), (0,)),
    Combiner("scan max", lambda s, x: (np.maximum(s[0], x),), (LOWEST,)),
    Combiner(
        "scan",
        lambda s, x: (s[0] * (x | 1) + x, s[1] * (x | 1)),
        (3, 3),
        AFFINE,
        "%x, %factor : i32, i32",
    ),
    Combiner(
        "fold",
        lambda s, x: (np.where(x & 1, s[0] * 3 ^ x, x - s[0]),),
        (3,),
        HASH,
        "%x, %bit : i32, i1",
    ),
]
REDUCTIONS = [
    Combiner("reduce add", COMBINERS[0].step, (0,)),
    Combiner("reduce max", COMBINERS[1].step, (LOWEST,)),
    Combiner("reduce", lambda s, x: (s[0] ^ x,), (3,), XOR),
]


@dataclass(eq=False)
class Loop:
    handle: str
    is_swept: bool
    extent: int = 0  # 0 if it is not known
    kind: str = ""


class Sweep:
    """Y = follow(S), where S sweeps one axis of P = X + 1. P and Y may be left out."""

    def __init__(self, rng):
        self.rng, rank = rng, rng.choice([1, 2, 2, 2, 3, 3])
        self.axis = rng.randrange(rank)
        self.shape = [rng.choice(LENGTHS if d == self.axis else SIZES) for d in range(rank)]
        self.static = [rng.random() < 0.5 for _ in range(rank)]
        self.rows = [d for d in range(rank) if d != self.axis]
        self.reduces = rng.random() < 0.3
        self.how = rng.choice(REDUCTIONS if self.reduces else COMBINERS)
        self.keeps_all = not self.reduces and (not self.how.region or rng.random() < 0.6)
        self.kept = list(range(rank)) if self.keeps_all else self.rows
        self.reverse = not self.reduces and rng.random() < 0.4
        self.exclusive = self.keeps_all and rng.random() < 0.3
        self.onto = not self.keeps_all and len(self.how.start) == 1 and rng.random() < 0.2
        self.draw_mask(rng.random() < (1 if self.reduces else 0.25 if self.keeps_all else 0.6))
        may_start = self.how.region == AFFINE and self.keeps_all and not self.exclusive
        self.starts_itself = may_start and not self.tests and rng.random() < 0.5
        self.has_producer = rng.random() < 0.25
        self.has_follower = not self.onto and rng.random() < 0.4
        sums = self.has_follower and self.kept and rng.random() < 0.5
        self.summed = rng.choice(self.kept) if sums else None
        self.final = [d for d in self.kept if d != self.summed]

    def draw_mask(self, wanted):
        rng = self.rng
        self.row = rng.choice(self.rows) if self.rows else None
        self.tests = rng.sample(["from", "below", "causal", "window"], wanted * rng.randint(1, 2))
        self.offsets = rng.choice(["i32", "i64", "index"])
        self.selects = not self.how.region and rng.random() < 0.3
        self.unsigned = rng.random() < 0.2

    # --- The program -----------------------------------------------------------------------------

    def type(self, axes, element="i32"):
        extents = "".join(f"{self.shape[d] if self.static[d] else '?'}x" for d in axes)
        return f"memref<{extents}{element}>"

    def parameter(self, name, axes, element="i32"):
        names = ",".join(f"N{d}" for d in axes)
        return f"%{name}: {self.type(axes, element)}" + f' {{tk.shape = "{names}"}}' * bool(axes)

    def at(self, name, axes):
        return f"%{name}[{', '.join(f'%i{d}' for d in axes)}]"

    def alloc(self, name, axes):
        extents = ", ".join(f"%n{d}" for d in axes if not self.static[d])
        return f"%{name} = tk.alloc{f'({extents})' if extents else ''} : {self.type(axes)}"

    def condition(self, test):
        k, own = f"%i{self.axis}", [self.row] * (self.row is not None)
        row = f"%i{self.row}" if own else "%seven"
        if test == "causal":
            return [
                f"%reach = arith.muli {row}, %seven : index",
                f"%causal = arith.cmpi sle, {k}, %reach : index",
            ]
        if test == "window":
            return [
                f"%back = arith.subi {k}, {row} : index",
                "%window = arith.cmpi sgt, %back, %seven : index",
            ]
        name, kind = ("Low", "sge") if test == "from" else ("High", "slt")
        kind = "u" + kind[1:] if self.unsigned else kind
        lines = [f"%{test}.0 = memref.load {self.at(name, own)} : {self.type(own, self.offsets)}"]
        if self.offsets == "index":
            return [*lines, f"%{test} = arith.cmpi {kind}, {k}, %{test}.0 : index"]
        if len(self.shape) % 2:
            cast = f"%{test}.1 = arith.index_cast {k} : index to {self.offsets}"
            return [
                *lines,
                cast,
                f"%{test} = arith.cmpi {kind}, %{test}.1, %{test}.0 : {self.offsets}",
            ]
        cast = f"%{test}.1 = arith.index_cast %{test}.0 : {self.offsets} to index"
        return [*lines, cast, f"%{test} = arith.cmpi {kind}, {k}, %{test}.1 : index"]

    def body(self):
        lines, every = [], range(len(self.shape))
        for test in self.tests:
            lines += self.condition(test) + [f"tk.where %{test}"] * (not self.selects)
        source = "P" if self.has_producer else "X"
        lines.append(
            f"%x{len(self.tests)} = memref.load {self.at(source, every)} : {self.type(every)}"
        )
        for n, test in reversed(list(enumerate(self.tests))):
            other = "%empty" if self.selects else f"%x{n + 1}"
            lines.append(f"%x{n} = arith.select %{test}, %x{n + 1}, {other} : i32")
        lines += ["%factor = arith.ori %x0, %c1 : i32", "%bit = arith.trunci %x0 : i32 to i1"]
        return [*lines, "tk.yield " + self.how.yielded.replace("%x", "%x0")]

    def header(self):
        names = ["S" if self.has_follower else "Y", "Unread"][: len(self.how.start)]
        text = f'tk.compute "S" {", ".join(self.at(name, self.kept) for name in names)} '
        extent = self.shape[self.axis] if self.static[self.axis] else f"%n{self.axis}"
        text += f"{self.how.word}(%i{self.axis}{'' if self.keeps_all else f' in {extent}'})"
        text += " reverse" * self.reverse + " exclusive" * self.exclusive
        if self.how.region and not self.starts_itself:
            text += f" init({', '.join(['%c3'] * len(names))})"
        return (
            text + " onto" * self.onto + f" : {', '.join([self.type(self.kept)] * len(names))} {{"
        )

    def source(self):
        every, own = range(len(self.shape)), [self.row] * (self.row is not None)
        parameters = [self.parameter("X", every), self.parameter("Y", self.final)]
        parameters += [self.parameter(name, own, self.offsets) for name in ("Low", "High")]
        lines = [f"func.func @f({', '.join(parameters)}) {{", "%seven = arith.constant 7 : index"]
        lines += [f"%c{n} = arith.constant {n} : i32" for n in (1, 3)]
        lines.append(f"%empty = arith.constant {self.how.start[0]} : i32")
        lines += [f"%n{d} = tk.dim %X[{d}] : {self.type(every)}" for d in every]
        lines += [
            self.alloc("P", every),
            self.alloc("S", self.kept),
            self.alloc("Unread", self.kept),
        ]
        if self.has_producer:
            lines += [
                f'tk.compute "P" {self.at("P", every)} : {self.type(every)} {{',
                f"%x = memref.load {self.at('X', every)} : {self.type(every)}",
                "%p = arith.addi %x, %c1 : i32\ntk.yield %p : i32\n}",
            ]
        lines += [self.header(), *self.body(), "} " + self.how.region]
        if self.has_follower:
            d = self.summed
            how = "" if d is None else f" reduce add(%i{d} in %n{d})"
            lines += [
                f'tk.compute "Y" {self.at("Y", self.final)}{how} : {self.type(self.final)} {{',
                f"%s = memref.load {self.at('S', self.kept)} : {self.type(self.kept)}",
                "%y = arith.muli %s, %c3 : i32\ntk.yield %y : i32\n}",
            ]
        return "\n".join([*lines, "return\n}\n"])

    # --- Its meaning -----------------------------------------------------------------------------

    @property
    def parameters(self):
        return [SimpleNamespace(name=name) for name in ("X", "Y", "Low", "High")]

    def arguments(self):
        rng, length = np.random.default_rng(self.shape), self.shape[self.axis]
        own = [self.shape[self.row]] if self.row is not None else []
        dtype = np.int32 if self.offsets == "i32" else np.int64
        ends = np.sort(rng.integers(-3, length + 4, (2, *own)), axis=0).astype(dtype)
        wild = rng.choice([np.iinfo(dtype).min, np.iinfo(dtype).max], ends.shape).astype(dtype)
        ends = np.where(rng.random(ends.shape) < 0.1, wild, ends)
        x = rng.integers(-99, 99, self.shape).astype(np.int32)
        y = np.full([self.shape[d] for d in self.final], 77, np.int32)
        return [x, y, np.array(ends[0]), np.array(ends[1])]

    def mask(self, low, high):
        grid = np.indices(self.shape)
        k, row = grid[self.axis], 7 if self.row is None else grid[self.row]
        if self.unsigned:
            low, high = (np.where(end < 0, 999, end) for end in (low, high))
        if self.row is not None:
            low, high = low[row], high[row]
        passes = {
            "from": k >= low,
            "below": k < high,
            "causal": k <= 7 * row,
            "window": k - row > 7,
        }
        return np.all([k >= 0, *(passes[test] for test in self.tests)], axis=0)

    def results(self):
        x, y, low, high = self.arguments()
        # A leading axis of 1 keeps every state an array, whose arithmetic wraps in silence.
        elements, mask = (
            np.moveaxis(array, self.axis, 0)[:, None]
            for array in (x + np.int32(self.has_producer), self.mask(low, high))
        )
        start = (0, 1) if self.starts_itself else (77,) if self.onto else self.how.start
        state = tuple(np.full(elements.shape[1:], value, np.int32) for value in start)
        states = np.zeros_like(elements)
        for k in range(len(elements))[:: -1 if self.reverse else 1]:
            before = state
            after = self.how.step(before, elements[k])
            state = tuple(np.where(mask[k], *pair) for pair in zip(after, before, strict=True))
            states[k] = (before if self.exclusive else state)[0]
        y = np.moveaxis(states[:, 0], 0, self.axis) if self.keeps_all else state[0][0]
        if self.has_follower:
            axes = () if self.summed is None else self.kept.index(self.summed)
            y = np.sum(np.multiply(y, np.int32(3)), axes, np.int32)
        return [x, y, low, high]


class SweepSchedule:
    """Mostly keeps the order that the stage needs, and now and then does not look."""

    def __init__(self, rng, sweep):
        self.rng, self.sweep, self.lines, self.handles = rng, sweep, [], 0
        if rng.random() < 0.3:
            return
        axes = sweep.kept if sweep.keeps_all else [*sweep.rows, sweep.axis]
        self.loops = [self.loop(d == sweep.axis, sweep.shape[d] * sweep.static[d]) for d in axes]
        self.lines.append(f'{self.names(self.loops)} = tk.loops "S"')
        is_cut = sweep.keeps_all and sweep.how.word != "fold" and rng.random() < 0.3
        if is_cut:
            blocks = self.split(self.swept()[0])
            self.lines.append(f'tk.rfactor {blocks.handle} as "totals"')
            blocks.is_swept = False
        for _ in range(rng.randint(0, 4)):
            rng.choice([self.split, self.split, self.reorder, self.fuse])()
        if sweep.reduces and self.swept() and rng.random() < 0.15:
            kept, total = rng.choice(self.swept()), len(self.swept()) > 1 and not sweep.how.region
            self.lines.append(f'tk.rfactor {kept.handle}{" total" * total} as "parts"')
            return
        self.mark()
        self.place(is_cut)

    def source(self):
        return "\n".join(["tk.schedule @f {", *self.lines, "}", ""]) if self.lines else ""

    def loop(self, is_swept, extent=0):
        self.handles += 1
        return Loop(f"%h{self.handles}", is_swept, extent)

    def names(self, loops):
        return ", ".join(loop.handle for loop in loops)

    def swept(self):
        return [loop for loop in self.loops if loop.is_swept]

    def careless(self):
        return self.rng.random() < 0.02

    def split(self, whole=None):
        whole, factor = whole or self.rng.choice(self.loops), self.rng.choice(FACTORS)
        how = self.rng.choice(["by {}"] * 4 + ["into {}", "by {} balanced"])
        outer = self.loop(whole.is_swept, factor * (how == "into {}"))
        parts = [outer, self.loop(whole.is_swept, factor * (how == "by {}"))]
        self.lines.append(f"{self.names(parts)} = tk.split {whole.handle} {how.format(factor)}")
        at = self.loops.index(whole)
        self.loops[at : at + 1] = parts
        return outer

    def reorder(self):
        in_order, shuffled = iter(self.swept()), self.rng.sample(self.loops, len(self.loops))
        if not self.sweep.reduces and not self.careless():
            shuffled = [next(in_order) if loop.is_swept else loop for loop in shuffled]
        self.loops = shuffled
        self.lines.append(f"tk.reorder {self.names(shuffled)}")

    def fuse(self):
        at = self.rng.randrange(len(self.loops))
        pair = self.loops[at : at + 2]
        if len(pair) == 2 and (self.careless() or not any(loop.is_swept for loop in pair)):
            self.loops[at : at + 2] = [fused := self.loop(False)]
            self.lines.append(f"{fused.handle} = tk.fuse {self.names(pair)}")

    def give(self, loop, kind):
        loop.kind = kind
        binds = "Idx" in kind
        self.lines.append(
            f"tk.bind {loop.handle} to {kind}" if binds else f"tk.{kind} {loop.handle}"
        )

    def mark(self):
        rng, free = self.rng, [loop for loop in self.loops if not loop.is_swept or self.careless()]
        kinds = rng.choice(
            [["parallel", "vectorize"], ["blockIdx.x", "threadIdx.x", "threadIdx.y"]]
        )
        if self.sweep.how.word != "fold" and self.swept() and rng.random() < 0.6:
            self.give(self.swept()[-1], kinds.pop(1))
        for loop, kind in zip([loop for loop in free if not loop.kind], kinds, strict=False):
            if rng.random() < 0.7 and ("thread" not in kind or 0 < loop.extent <= 8):
                self.give(loop, kind)
        short = [loop for loop in self.loops if not loop.kind and 0 < loop.extent <= 4]
        if short and rng.random() < 0.4:
            self.give(rng.choice(short), "unroll")

    def place(self, is_cut):
        rng, sweep = self.rng, self.sweep
        if sweep.has_producer and not is_cut and rng.random() < 0.7:
            self.lines.append(f'tk.compute_at "P" at {rng.choice(self.loops).handle}')
        elif not sweep.has_producer and rng.random() < 0.15:
            self.lines.append(
                f'tk.cache_read "S" arg 0 in local at {rng.choice(self.loops).handle} as "C"'
            )
        sites = [loop for loop in self.loops if sweep.keeps_all or not loop.is_swept]
        if not sweep.has_follower or not sites or not sweep.final:
            return
        if rng.random() < 0.2 and not is_cut:
            extra = sweep.summed is not None
            own = [self.loop(False) for _ in range(len(sweep.final) + extra)]
            if not any("block" in loop.kind or "thread" in loop.kind for loop in self.loops):
                self.lines.append(f'{self.names(own)} = tk.loops "Y"')
                self.lines.append(f'tk.compute_at "S" at {rng.choice(own).handle}')
        elif sweep.summed is None or rng.random() < 0.3:
            self.lines.append(f'tk.compute_at "Y" at {rng.choice(sites).handle}')
