"""Runs the cmocka and lit tests of a build folder, and ends with one count.

Usage: test/run.py BUILD [LIT_OPTION...]
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

UNIT_TIMEOUT_SECONDS = 1800  # against a hang: under the sanitizers, the faults take minutes
VALIDATION_MESSAGE = re.compile(r"Validation (Error|Warning|Performance Warning)|VUID-|SYNC-HAZARD")


def broken(suite, reason):
    print(f"FAIL: {suite}: {reason}")
    return Counter(failed=1)


def count_tap(output):
    """Counts cmocka's cases. Versions differ on whether a skipped one is "ok"."""
    counts = Counter()
    for verdict, rest in re.findall(r"^(ok|not ok) \d+(.*)", output, re.MULTILINE):
        counts["skipped" if "# SKIP" in rest else "passed" if verdict == "ok" else "failed"] += 1
    return counts


def fault_beyond_cases(output, code, counts):
    planned = sum(int(count) for count in re.findall(r"^1\.\.(\d+)$", output, re.MULTILINE))
    if code is None:
        return f"still running after {UNIT_TIMEOUT_SECONDS} seconds"
    if code < 0:
        return f"killed by signal {-code}"
    if VALIDATION_MESSAGE.search(output):
        return "the Vulkan validation layer complained"
    if counts.total() < planned:
        return f"ran {counts.total()} of its {planned} tests"
    if not counts:
        return "ran no tests"
    if code != 0 and not counts["failed"]:
        return f"exited with {code}"
    return None


def run_unit_suite(executable):
    environment = os.environ | {
        "CMOCKA_MESSAGE_OUTPUT": "TAP",
        "TK_VERIFY": "1",
        "TK_CACHE_DIR": str(executable.parents[1] / "cache"),
        "VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation",
        # A driver's LLVM may replace a thread's signal stack, which ASan would then try to unmap.
        "ASAN_OPTIONS": "allocator_may_return_null=1:use_sigaltstack=0",
        "LSAN_OPTIONS": f"suppressions={Path(__file__).resolve().with_name('leaks.txt')}",
        # Drivers are not instrumented, and tests fork while the pool's threads run.
        "TSAN_OPTIONS": "ignore_noninstrumented_modules=1:die_after_fork=0:"
        "allocator_may_return_null=1",
    }
    try:
        process = subprocess.run(
            [executable],
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=UNIT_TIMEOUT_SECONDS,
        )
        raw, code = process.stdout, process.returncode
    except subprocess.TimeoutExpired as timeout:
        raw, code = timeout.output or b"", None
    output = raw.decode(errors="replace")

    counts = count_tap(output)
    fault = fault_beyond_cases(output, code, counts)
    if fault or counts["failed"]:
        print("\n".join(line for line in output.splitlines() if not line.startswith("ok ")))
    return counts + broken(executable.name, fault) if fault else counts


def find_lit(build):
    """Prefers the lit of the LLVM that the build uses."""
    cache = (build / "CMakeCache.txt").read_text()
    roots = re.findall(r"^TK_LLVM_ROOT:\w+=(.*)$", cache, re.MULTILINE)
    folders = [f"{root}/bin" for root in roots] + os.get_exec_path()
    return shutil.which("lit", path=os.pathsep.join(folders))


def run_lit_suite(build, options):
    lit = find_lit(build)
    if not lit:
        return broken("lit", "not found")
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        command = [lit, "--succinct", "--verbose", "--no-progress-bar", "-o", report, *options]
        process = subprocess.run([*command, build / "test/lit"], stdout=subprocess.PIPE)
        tests = json.loads(report.read_text())["tests"] if report.exists() else []

    verdicts = {"PASS": "passed", "UNSUPPORTED": "skipped"}
    counts = Counter(verdicts.get(test["code"], "failed") for test in tests)
    if process.returncode != 0 or counts["failed"]:
        print(process.stdout.decode(errors="replace"))
    if not counts:
        return broken("lit", "ran no tests")
    if process.returncode != 0 and not counts["failed"]:
        return counts + broken("lit", f"exited with {process.returncode}")
    return counts


def summary(counts):
    skipped = f", {counts['skipped']} skipped" if counts["skipped"] else ""
    return f"{counts['passed']} passed, {counts['failed']} failed{skipped}"


def main(build, lit_options):
    executables = sorted((build / "test/unit").glob("*_test"))
    total = Counter() if executables else broken("unit tests", f"none in {build}/test/unit")
    has_compiler = "TK_RUNTIME_ONLY:BOOL=ON" not in (build / "CMakeCache.txt").read_text()
    # A cmocka suite uses one core, so those run beside lit, or else beside each other.
    with ThreadPoolExecutor(2) as pool:
        lit = {"lit": pool.submit(run_lit_suite, build, lit_options)} if has_compiler else {}
        units = {suite.name: pool.submit(run_unit_suite, suite) for suite in executables}
        for name, outcome in (units | lit).items():
            counts = outcome.result()
            verdict = "FAILED" if counts["failed"] else "ok"
            print(f"{name:<24} {counts.total():>4} {verdict}", flush=True)
            total += counts
    print(summary(total))
    return 1 if total["failed"] else 0


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    sys.exit(main(Path(sys.argv[1]).resolve(), sys.argv[2:]))
