# RUN: %python %s
"""Contractions in any operand order, with no schedule, at sizes past each block."""

import numpy as np
import tk

# Sizes for each of the variants, with columns past one block and a depth of several K blocks.
FORMS = {
    "mk,kn->mn": [(1, 300, 70), (3, 17, 5), (100, 270, 530), (50, 1, 300), (7, 9, 0)],
    "km,kn->mn": [(2, 40, 70), (1600, 270, 9), (53, 35, 530)],
    "mk,nk->mn": [(1, 33, 70), (53, 270, 270)],
    "km,nk->nm": [(53, 35, 270)],
    "bmk,bkn->bmn": [(1, 19, 33), (29, 35, 21)],
    "mbk,kbn->nbm": [(29, 35, 21)],
    "bmk,kn->bmn": [(1, 19, 33), (29, 35, 21)],
    "mkb,bkn->mn": [(29, 35, 21)],
}


def source(form):
    names = dict(zip("ABC", form.replace("->", ",").split(","), strict=True))
    types = {t: f"memref<{'?x' * len(axes)}f32>" for t, axes in names.items()}
    at = {t: f"%{t}[{', '.join('%' + axis for axis in axes)}]" for t, axes in names.items()}
    parameters = (f'%{t}: {types[t]} {{tk.shape = "{",".join(names[t].upper())}"}}' for t in names)
    summed = [axis for axis in names["A"] if axis not in names["C"]]
    extents = (f"%{a}s = tk.dim %A[{names['A'].index(a)}] : {types['A']}" for a in summed)
    return f"""
    func.func @f({", ".join(parameters)}) {{
      {" ".join(extents)}
      tk.compute "C" {at["C"]} reduce add({", ".join(f"%{a} in %{a}s" for a in summed)})
          : {types["C"]} {{
        %x = memref.load {at["A"]} : {types["A"]}
        %y = memref.load {at["B"]} : {types["B"]}
        %p = arith.mulf %x, %y : f32
        tk.yield %p : f32
      }}
      return
    }}"""


for form, cases in FORMS.items():
    module = tk.Module(source(form), "cpu")
    for case in cases:
        sizes = dict(zip("mnk", case, strict=True), b=3)
        shapes = [[sizes[axis] for axis in axes] for axes in form.replace("->", ",").split(",")]
        a, b, c = tk.numbers(*shapes[0]), tk.numbers(*shapes[1], low=-5), tk.poison(*shapes[2])
        module(a, b, c)
        np.testing.assert_array_equal(c, np.einsum(form, a, b), err_msg=f"{form} {case}")

# The tile follows the registers: its multiply-adds are on the widest vectors that the chip has.
for target, instruction in [
    ("cpu:x86-64-v3", "vfmadd231ps\t%ymm"),
    ("cpu:x86-64-v4", "%zmm"),
    ("cpu:neoverse-n1", "fmla\tv"),
]:
    assembly = tk.compile_source(source("mk,kn->mn"), target, "s").decode()
    assert assembly.count(instruction) >= 12, target
