"""From the launches of one call to its counts. Both sides go through this same code."""

import collections
import dataclasses
import functools
import itertools
import math

from . import sass, trace
from .chips import WARP, round_up


@dataclasses.dataclass(frozen=True)
class Launch:
    ptx: str
    kernel: str
    grid: tuple
    block: tuple
    dynamic_shared: int
    arguments: list  # integers; a float is its bits, and a tensor map is 0

    @property
    def warps(self):
        return -(-math.prod(self.block) // WARP)


@dataclasses.dataclass(frozen=True)
class Counts:
    """Those of a kernel are of the one that issues most of the call's instructions."""

    loop: float  # instructions for the case's unit of work
    overall: float  # the same, with all that is outside the main loop
    registers: int
    shared: int
    resident_warps: int
    barriers: int  # the most that one warp meets in the main loop
    widest_load: float
    widest_store: float
    stack: int  # the largest of any kernel that was assembled
    advisories: list
    listing: str


def unravel(number, extents):
    return number % extents[0], number // extents[0] % extents[1], number // math.prod(extents[:2])


def warp_inputs(launch, chip, block_number, warp):
    bank = bytearray(chip.parameters_at)
    bank[:24] = b"".join(n.to_bytes(4, "little") for n in (*launch.block, *launch.grid))
    layout = sass.parameter_layout(launch.ptx, launch.kernel)
    for (size, alignment), value in itertools.zip_longest(layout, launch.arguments, fillvalue=0):
        bank += bytes(round_up(len(bank), alignment) - len(bank)) + value.to_bytes(size, "little")
    inputs = {"SR_LANEID": 0, "SR_CgaCtaId": 0}
    for at in range(0, len(bank), 4):
        inputs[f"c[0x0][{at:#x}]"] = int.from_bytes(bank[at : at + 4], "little")
    places = unravel(warp * WARP, launch.block), unravel(block_number, launch.grid)
    for axis, thread, block in zip("XYZ", *places, strict=True):
        inputs |= {f"SR_TID.{axis}": thread, f"SR_CTAID.{axis}": block}
    return inputs


# These weigh an instruction.


def issued(instruction):
    return 1


def barriers(instruction):
    return instruction.name == "BAR" and "ARV" not in instruction.modifiers


def waits(instruction):
    return barriers(instruction) or instruction.is_mbarrier_wait


def products(instruction):
    return instruction.tensor_products


def fused_products(instruction):
    return WARP * (instruction.name == "FFMA")


def moved_bytes(instruction):
    return (
        WARP * instruction.bytes if instruction.is_global_load or instruction.is_global_store else 0
    )


@functools.cache
def block_total(weigh, block):
    return sum(map(weigh, block.instructions))


def total(weigh, *paths):
    return sum(block_total(weigh, block) for path in paths for block in path)


def main_loop(path, work):
    """Gives the usual turn of a warp's main loop, and how many such turns its whole work makes.

    A turn goes from a barrier, or a wait on an mbarrier, to the next time that the warp meets the
    same one. It is the one met most often whose turns multiply, or any in a warp that only loads.
    The median turn is neither a masked tile nor one with an epilogue.
    """
    own_work = total(work, path)
    for anchor, count in collections.Counter(path).most_common():
        if count < 3 or not block_total(waits, anchor):
            continue
        places = [at for at, block in enumerate(path) if block is anchor]
        turns = [path[a:b] for a, b in itertools.pairwise(places)]
        turn = sorted(turns, key=lambda turn: total(issued, turn))[len(turns) // 2]
        if not own_work:
            return turn, count
        if total(work, turn):
            return turn, own_work / total(work, turn)
    return (path, 1) if own_work else ([], 0)


def streaming_loop(paths):
    """The blocks of the loop that holds a streaming kernel's accesses. Without one, it is all."""
    blocks = list(dict.fromkeys(block for path in paths for block in path))
    stores = (block for block in blocks if any(i.is_global_store for i in block.instructions))
    loop = trace.outermost_loop(max(stores, key=paths[0].count, default=blocks[0]))
    inside = [block for path in paths for block in path if block in loop]
    return loop if total(moved_bytes, inside) > 0.9 * total(moved_bytes, *paths) else set(blocks)


def listing(title, blocks, loops):
    """The SASS, with how often the block's warps together issue each line in a turn of the loop."""
    times = collections.Counter(block for loop in loops for block in loop)
    lines = [
        f"{times[block] or '':>6} {instruction.address:05x} {instruction}".rstrip()
        + (f" = {block.target.instructions[0].address:05x}" if is_jump else "")
        for block in blocks
        for instruction in block.instructions
        for is_jump in [block.target and instruction is block.last]
    ]
    names = collections.Counter(i.name for loop in loops for b in loop for i in b.instructions)
    mix = ", ".join(f"{count} {name}" for name, count in names.most_common())
    return "\n".join([f"// {title}", f"// {mix}", *lines, ""])


class Traced:
    """The first, the middle and the last block of a launch stand for all."""

    def __init__(self, launch, assembly, case):
        self.launch, self.assembly = launch, assembly
        self.code = trace.basic_blocks(assembly.code[launch.kernel])
        self.blocks = math.prod(launch.grid)
        self.samples = [
            [
                trace.follow(self.code, warp_inputs(launch, case.chip, number, warp))
                for warp in range(launch.warps)
            ]
            for number in sorted({0, self.blocks // 2, self.blocks - 1})
        ]

    def total(self, weigh):
        return self.blocks * sum(total(weigh, *paths) for paths in self.samples) / len(self.samples)

    def most(self, weigh):
        return self.blocks * max(total(weigh, *paths) for paths in self.samples)

    def widest(self, kind):
        blocks = {block for paths in self.samples for path in paths for block in path}
        return max((i.bytes for b in blocks for i in b.instructions if getattr(i, kind)), default=0)


def check_work(found, needed, what):
    """A warp that was followed wrongly, out of a loop too soon, must not pass for a fast one."""
    if found < 0.99 * needed:
        raise trace.Lost(f"its warps were seen to do {found / needed:.0%} of the {what}")


def count(case, launches, assemble):
    kernels = [Traced(launch, assemble(launch), case) for launch in launches]
    main = max(kernels, key=lambda kernel: kernel.total(issued))
    instructions = sum(kernel.total(issued) for kernel in kernels)
    if case.products:
        work = fused_products if case.element == "f32" else products
        check_work(sum(kernel.most(work) for kernel in kernels), case.products, "products")
        paths = max(main.samples, key=lambda paths: total(work, *paths))
        loops, turns = zip(*(main_loop(path, work) for path in paths), strict=True)
        in_loops = sum(total(issued, loop) * n for loop, n in zip(loops, turns, strict=True))
        loop = in_loops / total(work, *paths) * case.unit_products
        overall = instructions / sum(kernel.total(work) for kernel in kernels) * case.unit_products
    else:
        check_work(sum(kernel.most(moved_bytes) for kernel in kernels), case.bytes, "accesses")
        paths = main.samples[0]
        inside = streaming_loop(paths)
        loops = [[block for block in path if block in inside] for path in paths]
        outside = main.total(issued) * (1 - total(issued, *loops) / total(issued, *paths))
        overall = instructions * WARP / math.prod(case.shapes[0])
        loop = overall * (1 - outside / instructions)
    launch, resources = main.launch, main.assembly.resources[main.launch.kernel]
    shared = resources.static_shared + launch.dynamic_shared
    title = f"{launch.kernel}: {launch.grid} blocks of {launch.block}, in a call of {len(launches)}"
    return Counts(
        loop,
        overall,
        resources.registers,
        shared,
        case.chip.resident_warps(launch.warps, resources.registers, shared, main.blocks),
        max(total(barriers, loop) for loop in loops),
        main.widest("is_global_load"),
        main.widest("is_global_store"),
        max(r.stack for kernel in kernels for r in kernel.assembly.resources.values()),
        sorted({code for kernel in kernels for code in kernel.assembly.advisories}),
        listing(title, main.code, loops),
    )
