"""The programs of the property tests that take longest to compile, for each of their stages.

Usage: outliers.py BIN_DIR [--target T]... [--kind K]... [--first SEED] [--count N] [--keep DIR]

Each program is compiled by tk-translate on one thread, with no cache. Its ratio is its CPU
time for each stage over that of examples/matmul.mlir for the same target. The exit status is 1 if a
ratio is above the limit.
"""

import argparse
import os
import random
import re
import resource
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LIMIT = 5


def kinds():
    """For each kind, a function from a seed and a target to the text that its test compiles."""
    import random_attention
    import random_functions
    import random_models
    import random_nests
    import random_products
    import random_programs
    import random_schedules
    import random_sweeps
    import random_tensor_ops
    import random_tiles

    def unscheduled(make):
        return lambda seed, _: make(random.Random(seed)).source()

    def scheduled(make, make_schedule):
        def draw(seed, _):
            rng = random.Random(seed)
            program = make(rng)
            return program.source() + make_schedule(rng, program).source()

        return draw

    def imported(seed, _):
        rng = random.Random(seed)
        kind = rng.choice([random_tensor_ops.TensorFunction] * 3 + [random_nests.NestFunction])
        while True:
            function = kind(rng, rng.choice(["i32", "i32", "f32", "f32", "i8", "i64"]))
            try:
                text = function.source()
                for call in range(3):
                    function.call([seed, call])
                return text
            except random_functions.Inexact:
                continue

    def tiles(seed, _):
        rng = random.Random(seed)
        product = random_tiles.Product(rng)
        text = product.source()
        return text + (random_tiles.schedule(rng, product) if rng.random() < 0.85 else "")

    def attention(seed, target):
        return random_attention.Attention(seed, is_gpu=not target.startswith("cpu")).source

    return {
        "programs": unscheduled(random_programs.Program),
        "schedules": scheduled(random_programs.Program, random_schedules.Schedule),
        "sweeps": scheduled(random_sweeps.Sweep, random_sweeps.SweepSchedule),
        "imports": imported,
        "models": lambda seed, _: random_models.Model(seed).text(),
        "attentions": attention,
        "tiles": tiles,
        "products": lambda seed, _: random_products.Product(seed).source,
    }


def compile_time(tools, text, target, most_seconds):
    """In CPU seconds; None if the compiler refuses the program, as it does some drawn schedules."""
    command = [tools / "tk-translate", "-", "--target", target, "--no-cache", "--emit=tkm"]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(
        [*command, "-o", os.devnull],
        input=text.encode(),
        capture_output=True,
        env=os.environ | {"TK_NUM_THREADS": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (most_seconds,) * 2),
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return None if done.returncode == 1 and seconds < 1 else seconds


def stage_count(tools, text):
    """A nest of loops that is written out counts as a stage too."""
    if "tk.compute" not in text:
        command = [tools / "tk-opt", "--tk-from-linalg"]
        text = subprocess.run(command, input=text, capture_output=True, text=True).stdout
    nests = re.findall(r"^ {2,4}(?:%\S+ = )?(?:tk|scf)\.(?:for|while)\b", text, re.MULTILINE)
    return max(1, text.count("tk.compute") + len(nests))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tools", type=Path, help="the folder that holds tk-translate and tk-opt")
    parser.add_argument("--target", action="append", help="default: cpu")
    parser.add_argument("--kind", action="append", help="default: all")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=20, help="seeds of each kind")
    parser.add_argument("--show", type=int, default=10, help="how many of the worst to print")
    parser.add_argument("--seconds", type=int, default=10, help="after which a compile is ended")
    parser.add_argument("--keep", type=Path, help="a folder for the programs that are printed")
    options = parser.parse_args()
    os.environ.setdefault("TK_LIB", str(options.tools.resolve().parent / "lib"))
    sys.path.insert(0, str(ROOT / "test/lit/Inputs"))
    draws = kinds()
    if unknown := set(options.kind or ()) - set(draws):
        parser.error(f"no kind is called {', '.join(unknown)}; there are {', '.join(draws)}")

    rows, matmul = [], (ROOT / "examples/matmul.mlir").read_text()
    for target in options.target or ["cpu"]:
        units = [compile_time(options.tools, matmul, target, options.seconds) for _ in range(3)]
        if None in units:
            parser.error(f"cannot compile a matmul for {target}")
        print(f"A dynamic matmul for {target} takes {min(units):.2f} s.")
        for kind in options.kind or draws:
            for seed in range(options.first, options.first + options.count):
                text = draws[kind](seed, target)
                seconds = compile_time(options.tools, text, target, options.seconds)
                if seconds is None:
                    continue
                stages = stage_count(options.tools, text)
                ratio = seconds / stages / min(units)
                rows.append((ratio, kind, seed, target, stages, seconds, text))

    rows.sort(reverse=True)
    print("\n| Kind | Seed | Target | Stages | CPU time | Matmuls for each stage |")
    print("| --- " * 6 + "|")
    for ratio, kind, seed, target, stages, seconds, text in rows[: options.show]:
        print(f"| {kind} | {seed} | `{target}` | {stages} | {seconds:.2f} s | {ratio:.1f} |")
        if options.keep:
            options.keep.mkdir(parents=True, exist_ok=True)
            (options.keep / f"{kind}_{seed}_{target.replace(':', '_')}.mlir").write_text(text)
    over = sum(ratio > LIMIT for ratio, *_ in rows)
    print(f"\n{over} of {len(rows)} programs take more than {LIMIT} matmuls for each stage.")
    return int(over > 0)


if __name__ == "__main__":
    sys.exit(main())
