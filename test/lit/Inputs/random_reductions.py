"""Draws how a stage combines what it yields, and computes the results with NumPy."""

from dataclasses import dataclass

import numpy as np
from random_bodies import OPERATORS, op_for
from random_tensors import F16, F32

LARGEST_F16 = 65504


@dataclass
class Reduction:
    kind: str  # empty for a combiner of its own
    start: str  # `init` and `onto`
    results: list
    combiner: str = ""


def draw(program, stage, values, finds_position):
    """`values` has what is yielded for each output, over all the axes."""
    rng = program.rng
    rows = [v.reshape(*v.shape[: stage.spatial], np.prod(v.shape[stage.spatial :])) for v in values]
    onto = all(t.value is not None for t in stage.outputs) and rng.random() < 0.3
    if onto:
        program.is_repeatable = False
        rows = [after(t.value, row) for t, row in zip(stage.outputs, rows, strict=True)]
    if not finds_position and rng.random() > 0.12:
        return built_in(rng, [t.type for t in stage.outputs], rows, " onto" * onto)

    # `init` is no identity, so it shows if it is combined twice, or not at all.
    initial = [rng.choice([-2, 1, 3]) for _ in rows]
    names = [program.fresh() for _ in rows]
    for name, number, t in zip(names, initial, stage.outputs, strict=True):
        program.allocations.append(f"{name} = arith.constant {t.type.literal(number)}")
    if not onto:
        rows = [after(number, row) for number, row in zip(initial, rows, strict=True)]
    types = [t.type for t in stage.outputs]
    lines, results = (argmax if finds_position else each_alone)(rng, types, rows)
    arguments = [f"%{side}{n}: {t.name}" for side in "ab" for n, t in enumerate(types)]
    combined = ", ".join(f"%r{n}" for n in range(len(types)))
    lines.append(f"tk.yield {combined} : {', '.join(t.name for t in types)}")
    combiner = "\n".join([" combine {", f"^bb0({', '.join(arguments)}):", *lines, "}"])
    return Reduction("", f" init({', '.join(names)}){' onto' * onto}", results, combiner)


def after(first, rows):
    return np.concatenate([np.broadcast_to(first, rows.shape[:-1])[..., None], rows], -1)


def can_sum(element, rows):
    if not element.digits:
        return True
    finite = element != F16 or np.abs(rows.sum(-1)).max(initial=0) <= LARGEST_F16
    return bool(finite and F32.holds(np.abs(rows).sum(-1)))


def fold(kind, element, rows):
    if kind in ("umax", "umin"):
        unsigned = rows.astype(element.dtype).view(f"u{element.dtype.itemsize}")
        identity = 0 if kind == "umax" else np.iinfo(unsigned.dtype).max
        return element.fit(OPERATORS[kind[1:]][0].reduce(unsigned, -1, initial=identity))
    if kind in ("max", "min"):
        limits = np.iinfo(np.int64 if element.digits else element.dtype)
        return OPERATORS[kind][0].reduce(
            rows, -1, initial=limits.min if kind == "max" else limits.max
        )
    function = {"and": np.bitwise_and, "or": np.bitwise_or}.get(kind) or OPERATORS[kind][0]
    return element.fit(function.reduce(rows, -1))


def built_in(rng, types, rows, start):
    pairs, kinds = list(zip(types, rows, strict=True)), []
    if all(can_sum(t, row) for t, row in pairs):
        kinds += ["add"] * 3
    floats = any(t.digits for t in types)
    if not floats or rows[0].shape[-1]:  # an infinity would make NaNs of later stages
        kinds += ["max", "min"]
    if not floats:
        kinds.append(rng.choice(["mul", "and", "or", "umax", "umin"]))
    kind = rng.choice(kinds)
    return Reduction(kind, start, [fold(kind, t, row) for t, row in pairs])


def each_alone(rng, types, rows):
    lines, results = [], []
    for n, (element, row) in enumerate(zip(types, rows, strict=True)):
        kind = rng.choice(["add"] * 3 * can_sum(element, row) + ["max", "min"])
        lines.append(f"%r{n} = {op_for(kind, element)} %a{n}, %b{n} : {element.name}")
        results.append(fold(kind, element, row))
    return lines, results


def argmax(_, types, rows):
    """The greatest value, and the least of its positions."""
    name, compare = types[0].name, "cmpf {}" if types[0].digits else "cmpi {}"
    greater, equal = ("ogt", "oeq") if types[0].digits else ("sgt", "eq")
    lines = [
        f"%greater = arith.{compare.format(greater)}, %a0, %b0 : {name}",
        f"%equal = arith.{compare.format(equal)}, %a0, %b0 : {name}",
        "%earlier = arith.cmpi slt, %a1, %b1 : i32",
        "%tie = arith.andi %equal, %earlier : i1",
        "%first = arith.ori %greater, %tie : i1",
        f"%r0 = arith.select %first, %a0, %b0 : {name}",
        "%r1 = arith.select %first, %a1, %b1 : i32",
    ]
    top = rows[0].max(-1, keepdims=True)
    return lines, [top[..., 0], np.where(rows[0] == top, rows[1], 1 << 31).min(-1)]
