"""From the source to PTX in a running process, beside Triton's stages up to PTX."""

import dataclasses
import functools
import pathlib
import re
import tempfile

from ..counts import cases, tools, triton_side
from ..cpu.report import print_table, time_text
from . import clock, race, report

GOAL = 1.0
TARGETS = "sm_80", "sm_90a"


def on_each_target(*names):
    return [
        dataclasses.replace(case, name=f"{case.name} {target}", target=target)
        for case in cases.select(names)
        for target in TARGETS
    ]


def with_static_extents(case):
    """In these kernels all matrices have one shape, and a vector has an element for each row."""
    rows, columns = case.shapes[0][0], case.shapes[0][-1]
    text = re.sub(r' \{tk\.shape = "[^"]*"\}', "", case.source)
    text = re.sub(r"tk\.alloc\([^)]*\)", "tk.alloc()", text)
    return text.replace("?x?", f"{rows}x{columns}").replace("?", str(rows))


def by_tk(case):
    """As `tk-translate --emit=ptx` does. tkernel.compile would first make a lazy module too."""
    from tkernel.compiler import Request

    def to_ptx(text):
        targets = (f"cuda:{case.target}",)
        request = Request(text.encode(), "<source>", targets, emit="ptx", cache=True)
        return bytes(request.run()).decode()

    return {
        "static": functools.partial(to_ptx, with_static_extents(case)),
        "dynamic": functools.partial(to_ptx, case.source),
    }


class HasPtx(Exception):
    """Ends Triton's pipeline where it would run ptxas."""


def by_triton(case):
    requests = {s.title: triton_side.request(case, s) for s in triton_side.settings(case)}
    import triton

    def stop(ptx, _metadata):
        raise HasPtx(ptx)

    def change_stages(_backend=None, stages=None, *_):
        """Triton also calls it with no arguments, for a part of its cache's key."""
        if stages:
            stages["cubin"] = stop
        return "to PTX", "to PTX"

    def to_ptx(request):
        try:
            triton.compile(*request)
        except HasPtx as done:
            return done.args[0]
        raise clock.Failed("Triton has not stopped at PTX")

    triton.knobs.runtime.add_stages_inspection_hook = change_stages
    return {title: functools.partial(to_ptx, request) for title, request in requests.items()}


def check(case, ptx):
    """Without a GPU nothing can run, but ptxas must accept it."""
    if ".entry" not in ptx or (case.products and "mma" not in ptx):
        raise clock.Failed("the PTX lacks a kernel, or a product on tensor cores")
    with tempfile.TemporaryDirectory() as folder:
        source = pathlib.Path(folder, "kernel.ptx")
        source.write_text(ptx)
        flags = "-O0", f"-arch={case.target}", "-o", source.with_suffix(".cubin")
        tools.run(tools.find_ptxas(), source, *flags)


def recipes(side, case):
    found = by_tk(case) if side == "tk" else by_triton(case)
    return {name: (work, functools.partial(check, case)) for name, work in found.items()}


def run(options):
    if "triton" not in options.peers:
        return None
    chosen, warm_ups = on_each_target("softmax", "matmul_f16"), on_each_target("add")
    if options.small:
        chosen, warm_ups = chosen[:1], warm_ups[:1]
    samples = race.run(recipes, ["tk", "triton"], chosen, warm_ups, options)
    rows, ratios = [], {}
    for name, sides in samples.items():
        if not (peer := report.quickest(sides["triton"], options)):
            raise clock.Failed(options.notes[-1])
        own = {kind: report.seconds(taken, options) for kind, taken in sides["tk"].items()}
        ratios[name] = {kind: seconds / peer for kind, seconds in own.items()}
        rows.append([name, time_text(peer)])
        for kind, seconds in own.items():
            rows[-1] += [time_text(seconds), report.judged(ratios[name][kind], GOAL)]
    report.print_heading(
        "Source to PTX",
        "In a running process. With static extents tk makes one variant, as Triton does, and with "
        "dynamic ones it makes them all. The goal is no more than Triton's time.",
    )
    print_table(["Case", "Triton", "tk, static", "Ratio", "tk, dynamic", "Ratio"], rows)
    return {"samples": samples, "ratios": ratios}
