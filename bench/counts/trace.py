"""Follows one warp through a kernel's SASS, to find the instructions that it issues.

Integer arithmetic is carried out for lane 0, from the launch's real arguments. So loops run as
often as they would, and masks, roles and variants are chosen as on a GPU. The tensors' data is
unknown. A branch on it takes the shorter way, which leaves out slow paths, and a wait on an
mbarrier succeeds at once.
"""

import dataclasses
import heapq
import itertools
import math

from . import integers

ENDS_BLOCK = {"BRA", "BRX", "EXIT", "CALL", "RET", "BPT"}
CALL_COST = 1000  # so that a way around a subroutine always counts as shorter
MOST_BLOCKS = 200_000


class Lost(Exception):
    """The warp cannot be followed."""


@dataclasses.dataclass(eq=False)
class Block:
    """A basic block."""

    instructions: list
    next: "Block | None" = None
    target: "Block | None" = None
    distance: float = math.inf  # in instructions, to the nearest EXIT
    steps: list | None = None
    is_shorter: bool | None = None  # whether to take its branch, if that depends on data

    @property
    def last(self):
        return self.instructions[-1]

    @property
    def conditions(self):
        """Of its last instruction."""
        last = self.last
        more = [text for text in last.operands if integers.PREDICATE.match(text.lstrip("!"))]
        return [text for text in (last.guard, *more) if text]

    @property
    def successors(self):
        name, is_sure = self.last.name, not self.conditions and "DIV" not in self.last.modifiers
        leaves = name in ENDS_BLOCK and name != "CALL" and is_sure
        return [b for b in (None if leaves else self.next, name == "BRA" and self.target) if b]


def basic_blocks(code):
    count = len(code.instructions)
    after = (at + 1 for at, i in enumerate(code.instructions) if i.name in ENDS_BLOCK)
    starts = sorted({0, count, *code.labels.values(), *after})
    blocks = {a: Block(code.instructions[a:b]) for a, b in zip(starts, starts[1:], strict=False)}
    for start, block in blocks.items():
        block.next = blocks.get(start + len(block.instructions))
        if block.last.name in ("BRA", "CALL"):
            block.target = blocks.get(code.labels.get(block.last.label))
    find_distances(list(blocks.values()))
    return list(blocks.values())


def find_distances(blocks):
    sources = {block: [] for block in blocks}
    for block in blocks:
        for successor in block.successors:
            sources[successor].append(block)
    queue = [(0, id(block), block) for block in blocks if block.last.name in ("EXIT", "RET")]
    heapq.heapify(queue)
    while queue:
        beyond, _, block = heapq.heappop(queue)
        if block.distance == math.inf:
            is_call = block.last.name == "CALL"
            block.distance = beyond + len(block.instructions) + CALL_COST * is_call
            for source in sources[block]:
                heapq.heappush(queue, (block.distance, id(source), source))


def reachable(block):
    found, due = set(), [block]
    while due:
        new = set(due.pop().successors) - found
        found |= new
        due += new
    return found


def outermost_loop(block):
    """The blocks that lie on a cycle with this one."""
    return {other for other in reachable(block) if block in reachable(other)}


def steps_of(block):
    """Each is a guard, the names written, and a function or None. Runs of the latter are merged."""
    steps = []
    for instruction in block.instructions:
        written, evaluate = integers.meaning(instruction)
        guard = instruction.guard and integers.reader(instruction.guard)
        if evaluate or guard:
            steps.append((guard, written, evaluate))
        elif steps and isinstance(steps[-1][1], dict):
            steps[-1][1].update(dict.fromkeys(written))
        else:
            steps.append((None, dict.fromkeys(written), None))
    return steps


def run(block, state):
    block.steps = block.steps or steps_of(block)
    for guard, written, evaluate in block.steps:
        try:
            if guard and not guard(state):
                continue
            state.update(
                zip(written, evaluate(state), strict=False) if evaluate else dict.fromkeys(written)
            )
        except integers.Unknown as unknown:
            state.update(dict.fromkeys(written, unknown.cause))
        state.update(integers.CONSTANTS)


def condition(block, state):
    """Whether its last instruction takes effect, or None if that depends on data."""
    if "DIV" in block.last.modifiers:  # for a warp that has diverged
        return False
    try:
        return all(integers.reader(text)(state) for text in block.conditions)
    except integers.Unknown as unknown:
        if unknown.cause:
            place = f"{block.last.address:#x}"
            raise Lost(f"the branch at {place} needs a model of {unknown.cause}") from None
        return None


def looks_shorter(block, *_):
    return block.last.name == "BRA" and block.target.distance < block.next.distance


def is_shorter(block, state, returns):
    """Tries both sides, since a jump over a fast path may set a flag that leads into the slow one.

    Each runs until it is back at this branch, or ends. They are compared if they do the same work.
    """
    if block.last.name != "BRA" or math.inf in (block.target.distance, block.next.distance):
        return looks_shorter(block)  # one side exits at once, or traps
    if block.is_shorter is None:
        sides = []
        for start in block.target, block.next:
            later = walk(start, dict(state), list(returns), looks_shorter)
            way = itertools.takewhile(lambda other: other is not block, later)
            issued = [instruction for other in way for instruction in other.instructions]
            work = [(i.tensor_products, i.is_global_store, i.name == "EXIT") for i in issued]
            cost = sum(CALL_COST if i.name == "CALL" else 1 for i in issued)
            sides.append((cost, [kind for kind in work if any(kind)]))
        (taken, work), (passed, other_work) = sides
        block.is_shorter = taken < passed if work == other_work else looks_shorter(block)
    return block.is_shorter


def walk(block, state, returns, guess):
    for _ in range(MOST_BLOCKS):
        yield block
        run(block, state)
        name = block.last.name
        is_taken = name in ENDS_BLOCK and condition(block, state)
        if not (guess(block, state, returns) if is_taken is None else is_taken):
            block = block.next
        elif name == "EXIT":
            return
        elif name == "RET":
            block = returns.pop()
        elif block.target:
            returns += [block.next] if name == "CALL" else []
            block = block.target
        else:
            raise Lost(f"it reaches {str(block.last).strip()} at {block.last.address:#x}")
    raise Lost(f"it does not leave the loop at {block.last.address:#x}")


def follow(blocks, inputs):
    """Gives the blocks that a warp runs, in order. `inputs` has its constants and its place."""
    return list(walk(blocks[0], inputs | integers.CONSTANTS, [], is_shorter))
