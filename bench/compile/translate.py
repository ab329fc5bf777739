"""The whole tk-translate process on the dynamic matmul, beside that of another build."""

import pathlib
import statistics
import tempfile

from ..cpu import suite
from ..cpu.report import print_table, time_text
from ..cpu.sides import tk
from ..cpu.workload import Variant, Workload
from . import clock, report

GOAL = 1 / 3
CHECKED = suite.Case("matmul", (37, 67, 131))
TURNS_IN_A_ROUND = 3


def sample(tool, options):
    with clock.empty_caches(), tempfile.TemporaryDirectory() as folder:
        module, source = pathlib.Path(folder, "matmul.tkm"), suite.KERNELS["matmul"].source
        taken = clock.of_process([tool, source, "--target=cpu", "-o", module])
        code = module.read_bytes()
    workload = Workload(CHECKED)
    arguments = [tk.tensor_argument(array) for array in workload.tensors]
    workload.check(Variant("matmul", tk.bind(options.build, code, arguments)))
    return taken


def run(options):
    tools = {"This build": options.build / "bin" / "tk-translate"}
    tools |= {"The baseline": options.baseline} if options.baseline else {}
    samples = {title: [] for title in tools}
    for _ in range(options.rounds * TURNS_IN_A_ROUND):
        for title, tool in tools.items():
            samples[title].append(sample(tool, options))
    typical = min if options.cpu_time else statistics.median
    figures = [
        [typical(getattr(one, field) for one in own) for field in ("wall_s", "cpu_s", "peak_mb")]
        for own in samples.values()
    ]
    rows = [
        [title, time_text(wall), time_text(cpu), f"{peak:.0f} MB"]
        for title, (wall, cpu, peak) in zip(tools, figures, strict=True)
    ]
    ratios = None
    if options.baseline:
        ratios = wall, cpu, peak = [own / other for own, other in zip(*figures, strict=True)]
        rows.append(["Ratio", report.judged(wall, GOAL), report.judged(cpu, GOAL), f"{peak:.2f}"])
    report.print_heading(
        "tk-translate of the dynamic matmul",
        "The whole process, with all variants. The goal is a third of the baseline's time.",
    )
    print_table(["Tool", "Wall time", "CPU time", "Peak memory"], rows)
    return {"samples": samples, "ratios": ratios}
