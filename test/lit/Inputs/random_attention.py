"""Draws an attention as people write it, and perhaps a schedule with tk.online, from a seed."""

import random

import numpy as np

TYPES = {"f16": np.float16, "f32": np.float32, "f64": np.float64, "i32": np.int32}
PAGE = 4


class Writer:
    """MLIR text, with a new name for each value."""

    def __init__(self, sizes, dynamic):
        self.sizes, self.dynamic, self.lines, self.types, self.count = sizes, dynamic, [], {}, 0

    def extent(self, size):
        return "?" if size in self.dynamic else str(self.sizes[size])

    def declare(self, name, sizes, element):
        self.types[name] = (sizes, element)
        return f"%{name}: {self.type_of(name)}" + f' {{tk.shape = "{",".join(sizes)}"}}'

    def type_of(self, name):
        sizes, element = self.types[name]
        return f"memref<{''.join(self.extent(size) + 'x' for size in sizes)}{element}>"

    def op(self, text):
        self.count += 1
        self.lines.append(f"%v{self.count} = {text}")
        return f"%v{self.count}"

    def load(self, name, indices):
        return self.op(f"memref.load %{name}[{', '.join(indices)}] : {self.type_of(name)}")

    def index(self, name, *operands):
        operands = [
            x if isinstance(x, str) else self.op(f"arith.constant {x} : index") for x in operands
        ]
        return self.op(f"arith.{name} {', '.join(operands)} : index")

    def branch(self, condition, body, otherwise, element):
        result = self.op(f"scf.if {condition} -> {element} {{")
        self.lines.append(
            f"scf.yield {body()} : {element} }} else {{ scf.yield {otherwise} : {element} }}"
        )
        return result

    def stage(self, name, sizes, element, body, reduction=None):
        """The axes are named after their sizes: %t runs over T."""
        if name not in self.types:
            self.types[name] = (sizes, element)
            extents = ", ".join(f"%{size}" for size in sizes if size in self.dynamic)
            self.lines.append(
                f"%{name} = tk.alloc{f'({extents})' * bool(extents)} : {self.type_of(name)}"
            )
        axes = ", ".join(f"%{size.lower()}" for size in self.types[name][0])
        over = (
            f"reduce {reduction[0]}(%{reduction[1].lower()} in %{reduction[1]})"
            if reduction
            else ""
        )
        self.lines.append(f'tk.compute "{name}" %{name}[{axes}] {over} : {self.type_of(name)} {{')
        self.lines.append(f"tk.yield {body()} : {element} }}")

    def own(self, name):
        return self.load(name, [f"%{size.lower()}" for size in self.types[name][0]])


class Attention:
    def __init__(self, seed, is_gpu, for_warpgroups=False):
        rng = self.rng = random.Random(seed)
        self.data = np.random.default_rng(seed)
        self.group = rng.choice([1, 1, 2, 3])
        self.sizes = {"G": rng.choice([1, 2]), "T": rng.choice([1, 1, 3, 9, 30, 70])}
        self.sizes |= {
            "S": rng.choice([1, 5, 16, 33, 100, 300, 600]),
            "H": self.sizes["G"] * self.group,
        }
        self.sizes |= {"D": rng.choice([3, 8, 16, 24]), "E": rng.choice([1, 5, 16, 40])}
        if for_warpgroups:
            self.sizes |= {"T": rng.choice([9, 70, 130, 200]), "S": rng.choice([5, 100, 256, 400])}
            self.sizes |= {size: rng.choice([8, 24, 64, 64, 80, 128, 136, 36]) for size in "DE"}
        self.dynamic = set(rng.sample("TSDE", rng.choice([0, 0, 0, 1, 1, 2])))
        for size in sorted(self.dynamic):
            self.sizes[size] *= rng.random() > 0.06
        self.sizes |= {"N": self.sizes["S"] + PAGE, "P": self.sizes["S"] // PAGE + 1}
        self.stored = rng.choice(["f32", "f32", "f16", "f16", "f64"])
        self.stored = "f16" if for_warpgroups else self.stored
        self.wide = "f64" if self.stored == "f64" else "f32"
        self.rows = rng.choice(["HT", "HT", "HT", "TH"])
        kinds = ["causal", "window", "length", "start", "padding"]
        self.masks = rng.sample(kinds, rng.choice([0, 1, 1, 2]))
        self.masking = rng.choice(["select", "branch", "add", "terms", "guards"])
        self.window = rng.choice([1, 7, 40])
        self.is_paged, self.is_capped, self.has_bias, self.gives_lse = (
            rng.random() < 0.2 for _ in "pcbl"
        )
        self.power = rng.choice(["plain", "plain", "late scale", "exp2", "guarded", "inline"])
        self.division = rng.choice(["last", "last", "weights", "reciprocal", "safe"])
        self.sum_is_last = self.division == "last" and rng.random() < 0.5
        self.w = Writer(self.sizes, self.dynamic)
        self.source = self.write_function()
        if rng.random() < 0.4 and not for_warpgroups:
            self.source += self.write_schedule(is_gpu)

    # --- The source ------------------------------------------------------------------------------

    def real(self, name, *operands):
        operands = [x if isinstance(x, str) else self.number(x) for x in operands]
        name = name if "." in name else f"arith.{name}"
        return self.w.op(f"{name} {', '.join(operands)} : {self.wide}")

    def number(self, x):
        lowest = "0xFF800000" if self.wide == "f32" else "0xFFF0000000000000"
        return self.w.op(f"arith.constant {lowest if x == -np.inf else float(x)} : {self.wide}")

    def widened(self, name, indices):
        x = self.w.load(name, indices)
        return (
            x if self.stored == self.wide else self.w.op(f"arith.extf {x} : {self.stored} to f32")
        )

    def cached(self, name, last):
        w, key = self.w, "%s"
        if self.is_paged:
            page = w.op(
                f"arith.index_cast {w.load('pages', [w.index('divui', key, PAGE)])} : i32 to index"
            )
            key = w.index("addi", w.index("muli", page, PAGE), w.index("remui", key, PAGE))
        return self.widened(name, [w.index("divui", "%h", self.group), key, last])

    def sees(self):
        w, own = self.w, self.w.index("subi", self.w.index("addi", "%t", "%S"), "%T")
        length = w.load("lengths", ["%h"])
        tests = {
            "causal": lambda: w.index("cmpi sle,", "%s", own),
            "window": lambda: w.index("cmpi slt,", w.index("subi", own, "%s"), self.window),
            "length": lambda: w.op(
                f"arith.cmpi slt, {w.op('arith.index_cast %s : index to i32')}, {length} : i32"
            ),
            "start": lambda: w.index(
                "cmpi sge,",
                "%s",
                w.op(f"arith.index_cast {w.load('starts', ['%t'])} : i32 to index"),
            ),
            "padding": lambda: w.index(
                "cmpi ne,", w.index("remui", w.index("addi", "%s", "%t"), 3), 0
            ),
        }
        condition = w.op("arith.constant true")
        for mask in self.masks:
            condition = w.op(f"arith.andi {condition}, {tests[mask]()} : i1")
        return condition

    def masked(self, body, idle, manners):
        if not self.masks or self.masking not in manners:
            return body()
        if self.masking in ("branch", "guards"):
            return self.w.branch(self.sees(), body, self.number(idle), self.wide)
        if self.masking == "add":
            return self.real("addf", body(), self.real("select", self.sees(), 0, idle))
        return self.real("select", self.sees(), body(), idle)

    def score(self):
        x = self.w.own("dots")
        x = x if self.power == "late scale" else self.real("mulf", x, 0.25)
        if self.is_capped:
            x = self.real("mulf", self.real("math.tanh", self.real("divf", x, 2)), 2)
        return self.real("addf", x, self.widened("bias", ["%t", "%s"])) if self.has_bias else x

    def weight(self):
        top = self.w.own("top")
        if self.power == "guarded":
            top = self.real("select", self.real("cmpf oeq,", top, -np.inf), 0, top)
        x = self.real("subf", self.w.own("scores"), top)
        if self.power == "exp2":
            return self.real("math.exp2", self.real("mulf", x, np.log2(np.e)))
        return self.real(
            "math.exp", self.real("mulf", x, 0.25) if self.power == "late scale" else x
        )

    def weights(self):
        return self.weight() if self.power == "inline" else self.w.own("weights")

    def probability(self):
        if self.division == "reciprocal":
            return self.real("mulf", self.w.own("inverse"), self.weights())
        x = self.real("divf", self.weights(), self.w.own("sum"))
        return (
            self.real("select", self.real("cmpf oeq,", self.w.own("top"), -np.inf), 0, x)
            if self.division == "safe"
            else x
        )

    def write_stages(self):
        w, wide, rows, terms = self.w, self.wide, self.rows, ("terms", "guards")

        def product():
            return self.real("mulf", self.widened("Q", ["%h", "%t", "%d"]), self.cached("K", "%d"))

        def term():
            left = self.weights() if self.division == "last" else w.own("shares")
            return self.real("mulf", left, self.cached("V", "%e"))

        def result():
            x = (
                self.real("divf", w.own("mixed"), w.own("sum"))
                if self.division == "last"
                else w.own("mixed")
            )
            return x if self.stored == wide else w.op(f"arith.truncf {x} : f32 to {self.stored}")

        def write_sum():
            w.stage("sum", rows, wide, lambda: self.masked(self.weights, 0, terms), ("add", "S"))

        w.stage("dots", "HTS", wide, product, ("add", "D"))
        w.stage(
            "scores",
            "HTS",
            wide,
            lambda: self.masked(self.score, -np.inf, ("select", "branch", "add")),
        )
        w.stage(
            "top",
            rows,
            wide,
            lambda: self.masked(lambda: w.own("scores"), -np.inf, terms),
            ("max", "S"),
        )
        if self.power != "inline":
            w.stage("weights", "HTS", wide, self.weight)
        if not self.sum_is_last:
            write_sum()
        if self.division == "reciprocal":
            w.stage("inverse", rows, wide, lambda: self.real("divf", 1, w.own("sum")))
        if self.division != "last":
            w.stage("shares", "HTS", wide, self.probability)
        w.stage("mixed", rows + "E", wide, lambda: self.masked(term, 0, terms), ("add", "S"))
        if self.sum_is_last:
            write_sum()
        w.stage("Y", rows + "E", self.stored, result)
        if self.gives_lse:
            w.stage(
                "L",
                "HT",
                wide,
                lambda: self.real("addf", w.own("top"), self.real("math.log", w.own("sum"))),
            )

    def write_function(self):
        w = self.w
        self.parameters = {"Q": "HTD", "K": "GND", "V": "GNE", "bias": "TS", "Y": self.rows + "E"}
        declared = [w.declare(name, sizes, self.stored) for name, sizes in self.parameters.items()]
        declared += [
            w.declare("L", "HT", self.wide),
            w.declare("lengths", "H", "i32"),
            w.declare("starts", "T", "i32"),
            w.declare("pages", "P", "i32"),
        ]
        for size, name, dimension in ("T", "Q", 1), ("D", "Q", 2), ("S", "bias", 1), ("E", "V", 2):
            w.lines.append(f"%{size} = tk.dim %{name}[{dimension}] : {w.type_of(name)}")
        self.write_stages()
        return (
            f"func.func @attention({', '.join(declared)}) {{\n"
            + "\n".join(w.lines)
            + "\nreturn }\n"
        )

    def write_schedule(self, is_gpu):
        """The rows' loop may be fused and split anyhow, and the sums kept in three ways."""
        rng, parts = self.rng, self.rng.choice([1, 1, 3])
        lines = ['%a0, %b0, %e0, %s0 = tk.loops "mixed"']
        lines += [f"tk.online %s0 by {rng.choice([1, 4, 7, 32])}" + f" parts {parts}" * (parts > 1)]
        lines += ["%p, " * (parts > 1) + '%a, %b, %e, %block, %s = tk.loops "mixed"']
        outer, inner = ["%p"] * (parts > 1), ["%e"]
        is_fused = rng.random() < 0.3
        if is_fused:
            lines += [
                "%ab = tk.fuse %a, %b",
                f"%tasks, %row = tk.split %ab by {rng.choice([1, 5])}",
            ]
        else:
            outer += ["%a"]
            lines += [f"%tasks, %row = tk.split %b by {rng.choice([1, 4, 6])}"]
        outer += ["%tasks"]
        if rng.random() < 0.5:
            lines += [
                "%columns, %lane = tk.split %e by 8",
                f"tk.{'unroll' if is_gpu else 'vectorize'} %lane",
            ]
            (outer if rng.random() < 0.5 else inner).append("%columns")
            inner = [*inner[1:], "%lane"]
        is_tiled = rng.random() < 0.6
        order = [*outer, "%block", *(["%row", "%s"] if is_tiled else ["%s", "%row"]), *inner]
        lines += [f"tk.reorder {', '.join(order)}", "tk.parallel %tasks"]
        may_bind = is_gpu and is_tiled and not (is_fused and "T" in self.dynamic)
        if may_bind and rng.random() < 0.5:
            lines[-1:] = ["tk.bind %tasks to blockIdx.x", "tk.bind %row to threadIdx.x"]
        elif is_tiled and rng.random() < 0.5:
            lines += ['tk.cache_write "mixed" in local at %row as "tile"']
        lines += [
            f'tk.compute_at "{name}" at %block'
            for name in ("scores", "dots")[: rng.choice([0, 1, 2, 2])]
        ]
        return "tk.schedule @attention {\n" + "\n".join(lines) + "\n}\n"

    # --- The answer ------------------------------------------------------------------------------

    def arguments(self):
        sizes, data = self.sizes, self.data
        made = [
            data.uniform(-2, 2, [sizes[size] for size in shape]).astype(TYPES[self.stored])
            for shape in self.parameters.values()
        ]
        made += [np.full((sizes["H"], sizes["T"]), 99, TYPES[self.wide])]
        made += [data.integers(-1, sizes["S"] + 3, sizes[size], np.int32) for size in "HT"]
        pages = data.permutation(sizes["P"]).astype(np.int32)
        for cache in made[1:3]:  # so that a step past the last key shows
            cache[:, np.setdiff1d(np.arange(sizes["N"]), self.places(pages))] = np.nan
        return [*made, pages]

    def places(self, pages):
        keys = np.arange(self.sizes["S"])
        return pages[keys // PAGE] * PAGE + keys % PAGE if self.is_paged else keys

    @np.errstate(all="ignore")
    def answers(self, q, k, v, bias, _, unwritten, lengths, starts, pages):
        """Y and L, by the source's own steps, so that its NaNs are there too."""
        q, k, v, bias = (x.astype(float) for x in (q, k, v, bias))
        h, t, s = np.indices([self.sizes[size] for size in "HTS"])
        own = t + self.sizes["S"] - self.sizes["T"]
        k, v = (x.repeat(self.group, 0)[:, self.places(pages)] for x in (k, v))
        tests = {
            "causal": s <= own,
            "window": own - s < self.window,
            "length": s < lengths[h],
            "start": s >= starts[t],
            "padding": (s + t) % 3 != 0,
        }
        sees = np.logical_and.reduce([s >= 0, *(tests[mask] for mask in self.masks)])
        counts = sees if self.masking in ("terms", "guards") else True

        scale = 0.25 if self.power == "late scale" else 1
        x = q @ k.transpose(0, 2, 1) * 0.25 / scale
        x = (np.tanh(x / 2) * 2 if self.is_capped else x) + bias * self.has_bias
        top = np.where(sees, x, -np.inf).max(2, keepdims=True, initial=-np.inf)
        shift = np.where(top == -np.inf, 0, top) if self.power == "guarded" else top
        weights = np.exp((np.where(sees, x, -np.inf) - shift) * scale)
        total = np.where(counts, weights, 0).sum(2, keepdims=True)
        shares = weights if self.division == "last" else weights / total
        shares = np.where(top == -np.inf, 0, shares) if self.division == "safe" else shares
        y = np.where(counts, shares, 0) @ v / (total if self.division == "last" else 1)
        lse = (top + np.log(total))[..., 0] if self.gives_lse else unwritten.copy()
        return y if self.rows == "HT" else y.transpose(1, 0, 2), lse
