"""Draws a product of 16-bit or 8-bit floats with its epilogue, and perhaps a tk.warpgroups.

The factors are small whole numbers, so every sum is exact, and the results must equal NumPy's.
"""

import random

import numpy as np
from quantized import to_bf16
from random_attention import Writer
from tk import BF16, E4M3, E5M2

FACTORS = [("f16",) * 2] * 3 + [("bf16",) * 2] * 2 + [("f8E4M3FN",) * 2, ("f8E5M2", "f8E4M3FN")]
BYTE_CODES = {"f8E4M3FN": (E4M3, [0, 0x38, 0x40]), "f8E5M2": (E5M2, [0, 0x3C, 0x40])}  # 0, 1, 2
# How a factor finds its matrix in the batch, or its rows in that.
BATCHES = ["own", "own", "shared", "grouped", "chosen", "heads", "start", "gathered", "doubled"]
EPILOGUES = ["none", "none", "onto", "bias", "residual", "in place", "both", "signs", "gated"]


def encode(values, element):
    """Rounds to nearest, ties to even."""
    if element in BYTE_CODES:
        dtype, codes = BYTE_CODES[element]
        return np.uint8(np.take(codes, np.abs(values)) | (values < 0) << 7).view(dtype)
    if element != "bf16":
        dtypes = {"f16": "f2", "f32": "f4", "i32": "i4", "i8": "i1", "i1": "?"}
        return values.astype(dtypes[element])
    return to_bf16(values)


def decode(array):
    return (array.view("u2").astype("u4") << 16).view("f4") if array.dtype == BF16 else array


class Product:
    def __init__(self, seed):
        rng = self.rng = random.Random(seed)
        self.data = np.random.default_rng(seed)
        self.factors = rng.choice(FACTORS)
        self.result = rng.choice(["f16", "bf16", "f32"])
        sizes = {"M": rng.choice([9, 64, 70, 136, 200, 272]), "N": rng.choice([16, 72, 144, 272])}
        sizes |= {"K": rng.choice([16, 48, 80, 144, 336]), "B": rng.choice([1, 1, 2, 3])}
        if rng.random() < 0.3:
            sizes[rng.choice("MNK")] += rng.choice([1, 2, 4])
        self.sizes = sizes | {"G": 2, "H": sizes["B"] * sizes["K"], "L": sizes["M"] + 16}
        self.dynamic = set(rng.sample("MNKB", rng.choice([0, 0, 0, 1, 4])))
        self.batches = [rng.choice(BATCHES), rng.choice(BATCHES[:6])]
        self.are_transposed = [rng.random() < 0.3, rng.random() < 0.5]
        self.rows = rng.choice(["BMN"] * 5 + ["MBN", "BNM"])
        self.epilogue = rng.choice(EPILOGUES)
        self.w = Writer(self.sizes, self.dynamic)
        self.source = self.write_function()
        if rng.random() < 0.6:
            self.source += self.write_schedule()

    # --- The source ------------------------------------------------------------------------------

    def shape_of(self, n):
        batch, side = self.batches[n], "L" if self.batches[n] == "start" else "MN"[n]
        lead = {"shared": "", "heads": "", "grouped": "G", "chosen": "G"}.get(batch, "B")
        depth = "H" if batch == "heads" else "K"
        return lead + (depth + side if self.are_transposed[n] else side + depth)

    def factor(self, n):
        w, batch = self.w, self.batches[n]

        def loaded(name, index):
            return w.op(f"arith.index_cast {w.load(name, [index])} : i32 to index")

        places = {"B": "%b", "M": "%m", "N": "%n", "K": "%k"}
        if batch == "heads":
            places["H"] = w.index("addi", w.index("muli", "%b", self.sizes["K"]), "%k")
        elif batch == "start":
            places["L"] = w.index("addi", loaded("starts", "%b"), "%m")
        elif batch == "gathered":
            places["M"] = loaded("picks", "%m")
        elif batch in ("grouped", "chosen"):
            places["G"] = (
                loaded("experts", "%b") if batch == "chosen" else w.index("divui", "%b", 2)
            )
        x = w.load("XW"[n], [places[size] for size in self.shape_of(n)])
        if batch == "doubled":
            x = w.op(f"arith.addf {x}, {x} : {self.factors[n]}")
        return w.op(f"arith.extf {x} : {self.factors[n]} to f32")

    def rounded(self, x):
        return x if self.result == "f32" else self.w.op(f"arith.truncf {x} : f32 to {self.result}")

    def widened(self, x):
        return x if self.result == "f32" else self.w.op(f"arith.extf {x} : {self.result} to f32")

    def finish(self):
        w, x = self.w, self.w.own("sums")
        if self.epilogue == "signs":
            is_positive = w.op(f"arith.cmpf ogt, {x}, {w.op('arith.constant 0.0 : f32')} : f32")
            return w.op(f"arith.extui {is_positive} : i1 to i8")
        if self.epilogue == "gated":
            zero = w.op("arith.constant 0.0 : f32")
            x = w.op(f"arith.select {w.own('gate')}, {x}, {zero} : f32")
        if self.epilogue in ("bias", "both"):
            x = w.op(f"arith.addf {x}, {w.own('bias')} : f32")
            return self.rounded(w.op(f"arith.mulf {x}, {w.own('scale')} : f32"))
        old = self.widened(w.own("Y" if self.epilogue == "in place" else "R"))
        return self.rounded(w.op(f"arith.addf {x}, {old} : f32"))

    def write_function(self):
        w, rows = self.w, self.rows
        self.parameters = {name: (self.shape_of(n), self.factors[n]) for n, name in enumerate("XW")}
        self.parameters |= {"Y": (rows, "i8" if self.epilogue == "signs" else self.result)}
        self.parameters |= {"sums" if self.epilogue == "both" else "unused": (rows, "f32")}
        self.parameters |= {"R": (rows, self.result), "bias": ("N", "f32"), "scale": ("M", "f32")}
        self.parameters |= {"starts": ("B", "i32"), "experts": ("B", "i32")}
        self.parameters |= {"picks": ("M", "i32"), "depth": ("K", "i32"), "gate": (rows, "i1")}
        declared = [w.declare(name, *kind) for name, kind in self.parameters.items()]
        for size, name in zip("MNKB", ("picks", "bias", "depth", "starts"), strict=True):
            w.lines.append(f"%{size} = tk.dim %{name}[0] : {w.type_of(name)}")

        def term():
            return w.op(f"arith.mulf {self.factor(0)}, {self.factor(1)} : f32")

        self.is_direct = self.epilogue in ("none", "onto")
        if self.is_direct:
            w.stage("Y", rows, self.result, lambda: self.rounded(term()), ("add", "K"))
        else:
            w.stage("sums", rows, "f32", term, ("add", "K"))
            w.stage("Y", rows, self.parameters["Y"][1], self.finish)
        body = "\n".join(w.lines)
        if self.epilogue == "onto":
            body = body.replace("in %K)", "in %K) onto")
        return f"func.func @product({', '.join(declared)}) {{\n{body}\nreturn }}\n"

    def write_schedule(self):
        rng, has_bytes = self.rng, self.factors[0] in BYTE_CODES
        rows = rng.choice([64, 128, 128, 192])
        columns = rng.choice([64, 128] if has_bytes or rows == 192 else [64, 128, 192, 256])
        by = (128 if has_bytes else 64) * rng.choice([1, 1, 2] if rows + columns <= 256 else [1])
        slot_bytes = (rows + columns) * by * (1 if has_bytes else 2)
        depth = min(rng.choice([2, 3]), (226 * 1024 - rows * 256) // slot_bytes)
        loops = ", ".join(f"%{size.lower()}" for size in self.rows)
        ending = ' through "Y"' * (not self.is_direct) + " copied" * (rng.random() < 0.15)
        return f"""tk.schedule @product {{
          {loops}, %k = tk.loops "{"Y" if self.is_direct else "sums"}"
          tk.warpgroups %m, %n, %k tile [{rows}, {columns}] by {by} depth {depth}{ending}
        }}"""

    # --- The answer ------------------------------------------------------------------------------

    def draw_values(self):
        ends = {"starts": (0, 17), "experts": (0, 2), "picks": (0, self.sizes["M"])}
        return {
            name: self.data.integers(*ends.get(name, (-2, 3)), [self.sizes[size] for size in shape])
            for name, (shape, _) in self.parameters.items()
        }

    def whole_factor(self, n, values):
        """By the batch, the side and the depth."""
        x, batch, sizes = values["XW"[n]], self.batches[n], self.sizes
        x, b = x.swapaxes(-1, -2) if self.are_transposed[n] else x, np.arange(sizes["B"])
        return {
            "own": lambda: x,
            "doubled": lambda: 2 * x,
            "shared": lambda: x[None].repeat(sizes["B"], 0),
            "grouped": lambda: x[b // 2],
            "chosen": lambda: x[values["experts"]],
            "heads": lambda: x.reshape(-1, sizes["B"], sizes["K"]).swapaxes(0, 1),
            "start": lambda: x[b[:, None], values["starts"][:, None] + np.arange(sizes["M"])],
            "gathered": lambda: x[:, values["picks"]],
        }[batch]()

    def arguments_and_answers(self):
        """The answers are those of the third and the fourth argument."""
        values = self.draw_values()
        sums = self.whole_factor(0, values) * 1.0 @ self.whole_factor(1, values).swapaxes(1, 2)
        scaled = (sums + values["bias"]) * values["scale"][:, None]
        sums, scaled = (np.einsum(f"BMN->{self.rows}", x) for x in (sums, scaled))
        y = {"none": sums, "bias": scaled, "both": scaled, "signs": sums > 0}
        y |= {
            "residual": sums + values["R"],
            "onto": sums + values["Y"],
            "in place": sums + values["Y"],
        }
        y |= {"gated": np.where(values["gate"], sums, 0) + values["R"]}
        arguments = [encode(values[name], kind[1]) for name, kind in self.parameters.items()]
        kept = sums if self.epilogue == "both" else values["unused"]
        return arguments, (encode(y[self.epilogue], self.parameters["Y"][1]), encode(kept, "f32"))
