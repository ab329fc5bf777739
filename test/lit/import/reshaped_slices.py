# RUN: %python %s 24
"""Random slices, collapsed and then expanded again: a view where that can be, and else a copy."""

import random
import sys

import numpy as np
import tk


def tensor(shape, dynamic):
    extents = ("?" if d else str(n) for n, d in zip(shape, dynamic, strict=True))
    return f"tensor<{'x'.join(extents)}xf32>"


def case(seed):
    """A function, its argument, and its two results."""
    rng = random.Random(seed)
    x = tk.numbers(*(rng.choice([1, 2, 4]) for _ in range(4)))
    cuts = [slice(*rng.choice([(0, n, 1)] * 3 + [(n - 1, n, 1), (0, n, 2)])) for n in x.shape]
    part, split = x[tuple(cuts)], rng.randrange(1, 4)
    dynamic = [rng.random() < 0.15 for _ in cuts]
    flat = part.reshape(np.prod(part.shape[:split]), -1)
    whole, sliced = tensor(x.shape, dynamic), tensor(part.shape, dynamic)
    collapsed = tensor(flat.shape, [any(dynamic[:split]), any(dynamic[split:])])
    sizes = [f"%n{d}" if dynamic[d] else str(n) for d, n in enumerate(part.shape)]
    halves = [part.shape[3] // 2, 2] if part.shape[3] > 1 else [1, 1]
    longer = part.reshape(*part.shape[:3], *halves)
    expanded = tensor(longer.shape, [*dynamic, False])
    extents = [*sizes[:3], "%half" if dynamic[3] else str(halves[0]), str(halves[1])]
    parameters = "".join(f", %n{d}: index" for d in range(4))
    source = f"""
func.func @f{seed}(%x: {whole}{parameters}, %half: index) -> ({collapsed}, {expanded}) {{
  %s = tensor.extract_slice %x{[c.start for c in cuts]} [{", ".join(sizes)}]
    {[c.step for c in cuts]} : {whole} to {sliced}
  %c = tensor.collapse_shape %s {[list(range(split)), list(range(split, 4))]}
    : {sliced} into {collapsed}
  %e = tensor.expand_shape %s [[0], [1], [2], [3, 4]] output_shape [{", ".join(extents)}]
    : {sliced} into {expanded}
  return %c, %e : {collapsed}, {expanded}
}}"""
    return source, (x, *part.shape, halves[0]), (flat, longer)


cases = [case(seed) for seed in range(int(sys.argv[1]))]
module = tk.Module("".join(source for source, _, _ in cases), "cpu")
for seed, (source, arguments, expected) in enumerate(cases):
    results = [tk.poison(*wanted.shape) for wanted in expected]
    module(*arguments, *results, function=f"f{seed}")
    for got, wanted in zip(results, expected, strict=True):
        np.testing.assert_array_equal(got, wanted, source)
