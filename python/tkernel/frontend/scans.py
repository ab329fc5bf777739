"""Scans and folds: bodies that go along one axis in order."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from .combiners import Combine, Combiner, several, typed_like
from .expressions import Axis, Expr, Value, is_weak
from .functions import where
from .origins import mistake
from .promotion import expression
from .reductions import Combined, max, min, prod, sum
from .scalars import is_float

Values: TypeAlias = "Value | Sequence[Value]"


def _checked(axis: object) -> Axis:
    if not isinstance(axis, Axis):
        raise mistake("a scan or a fold goes along an index of its stage, or along a reduce_axis")
    return axis


def _in_order(made: Combined, word: str, axis: Axis, reverse: bool, exclusive: bool) -> Combined:
    if exclusive and axis.reduces:
        raise mistake(f"along a reduce_axis, a {word} keeps only its last state; drop exclusive")
    made.word, made.flags = word, " reverse" * reverse + " exclusive" * exclusive
    made.along = None if axis.reduces else axis
    return made


def _axes(axis: Axis) -> list[Axis]:
    return [axis] if _checked(axis).reduces else []


def _cumulative(like: Callable[..., Combined]) -> Callable[..., Combined]:
    def scanning(
        value: Value, axis: Axis, *, reverse: bool = False, exclusive: bool = False, **types: object
    ) -> Combined:
        if _checked(axis).reduces:
            raise mistake(f"along a reduce_axis, use tkernel.{like.__name__}")
        total = like(value, Axis("any", 1, reduces=True), **types)
        made = Combined(total.how, total.values, [])
        return _in_order(made, "scan", axis, reverse, exclusive)

    scanning.__doc__ = f"The {like.__name__} so far, along an index of the stage."
    return scanning


cumsum, cumprod, cummax, cummin = map(_cumulative, (sum, prod, max, min))


def scan(
    value: Values,
    axis: Axis,
    combine: Combine,
    init: "Values | None" = None,
    *,
    reverse: bool = False,
    exclusive: bool = False,
) -> Combined:
    """What `combine(earlier, later)` gives so far. It must be associative, but need not commute.

    If `value` is a tuple, so are both arguments, `init` and the stage. Without `init`, each row
    starts from its first value.
    """
    values, in_tuple = list(map(expression, several(value))), isinstance(value, tuple | list)
    if not values:
        raise mistake("a scan needs at least one value")
    if init is None and (exclusive or _checked(axis).reduces):
        raise mistake("a scan needs init if it is exclusive, or goes along a reduce_axis")
    dtypes = [each.dtype for each in values]
    initial = [] if init is None else typed_like(init, dtypes, "init")
    if any(each.varies for each in initial):
        raise mistake("the init of a scan cannot depend on an index or an element; use a fold")
    made = Combined(Combiner(combine, dtypes, in_tuple), values, _axes(axis), initial)
    made.in_tuple = in_tuple
    return _in_order(made, "scan", axis, reverse, exclusive)


def _state(init: Values, values: list[Expr]) -> list[Expr]:
    """A Python number takes the type of the value in its place, or else of the first."""
    state = []
    for n, each in enumerate(several(init)):
        like = values[n if n < len(values) else 0].dtype
        adapts = is_weak(each) and (is_float(like) or type(each) is int)
        state.append(expression(each, like if adapts else None))
    return state


def fold(
    value: Values,
    axis: Axis,
    step: Callable[[Any, Any], Any],
    init: Values,
    *,
    reverse: bool = False,
    exclusive: bool = False,
) -> Combined:
    """Carries a state along the axis: from `init`, it becomes `step(state, value)`.

    Along an index of the stage it keeps every state, and along a reduce_axis the last. `value` and
    `init` may each be a tuple.
    """
    values = list(map(expression, several(value)))
    if not values or not several(init):
        raise mistake("a fold needs at least one value, and one init")
    if not callable(step):
        raise mistake(f"a step is a function of the state and the value, but got {step!r}")
    initial, count = _state(init, values), len(values)
    in_tuple, starts_late = isinstance(init, tuple | list), any(each.varies for each in initial)
    if starts_late:
        if exclusive or _checked(axis).reduces:
            raise mistake(
                "init can depend on an index or an element only in an inclusive fold that keeps "
                "every state; for the last state, use tkernel.update with onto"
            )
        # The body yields each row's init too, and the first step takes that for its state.
        values += [*initial, axis == (axis.extent - 1 if reverse else 0)]
        initial = [expression(0).astype(each.dtype) for each in initial]

    def advance(state: Sequence[Expr], given: Sequence[Expr]) -> object:
        if starts_late:
            state = [where(given[-1], given[count + n], each) for n, each in enumerate(state)]
        own = tuple(given[:count]) if isinstance(value, tuple | list) else given[0]
        return step(tuple(state) if in_tuple else state[0], own)

    types, taken = ([each.dtype for each in group] for group in (initial, values))
    made = Combined(Combiner(advance, types, True, taken=taken), values, _axes(axis), initial)
    made.in_tuple = in_tuple
    return _in_order(made, "fold", axis, reverse, exclusive)
