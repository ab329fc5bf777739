"""Reads what nvdisasm and `ptxas -v` print."""

import dataclasses
import math
import re

LINE = re.compile(r"\s*/\*([0-9a-f]{4,})\*/\s+(?:@(!?\w+)\s+)?([\w.]+)\s*(.*?)\s*;")
TMA = math.inf  # as the width of an access


@dataclasses.dataclass(frozen=True)
class Instruction:
    """`@!P0 LDG.E.128 R4, [R2.64]` has a guard, a name, two modifiers and two operands."""

    address: int
    guard: str | None
    name: str
    modifiers: tuple
    operands: tuple

    def __str__(self):
        guard = f"@{self.guard}" if self.guard else ""
        return f"{guard:>6} {'.'.join((self.name, *self.modifiers))} {', '.join(self.operands)}"

    @property
    def label(self):
        return self.operands[-1].split("`(")[-1].rstrip(")")

    @property
    def bytes(self):
        """That one lane moves, if this is a load or a store."""
        if self.name in ("UTMALDG", "UTMASTG", "UBLKCP"):
            return TMA
        sizes = {"128": 16, "64": 8, "U16": 2, "S16": 2, "U8": 1, "S8": 1}
        return next((sizes[word] for word in self.modifiers if word in sizes), 4)

    @property
    def is_global_load(self):
        is_dummy = self.guard == "!PT"
        return self.name in ("LDG", "LDGSTS", "UTMALDG") and not is_dummy

    @property
    def is_global_store(self):
        return self.name in ("STG", "UTMASTG")

    @property
    def is_mbarrier_wait(self):
        return self.name == "SYNCS" and "PHASECHK" in self.modifiers

    @property
    def tensor_products(self):
        """One warp's share of the multiply-adds. A wgmma into RZ only closes a group."""
        if self.name.endswith("GMMA") and self.operands[0] != "RZ":
            return math.prod(map(int, self.modifiers[0].split("x"))) // 4
        if self.name in ("HMMA", "QMMA", "IMMA"):
            return math.prod(map(int, re.fullmatch(r"(16|8)(8)(\d+)", self.modifiers[0]).groups()))
        return 0


@dataclasses.dataclass
class Code:
    instructions: list = dataclasses.field(default_factory=list)
    labels: dict = dataclasses.field(default_factory=dict)  # to positions in that list


def parse_disassembly(text):
    """Gives each kernel's code, with the subroutines that follow it, by its name."""
    kernels, code = {}, None
    for line in text.splitlines():
        if section := re.match(r"\s*\.section\s+\.text\.([^,\s]+)", line):
            code = kernels[section[1]] = Code()
        elif code and (label := re.match(r"(\S+):$", line)):
            code.labels[label[1]] = len(code.instructions)
        elif code and (found := LINE.match(line)):
            name, *modifiers = found[3].split(".")
            operands = tuple(found[4].replace(".reuse", "").split(", ")) if found[4] else ()
            address = int(found[1], 16)
            code.instructions.append(
                Instruction(address, found[2], name, tuple(modifiers), operands)
            )
    return kernels


@dataclasses.dataclass(frozen=True)
class Resources:
    registers: int
    static_shared: int
    stack: int


def parse_resources(log):
    """Gives each kernel's, by its name."""

    def number(pattern, text):
        return max(map(int, re.findall(pattern, text)), default=0)

    patterns = r"Used (\d+) registers", r"(\d+) bytes smem", r"(\d+) bytes stack frame"
    return {
        part.split("'")[0]: Resources(*(number(pattern, part) for pattern in patterns))
        for part in log.split("Compiling entry function '")[1:]
    }


def parse_advisories(log):
    """The codes by which ptxas says that it serialized a wgmma, added a wait, or the like."""
    return sorted(set(re.findall(r"\bC75\d\d\b", log)))


def parameter_layout(ptx, kernel):
    """The size and the alignment of each of a kernel's parameters."""
    heading = re.search(rf"\.entry {re.escape(kernel)}\(([^)]*)\)", ptx)[1]
    layout = []
    for text in filter(str.strip, heading.split(",")):
        size = int(re.search(r"\.[busf](\d+)\b", text)[1]) // 8
        if array := re.search(r"\.align (\d+) .*\[(\d+)\]", text):
            layout.append((size * int(array[2]), int(array[1])))
        else:
            layout.append((size, size))
    return layout
