# RUN: %python %s %t
"""The pool's size and its workers' processors, under CPU quotas, `taskset` and OpenMP."""

import os
import shutil
import tempfile
from pathlib import Path

from harness import run
from linking import LIB, SHARED, environment, link

run("tk-translate add.mlir -o add.h")
run("tk-translate add.mlir -o add.o")

# --- Quotas, on a pretended machine of 64 processors ---

WRAPS = "-DPRETEND -Wl,--wrap=fopen,--wrap=sched_getaffinity"
pretender = os.path.abspath(link(f"{WRAPS} -D_GNU_SOURCE pool.c add.o", f"'{LIB}/libtkrt-cpu.a'"))
OTHERS = "21 1 8:1 / / rw - ext4 /dev/sda rw\n38 36 0:34 / set rw - cgroup cgroup rw,cpuset\n"
V2 = OTHERS + "46 36 0:42 {} v2 rw shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
V1 = OTHERS + "37 36 0:33 {} v1 rw - cgroup cgroup rw,cpu,cpuacct\n"


def v1(folder, quota, period=100000):
    return {f"{folder}/cpu.cfs_quota_us": quota, f"{folder}/cpu.cfs_period_us": period}


def expect_threads(count, cgroup, mountinfo, files, **variables):
    folder = Path(tempfile.mkdtemp(dir="."))
    for name, text in {"cgroup": cgroup, "mountinfo": mountinfo, **files}.items():
        if text is not None:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(f"{text}\n")
    size, *threads = run(f"'{pretender}'", cwd=folder, env=environment(**variables)).splitlines()
    assert (int(size.split()[0]), len(threads)) == (count, count), (size, cgroup, mountinfo, files)


for limit, count in [
    ("400000 100000", 4),
    ("250000 100000", 3),
    ("1000 100000", 1),
    ("400000 50000", 8),
    ("max 100000", 64),
    ("6500000 100000", 64),
    ("99999999999999999999 1", 64),
    ("400000 0", 64),
    ("", 64),
]:
    expect_threads(count, "0::/", V2.format("/"), {"v2/cpu.max": limit})
expect_threads(7, "0::/", V2.format("/"), {"v2/cpu.max": "200000 100000"}, TK_NUM_THREADS="7")

# The least on the way up counts, and neither a sibling's nor a child's does.
NESTED = {"v2/a/b/c/d/cpu.max": "1 1", "v2/a/x/cpu.max": "1 1", "v2/a/b/cpu.max": "max 1"}
for own, above, count in [(5, 9, 5), (9, 6, 6)]:
    limits = {"v2/a/b/c/cpu.max": f"{own} 1", "v2/a/cpu.max": f"{above} 1"}
    expect_threads(count, "0::/a/b/c", V2.format("/"), NESTED | limits)

GROUPS = "5:cpuset:/other\n4:cpu,cpuacct:/pods/a:b/job\n0::/"
for root, files, count in [
    ("/", v1("v1/pods/a:b/job", 300000), 3),
    ("/", v1("v1/pods/a:b/job", -1) | v1("v1/pods", 50000, 10000), 5),
    ("/", v1("v1/pods/a:b/job", -1) | v1("v1/other", 100000) | v1("set", 100000), 64),
    # A container sees only its own part of the hierarchy.
    ("/pods/a:b/job", v1("v1", 200000), 2),
    ("/pods/a:b", v1("v1", 900000) | v1("v1/job", 400000), 4),
    ("/elsewhere", v1("v1", 600000), 6),
]:
    expect_threads(count, GROUPS, V1.format(root) + V2.format("/"), files)

expect_threads(64, None, None, {})
expect_threads(64, "0::/", None, {"v2/cpu.max": "1 1"})
expect_threads(64, "nonsense\n:\n0::", " - cgroup2 \n1 - cgroup2 x\n - cgroup ", {})
expect_threads(64, "0::/" + "deep/" * 2000, V2.format("/"), {})

# --- Affinity, on this machine ---

ALL = sorted(os.sched_getaffinity(0))
GOMP = run("cc -print-file-name=libgomp.so").strip()
shutil.copy(GOMP, "libgomp-1234.so.1")
shutil.copy(link("-D_GNU_SOURCE pool.c add.o", f"-Wl,--no-as-needed -lgomp {SHARED}"), "with_gomp")
link("-D_GNU_SOURCE pool.c add.o")


def observe(command, **variables):
    """The pool's size, the caller's processors, and each worker's."""
    size, *threads = run(command, env=environment(**variables)).splitlines()
    caller, *workers = ([int(cpu) for cpu in line.split()] for line in threads)
    return int(size.split()[0]), caller, workers


size, caller, workers = observe("./program")
assert caller == ALL and workers == [ALL] * (size - 1)

PINNED = {"OMP_PROC_BIND": "true", "OMP_PLACES": "threads"}
LLVM = os.path.join(run("llvm-config --libdir").strip(), "libomp.so")
for command in ("./with_gomp", "./program ./libgomp-1234.so.1", f"./program '{LLVM}'"):
    found, caller, workers = observe(command, **PINNED)
    assert (found, len(caller), workers) == (size, 1, [ALL] * (size - 1)), command
    assert observe(command, **PINNED, TK_NUM_THREADS="3")[2] == [ALL] * 2, command
    last = ALL[-1:]
    assert observe(f"taskset -c {last[0]} {command}", **PINNED) == (1, last, []), command
assert observe("./with_gomp", OMP_PROC_BIND="true")[::2] == (size, [ALL] * (size - 1))

# What the program pins by itself stays pinned, with OpenMP or without.
first, whole = ALL[:1], "{" + ",".join(map(str, ALL)) + "}"
assert observe("./program pin", **PINNED) == (1, first, [])
assert observe("./with_gomp pin") == (1, first, [])
assert observe("./with_gomp pin", OMP_PLACES=whole, TK_NUM_THREADS="2") == (2, first, [first])
