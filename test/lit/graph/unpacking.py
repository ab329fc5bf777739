# RUN: %python %s %t
"""Weights that PyTorch unpacks op by op, with cat, stack and views, are decoded by the product."""

from harness import run, write

PAIR = "#same = affine_map<(j, b, e) -> (j, b, e)>\n#block = affine_map<(j, b, e) -> (j, b)>\n"


def each(name, inputs, shape, kind, body, maps="#same"):
    result = f"tensor<{shape}x{kind}>"
    names, types = (", ".join(column) for column in zip(*inputs, strict=True))
    elements = [f"%in{n}: {t[:-1].rpartition('x')[2]}" for n, (_, t) in enumerate(inputs)]
    return f"""
  %{name}.empty = tensor.empty() : {result}
  %{name} = linalg.generic {{indexing_maps = [{maps}, #same],
      iterator_types = ["parallel", "parallel", "parallel"]}}
      ins({names} : {types}) outs(%{name}.empty : {result}) {{
  ^bb0({", ".join(elements)}, %out: {kind}):
    %y = {body}
    linalg.yield %y : {kind}
  }} -> {result}"""


def linear(rows, blocks, width, fields):
    """Each of a row's blocks has `width` bytes of so many fields, which are put side by side."""
    bits, depth = 8 // fields, blocks * width * fields
    part, whole = f"24x{blocks}x{width}", f"24x{blocks}x{width * fields}"
    codes, floats = f"tensor<{part}xi8>", f"tensor<{whole}xf32>"
    scales, flat = f"tensor<24x{blocks}xf32>", f"tensor<24x{depth}xf32>"
    x, y = f"tensor<{rows}x{depth}xf32>", f"tensor<{rows}x24xf32>"
    text = f"{PAIR}func.func @linear(%X: {x}, %W: {codes}, %S: {scales}) -> {y} {{\n"
    text += f"  %mask = arith.constant {2**bits - 1} : i8\n"
    for n in range(fields):
        text += f"\n  %by{n} = arith.constant {n * bits} : i8"
        text += each(f"s{n}", [("%W", codes)], part, "i8", f"arith.shrui %in0, %by{n} : i8")
        text += each(f"f{n}", [(f"%s{n}", codes)], part, "i8", "arith.andi %in0, %mask : i8")
    text += f"\n  %all = tensor.concat dim(2) {', '.join(f'%f{n}' for n in range(fields))}"
    text += f" : ({', '.join([codes] * fields)}) -> tensor<{whole}xi8>"
    joined = [("%all", f"tensor<{whole}xi8>")]
    text += each("wide", joined, whole, "f32", "arith.uitofp %in0 : i8 to f32")
    factors = [("%wide", floats), ("%S", scales)]
    text += each("w", factors, whole, "f32", "arith.mulf %in0, %in1 : f32", "#same, #block")
    return f"""{text}
  %flat = tensor.collapse_shape %w [[0], [1, 2]] : {floats} into {flat}
  %zero = arith.constant dense<0.0> : {y}
  %Y = linalg.matmul indexing_maps = [affine_map<(i, j, k) -> (i, k)>,
      affine_map<(i, j, k) -> (j, k)>, affine_map<(i, j, k) -> (i, j)>]
      ins(%X, %flat : {x}, {flat}) outs(%zero : {y}) -> {y}
  return %Y : {y}
}}"""


for sizes in (1, 3, 16, 2), (5, 48, 1, 2), (40, 2, 8, 4):
    write("linear.mlir", linear(*sizes))
    stages = run(
        "tk-opt linear.mlir --tk-from-linalg --tk-fold-views --tk-inline-stages=target=cpu"
    )
    assert stages.count("tk.compute") == 1 and "tk.alloc" not in stages, stages
    run("tk-run linear.mlir --check _ _:-128..128 _ _")
