"""Whole models from their exported text, beside iree-compile and a cold torch.compile."""

import functools
import importlib
import itertools
import os
import pathlib
import re
import shutil
import sys
import tempfile

import numpy as np

from ..cpu import compilers
from ..cpu.report import print_table, time_text, verdict
from ..models import cache, checks, sides
from ..models.cases import Case
from ..models.compile_time import RESOURCES
from . import clock, jits, report
from .worker import FAILURES, Worker

GOAL = 0.5
# The sum of two tensors of one type, such as a residual connection, up to its yield.
SUM = re.compile(
    r"ins\(%\w+, %\w+ : (tensor<\w+>), \1\).*\n.*\n"
    r" *(%\w+) = arith\.addf .*\n( *linalg\.yield \2 : f32\n)"
)
EDIT = """%ulp_more = arith.constant 1.0000001 : f32
%edited = arith.mulf {}, %ulp_more : f32
linalg.yield %edited : f32
"""


def write_edited(model, path):
    """Scales a sum in mid-model by one ulp, which changes the code, not the answer."""
    with model.open() as source, path.open("w") as file:
        code = "".join(itertools.takewhile(lambda line: not line.startswith(RESOURCES), source))
        sums = list(SUM.finditer(code))
        middle = sums[len(sums) // 2]
        file.write(code[: middle.start(3)] + EDIT.format(middle[2]) + code[middle.end(3) :])
        file.write(f"{RESOURCES}\n")
        shutil.copyfileobj(source, file)


def by_translate(case, options, folder):
    """With an empty cache, and then after the edit with the cache that this has left."""
    source, module = folder / "model.mlir", folder / "model.tkm"

    def sample():
        tool = options.build / "bin" / "tk-translate"
        taken = clock.of_process([tool, source, "--target=cpu", "-o", module])
        checks.run_once(case, options.build, "cpu", module, in_place=False)
        module.unlink()
        source.unlink()
        return taken

    with clock.empty_caches():
        source.symlink_to(case.file("model.mlir"))
        cold = sample()
        write_edited(case.file("model.mlir"), source)
        return cold, sample()


def by_iree(case, folder, most_seconds):
    own, module = compilers.load("iree"), folder / "model.vmfb"
    command = [own.find_tool("iree-compile"), case.file("model.mlir"), "-o", module]
    flags = *own.HOST, *jits.IREE_QUICKEST, "--verify=false"
    sample = clock.of_process([*command, *flags], most_seconds)
    runner = pathlib.Path(sys.executable).with_name("iree-run-module")
    results = [folder / path.name for path in case.paths("out")]
    files = [f"--input=@{p}" for p in case.paths("in")] + [f"--output=@{p}" for p in results]
    clock.of_process(
        [runner, f"--module={module}", "--device=local-task", "--function=main", *files]
    )
    case.error("IREE", [np.load(path) for path in results])
    return sample


@functools.cache
def tk_here(case):
    import tkernel

    tkernel.compiler.load_compiler()
    inputs, outputs = case.arguments()

    def first_result():
        module = tkernel.compile(case.file("model.mlir"))
        module["main"](*inputs, *outputs)
        return outputs, module

    return first_result


@functools.cache
def torch_here(case):
    # Inductor keeps its precompiled headers among the temporary files, whatever its cache's folder.
    os.environ["TMPDIR"] = tempfile.tempdir = os.path.dirname(os.environ["TORCHINDUCTOR_CACHE_DIR"])
    import torch

    importlib.import_module("torch._inductor.compile_fx")
    torch.set_grad_enabled(False)
    module, inputs = sides.torch_module(case.name), [*map(torch.from_numpy, case.arguments()[0])]

    def first_result():
        results = torch.compile(module, dynamic=False)(*inputs)
        return [t.numpy() for t in (results if isinstance(results, tuple) else [results])], module

    return first_result


def prepare_here(side_here, case):
    side_here(case)


def sample_here(side_here, case):
    (outputs, _), sample = clock.of_function(side_here(case))
    return outputs, sample


def to_first_result(title, side_here, case, most_seconds=None):
    """In a new process, once that has done its imports and read the inputs."""
    with clock.empty_caches(), Worker() as worker:
        worker.ask(prepare_here, side_here, case)
        outputs, sample = worker.ask(sample_here, side_here, case, most_seconds=most_seconds)
    case.error(title, outputs)
    return sample


def against(peer, measure, own, case, options):
    """The peer's sample, or the time after which it was stopped, or why it has failed."""
    if peer not in options.peers:
        return None
    most_seconds = options.patience * own.wall_s
    try:
        sample = measure(most_seconds)
    except clock.Stopped:
        return {"over_s": most_seconds, "ratio_under": 1 / options.patience}
    except FAILURES as error:
        reason = str(error).replace(f"{options.cache}/", "")[:200]
        options.notes.append(f"{case.name}: {report.TITLES[peer]} fails: {reason}")
        return {"error": reason}
    ratio = report.seconds([own], options) / report.seconds([sample], options)
    return {"sample": sample, "ratio": ratio}


def measure_case(case, options):
    cache.fill(case, ["model.mlir"])
    print(f"bench: {case.name}", file=sys.stderr)
    with case.file("model.mlir").open("rb") as file:  # into the page cache, for all sides alike
        while file.read(1 << 24):
            pass
    with tempfile.TemporaryDirectory(dir=options.build) as name:
        folder = pathlib.Path(name)
        cold, edited = by_translate(case, options, folder)
        iree = against("iree", functools.partial(by_iree, case, folder), cold, case, options)
    first = to_first_result("tk", tk_here, case)
    by_torch = functools.partial(to_first_result, "torch.compile", torch_here, case)
    torch = against("torch", by_torch, first, case, options)
    return {"translate": cold, "edited": edited, "iree": iree, "first": first, "torch": torch}


def cells(row, options):
    def own(key):
        return time_text(report.seconds([row[key]], options))

    def peer(key):
        found = row[key]
        if not found or "error" in found:
            return "fails" if found else "", ""
        if "over_s" in found:
            bound = found["ratio_under"]
            return f"over {time_text(found['over_s'])}", f"under {bound:.2f}: {verdict(True)}"
        seconds = report.seconds([found["sample"]], options)
        return time_text(seconds), report.judged(found["ratio"], GOAL)

    return [own("translate"), *peer("iree"), own("first"), *peer("torch"), own("edited")]


def run(options):
    rows = {name: measure_case(Case(name, options.cache), options) for name in options.models}
    report.print_heading(
        "Models",
        f"One sample each. The goal is half of each peer's time, and a peer is stopped after "
        f"{options.patience:g} times tk's wall time. The edit to one layer finds the cache warm.",
    )
    header = [
        "tk-translate",
        "iree-compile",
        "Ratio",
        "tk's first result",
        "torch.compile's",
        "Ratio",
    ]
    print_table(
        ["Model", *header, "tk-translate, edited"],
        [[name, *cells(row, options)] for name, row in rows.items()],
    )
    return rows
