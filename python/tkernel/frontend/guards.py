"""Finds under which conditions each part of an expression is needed.

Only loads and assertions can fail, so only they are guarded, and a `where` is a select. The text is
flat, however deep the `where`s are nested. In

    b = where(m, a + X[i], a)

X[i] is needed if m holds. `a` is needed if m holds or if it does not, so it is computed once, with
no guard. A part that is needed under several guards is computed under each, or, if they are many,
once under their union.
"""

from collections import defaultdict
from collections.abc import Iterator

from .expressions import Assertion, Choice, Expr, operands_first
from .origins import Origin
from .stages import Load
from .walks import post_order

_FEW_GUARDS = 4  # the bounds of a load are easier to prove under one guard than under a union
_MOST_COPIES = 64  # of each part, on average


class Guard:
    """A predicate: `parent` and a condition or its negation; with no parent, a union of guards."""

    def __init__(self, origin: Origin, parent: "Guard | None" = None, negates: bool = False):
        self.origin, self.parent, self.negates = origin, parent, negates
        self.inputs: list[Instance | Guard] = []
        self.depth: int = parent.depth + 1 if parent else 0
        self.latest = -1  # the last of its conditions, in the order of evaluation
        self.opposite: Guard | None = None


class Instance:
    """An expression that is right wherever its guard holds.

    Its inputs are its operands, and then the guard, if it has to test that.
    """

    def __init__(self, value: Expr, user: Origin) -> None:
        self.value, self.user = value, user
        self.inputs: list[Instance | Guard] = []


# Where a value is needed: under a guard, as one input of an instance or of another guard.
Use = tuple[Guard, Instance | Guard, int]


def _widest(guards: list[Guard]) -> dict[Guard, Guard]:
    """For each guard, the widest that it lies within and that the guards together cover."""
    levels: defaultdict[int, dict[Guard, None]] = defaultdict(dict)
    for guard in guards:
        levels[guard.depth][guard] = None
    covered, depth, least = set(guards), max(levels), min(levels)
    while depth >= least:
        for guard in levels[depth]:
            if guard.parent and guard in covered and guard.opposite in covered:
                covered.add(guard.parent)
                least = min(least, depth - 1)
            if guard.parent:
                levels[depth - 1][guard.parent] = None
        depth -= 1
    widest: dict[Guard, Guard] = {}
    for depth in range(least, max(levels) + 1):
        for guard in levels[depth]:
            if guard.parent in widest:
                widest[guard] = widest[guard.parent]
            elif guard in covered:
                widest[guard] = guard
    return {guard: widest[guard] for guard in guards}


class _Planner:
    def __init__(self, root: Expr) -> None:
        # Conditions come as early as they can, since a union may hold only those before its value.
        conditions = [v.operands[0] for v in operands_first([root]) if isinstance(v, Choice)]
        self.order = list(operands_first([*sorted(conditions, key=lambda c: c.height), root]))
        self.positions = {id(value): n for n, value in enumerate(self.order)}
        self.always = Guard(root.origin)
        self.uses: defaultdict[int, list[Use]] = defaultdict(list)
        self.sides: dict[tuple[Guard, int], tuple[Guard, Guard]] = {}

    def need(self, value: Expr, guard: Guard, user: Instance | Guard) -> None:
        """Adds an input to `user`, which `place` fills in when it comes to the value."""
        self.uses[id(value)].append((guard, user, len(user.inputs)))
        user.inputs.append(self.always)

    def split(self, guard: Guard, condition: Expr) -> tuple[Guard, Guard]:
        key = guard, id(condition)
        if key not in self.sides:
            then, otherwise = (Guard(condition.origin, guard, negates) for negates in (False, True))
            then.opposite, otherwise.opposite = otherwise, then
            for side in then, otherwise:
                side.latest = max(guard.latest, self.positions[id(condition)])
                self.need(condition, guard, side)
                side.inputs += [] if guard is self.always else [guard]
            self.sides[key] = then, otherwise
        return self.sides[key]

    def serving(self, value: Expr, guards: list[Guard]) -> dict[Guard, Guard]:
        """For each guard of a use, the guard of the instance that it gets."""
        if not value.may_fail or self.always in guards:
            return dict.fromkeys(guards, self.always)
        widest = _widest(guards)
        position = self.positions[id(value)]
        early = dict.fromkeys(guard for guard in widest.values() if guard.latest < position)
        if len(early) <= _FEW_GUARDS:
            return widest
        union = Guard(value.origin)
        union.inputs, union.latest = list(early), max(guard.latest for guard in early)
        return {guard: union if wide in early else wide for guard, wide in widest.items()}

    def instance(self, value: Expr, guard: Guard, user: Origin) -> Instance:
        made = Instance(value, user)
        guards = [guard] * len(value.operands)
        if isinstance(value, Choice):
            guards[1:] = self.split(guard, value.operands[0])
        for operand, own in zip(value.operands, guards, strict=True):
            self.need(operand, own, made)
        if isinstance(value, Load | Assertion) and guard is not self.always:
            made.inputs.append(guard)
        return made

    def place(self, value: Expr) -> int:
        """Gives each use of the value an instance, and counts those. Its users came before it."""
        uses = self.uses.pop(id(value))
        serving = self.serving(value, [guard for guard, _, _ in uses])
        instances: dict[Guard, Instance] = {}
        for guard, user, slot in uses:
            if (own := serving[guard]) not in instances:
                origin = user.value.origin if isinstance(user, Instance) else user.origin
                instances[own] = self.instance(value, own, origin)
            user.inputs[slot] = instances[own]
        return len(instances)


def _deepest_first(step: Instance | Guard) -> list[Instance | Guard]:
    """That order keeps few values live, where a chain would otherwise start with all its masks."""
    return sorted(step.inputs, key=lambda x: -x.value.height if isinstance(x, Instance) else 0)


def plan(root: Expr) -> Iterator[Instance | Guard]:
    """What to compute, each after its inputs. The root is the last."""
    planner, result = _Planner(root), Instance(root, root.origin)
    planner.need(root, planner.always, result)
    allowance = _MOST_COPIES * len(planner.order)
    for value in reversed(planner.order):
        allowance -= planner.place(value)
        if allowance < 0:
            raise value.origin.error(
                "this value decides too many of the conditions under which it is itself needed; "
                "give it a tkernel.compute of its own"
            )
    return post_order(result.inputs, _deepest_first)
