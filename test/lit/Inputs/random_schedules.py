"""Draws schedules. Most are legal; now and then a directive is drawn without looking."""

from dataclasses import dataclass

FACTORS = [1, 2, 3, 4, 4, 5, 7, 8, 8, 16, 32]
BLOCKS = ["blockIdx.x", "blockIdx.y", "blockIdx.z"]
THREADS = ["threadIdx.x", "threadIdx.y", "threadIdx.z"]
MOST_COPIES = 48  # of a body, by unrolling and lanes, which is what compile time follows


@dataclass(eq=False)
class Loop:
    handle: str
    reduces: bool
    axes: set  # the numbers of those that it came from
    extent: int = 0  # 0 if it is dynamic
    kind: str = ""


class Schedule:
    def __init__(self, rng, program):
        self.rng, self.program, self.lines, self.handles = rng, program, [], 0
        self.loops, self.hosts, self.cached = {}, {}, set()  # by the stages' names
        self.written = set()  # the names of the stages that have a write cache
        self.axes = set()  # the handles of loops that were neither split nor fused
        self.filled = []  # the loops at which a copy has been placed
        self.stages = [] if program.is_automatic else list(program.stages)  # less those inlined
        if self.stages and rng.random() < 0.1:
            self.variant(rng.choice(self.stages))
        for stage in list(self.stages):
            self.inline(stage)
        placing = rng.random() < 0.7
        for stage in self.stages:
            if rng.random() < 0.85:
                self.schedule(stage, blocks=not placing or rng.random() < 0.5)
        for stage in self.stages if placing else []:
            steps = [self.cache_read, self.hoist, self.cache_write, self.host, self.host]
            for step in rng.sample(steps, rng.choice([1, 1, 2, 3])):
                if stage.name in self.loops:
                    step(stage)
        for stage in self.stages:
            is_plain = stage.name not in self.written
            if (
                is_plain
                and len(stage.outputs) == 1
                and self.is_private(stage)
                and rng.random() < 0.4
            ):
                self.lay_out(stage.name, stage.spatial)

        for name, loops in self.loops.items():
            spatial = [loop for loop in loops if not loop.reduces]
            if spatial and rng.random() < 0.1:
                self.place(f'tk.prefetch "{name}"{{}}', spatial)
            if loops and rng.random() < 0.1:
                ahead, at = sorted(rng.choices(range(len(loops)), k=2))
                self.write(f"tk.prefetch_next {loops[ahead].handle} at {loops[at].handle}")
        for loop in dict.fromkeys(self.filled):
            if not loop.kind and rng.random() < 0.4:
                self.write(f"tk.pipeline {{}} depth {rng.choice([2, 2, 3])}", operands=[loop])
        if rng.random() < 0.3:
            self.lines = [line.replace("to threadIdx.y", "to warp") for line in self.lines]

    def source(self):
        return "\n".join(["tk.schedule @f {", *self.lines, "}", ""]) if self.lines else ""

    def loop(self, reduces, axes, extent):
        self.handles += 1
        return Loop(f"%h{self.handles}", reduces, axes, extent)

    def write(self, text, results=(), operands=()):
        left = ", ".join(loop.handle for loop in results)
        text = text.format(", ".join(loop.handle for loop in operands))
        self.lines.append(f"{left} = {text}" if left else text)

    def careless(self):
        return self.rng.random() < 0.01

    def readers(self, stage):
        return [s for s in self.stages if any(writer is stage for _, writer in s.sources)]

    def is_private(self, stage):
        """Whether its outputs are temporaries that no other stage writes."""
        return all(
            not t.parameter
            and t.writer is stage
            and (t.name.startswith(stage.name) or (t.views and self.rng.random() < 0.2))
            for t in stage.outputs
        )

    def variant(self, stage):
        """The stage and its copy then stand in branches, which nothing can be moved across."""
        if not stage.extents:
            return
        loops = self.open(stage.name, stage.spatial, stage.extents)
        short = self.rng.sample(loops, self.rng.randint(1, min(len(loops), 2)))
        self.write(f'tk.variant {{}} below {self.rng.choice(FACTORS)} as "few"', operands=short)
        for name in (stage.name, stage.name + ".few"):
            own = self.open(name, stage.spatial, stage.extents)
            self.reshape(own, 3)
            self.mark(own, blocks=True)
        self.stages.remove(stage)

    def inline(self, stage):
        if stage.reducing or not self.is_private(stage) or self.rng.random() > 0.2:
            return
        self.write(f'tk.inline "{stage.name}"')
        for reader in self.readers(stage):
            reader.sources = [s for s in reader.sources if s[1] is not stage] + stage.sources
        self.stages.remove(stage)

    def open(self, name, spatial, extents):
        loops = [self.loop(n >= spatial, {n}, extent) for n, extent in enumerate(extents)]
        self.write(f'tk.loops "{name}"', loops)
        self.axes |= {loop.handle for loop in loops}
        return loops

    def reshape(self, loops, most):
        for _ in range(self.rng.randint(0, most) if loops else 0):
            self.rng.choice([self.split, self.split, self.fuse, self.reorder])(loops)

    def schedule(self, stage, blocks):
        loops = self.loops[stage.name] = self.open(stage.name, stage.spatial, stage.extents)
        self.reshape(loops, 5)
        name = stage.name
        while any(loop.reduces for loop in loops) and self.rng.random() < 0.17:
            name += "r"
            if not self.rfactor(stage, loops, name):
                break
            self.reshape(loops, 1)
        self.mark(loops, blocks)

    def rfactor(self, stage, loops, name):
        """Returns whether the stage's loops may still be replaced."""
        reducing = [loop for loop in loops if loop.reduces]
        kept = self.rng.choice(reducing)
        if kept.handle not in self.axes and len(self.lines) % 2:
            self.write(f'tk.rfactor {{}} total as "{name}"', operands=[kept])
            kept.reduces = False
            self.written.add(stage.name)  # its outputs are now the parts
            self.reshape(loops, 2)
            return False
        self.write(f'tk.rfactor {{}} as "{name}"', operands=[kept])
        loops[:] = [loop for loop in loops if loop is kept or not loop.reduces]
        self.cached.add(stage)  # its loads have gone to the new stage
        if self.rng.random() < 0.3:
            self.place(f'tk.compute_at "{name}"{{}}', loops)
            return False
        if self.rng.random() < 0.5:
            rest = [loop.extent for loop in reducing if loop is not kept]
            own = self.open(
                name, stage.spatial + 1, [*stage.extents[: stage.spatial], kept.extent, *rest]
            )
            self.reshape(own, 2)
            self.hoist_from(name, own, stage.loads if self.rng.random() < 0.2 else [], "local")
            self.mark(own, blocks=True)
        return True

    def place(self, text, loops):
        """Ends a directive with `at` one of the loops, if there are any."""
        at = [self.rng.choice(loops)] if loops else []
        self.write(text.format(" at {}" if at else ""), operands=at)
        self.filled += at * text.startswith(("tk.cache_read", "tk.hoist"))

    def space(self, stage):
        threads = any(loop.kind in THREADS for loop in self.loops[stage.name])
        if threads and self.rng.random() < 0.5:
            return "shared"
        return "local" if self.rng.random() < 0.9 else "global"

    def may_cache(self, stage, tensor, writer):
        written = [output.base or output for output in stage.outputs]
        is_changing = tensor in written or (writer and stage.name in self.hosts)
        if tensor.views + (tensor in stage.aliased) > 1 and not self.careless():
            return False
        return (tensor.parameter or writer in self.stages) and (not is_changing or self.careless())

    def cache_read(self, stage):
        sources = [] if stage in self.cached else list(dict(stage.sources).items())
        sources = [(t, writer) for t, writer in sources if self.may_cache(stage, t, writer)]
        for number, (tensor, writer) in enumerate(self.rng.sample(sources, min(len(sources), 2))):
            if tensor.parameter:
                source = f"arg {self.program.parameters.index(tensor.parameter)}"
            elif len(writer.outputs) == 1 or number == 0:
                source = f'"{writer.name}"'
            else:
                continue
            name = f"{stage.name}in{number}"
            text = f'tk.cache_read "{stage.name}" {source} in {self.space(stage)}{{}} as "{name}"'
            self.place(text, self.loops[stage.name] if self.rng.random() < 0.9 else [])
            self.lay_out(name, len(tensor.dims) * (tensor not in stage.aliased))
            self.cached.add(stage)

    def hoist(self, stage):
        loads = [] if stage in self.cached else stage.loads
        if self.hoist_from(stage.name, self.loops[stage.name], loads, self.space(stage)):
            self.cached.add(stage)

    def hoist_from(self, name, loops, loads, space):
        idle = [loop for loop in loops if any(axes and not axes & loop.axes for axes in loads)]
        form = ""
        if not idle and loads and self.rng.random() < 0.3:
            idle, form = [loop for loop in loops if loop.reduces], " window"
        if idle:
            along = self.rng.choice(idle)
            others = [loop for loop in loops if loop is not along and self.rng.random() < 0.8]
            self.place(f'tk.hoist {along.handle} in {space}{{}}{form} as "{name}same"', others)
        return bool(idle)

    def spatial_loops(self, stage):
        return [loop for loop in self.loops[stage.name] if not loop.reduces]

    def cache_write(self, stage):
        name = stage.name + "out"
        self.written.add(stage.name)
        form = self.rng.random() if stage.spatial else 1
        text = f'tk.cache_write "{stage.name}" in local{{}} as "{name}"'
        self.place(text, self.spatial_loops(stage) if form > 0.1 else [])
        self.lay_out(name, stage.spatial)
        if form > 0.45:
            return
        own = self.open(name, stage.spatial, [0] * stage.spatial)
        if form < 0.1:  # the copy has the loops, and the stage is its producer
            self.reshape(own, 3)
            self.mark(own, blocks=True)
            self.compute_at(stage, name, own)
        elif form < 0.2:
            self.place(f'tk.cache_write "{name}" in local{{}} as "{name}2"', own)
        else:
            self.follow(stage, name, own)

    def host(self, stage):
        """Places one of the stage's producers inside it, or a chain of its consumers."""
        producers = [
            writer
            for _, writer in stage.sources
            if writer in self.stages and self.is_private(writer) and len(self.readers(writer)) == 1
        ]
        if producers and self.rng.random() < 0.7:
            self.compute_at(self.rng.choice(producers), stage.name, self.loops[stage.name])
        else:
            self.follow(stage, stage.name, self.spatial_loops(stage))

    def follow(self, last, host, at):
        while at and (readers := [s for s in self.readers(last) if self.may_follow(s, last)]):
            last, at = readers[0], at[: self.rng.randint(1, len(at))]
            at = at[:1] if last.reducing and self.rng.random() < 0.7 else at
            if not self.compute_at(last, host, at[-1:]):
                return

    def may_follow(self, consumer, stage):
        return stage not in consumer.scattered or self.rng.random() < 0.1

    def compute_at(self, guest, host, loops):
        bound = any("blockIdx" in loop.kind for loop in self.loops.get(guest.name, []))
        taken = guest.name in self.hosts or self.hosts.get(host) == guest.name
        if not loops or ((bound or taken) and self.rng.random() > 0.1):
            return False
        self.hosts[guest.name] = host.removesuffix("out")
        if guest.name not in self.loops and not guest.reducing and self.rng.random() < 0.3:
            self.write(f'tk.inline "{guest.name}"')
            self.stages = [stage for stage in self.stages if stage is not guest]
        else:
            self.place(f'tk.compute_at "{guest.name}"{{}}', loops)
        return True

    def lay_out(self, name, rank):
        if rank == 0 or self.rng.random() > 0.3:
            return
        text = f'tk.layout "{name}"'
        if self.rng.random() < 0.6:
            text += f" tile {self.rng.choices([1, 2, 4, 6], k=rank)}"
            rank *= 2
        text += f" order {self.rng.sample(range(rank), rank)}"
        self.write(
            text + self.rng.choice(["", " pad 4", " pad 3", " pad 1", " swizzle" * (rank > 2)])
        )

    def split(self, loops):
        at, factor = self.rng.randrange(len(loops)), self.rng.choice(FACTORS)
        form = self.rng.choice(["by {}"] * 4 + ["into {}", "by {} balanced"])
        if not loops[at].reduces and self.rng.random() < 0.08:
            form = "by {} spread"
        quotient = -(-loops[at].extent // factor)
        extents = (factor, quotient) if form == "into {}" else (quotient, factor)
        extents = (0, 0) if "spread" in form else extents
        parts = [self.loop(loops[at].reduces, loops[at].axes, extent) for extent in extents]
        self.write("tk.split {} " + form.format(factor), parts, [loops[at]])
        loops[at : at + 1] = parts

    def fuse(self, loops):
        at = self.rng.randrange(len(loops))
        pair = loops[at : at + 2]
        if len(pair) == 2 and (pair[0].reduces == pair[1].reduces or self.careless()):
            whole = self.loop(
                pair[0].reduces, pair[0].axes | pair[1].axes, pair[0].extent * pair[1].extent
            )
            self.write("tk.fuse {}", [whole], pair)
            loops[at : at + 2] = [whole]

    def reorder(self, loops):
        moved = self.rng.sample(loops, self.rng.randint(1, len(loops)))
        self.write("tk.reorder {}", operands=moved)
        order = iter(moved)
        loops[:] = [next(order) if loop in moved else loop for loop in loops]

    def mark(self, loops, blocks):
        bound, copies = blocks and self.rng.random() < 0.6, 1
        for loop in self.rng.sample(loops, len(loops)):
            kinds = ["", "unroll", "vectorize", "vectorize"]
            if bound:
                kinds += THREADS
            if not loop.reduces or self.careless():
                kinds += BLOCKS if bound else ["parallel"] * 2
            kind = self.rng.choice(kinds)
            taken = kind not in ("unroll", "parallel") and any(o.kind == kind for o in loops)
            if not kind or (taken and not self.careless()):
                continue
            # Each round of combining across threads is a copy too.
            cost = 4 if kind in THREADS and loop.reduces else 1
            cost = loop.extent or 8 if kind in ("unroll", "vectorize") else cost
            if copies * cost > (MOST_COPIES // 4 if self.program.has_function else MOST_COPIES):
                continue
            copies *= cost
            loop.kind = kind
            text = f"tk.bind {{}} to {kind}" if "." in kind else f"tk.{kind} {{}}"
            self.write(text, operands=[loop])
