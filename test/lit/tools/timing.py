# RUN: %python %s %t
"""--time, and progress on a terminal."""

import contextlib
import os
import re
import subprocess
from pathlib import Path

from harness import execute, run, write


def sections(command):
    """The rows under each heading of the table, as names and shares."""
    process = execute(command)
    assert process.returncode == 0, process
    first, *lines = process.stderr.splitlines()
    assert re.fullmatch(r"time: [\d.]+ ms in all, and [\d.]+ ms of CPU time in the compiler", first)
    found = {}
    for line in lines:
        if row := re.fullmatch(r" +([\d.]+)% +[\d.]+  (.+)", line):
            found[next(reversed(found))][row[2]] = float(row[1])
        else:
            found[" ".join(line.split())] = {}
    return found


PHASES = "share CPU ms phase"
table = sections("tk-translate add.mlir --time --no-cache -o timed.tkm")
wanted = ["reading", "import", "proofs", "graph", "scheduling", "lowering", "LLVM", "writing"]
assert [phase for phase in table[PHASES] if phase in wanted] == wanted, table
assert abs(sum(table[PHASES].values()) - 100) < 1, table
passes = table["slowest passes:"]
assert len(passes) == 5 and list(passes.values()) == sorted(passes.values(), reverse=True), table
assert all(name.startswith("tk-") for name in passes), table
run("tk-translate add.mlir -o plain.tkm")
assert Path("plain.tkm").read_bytes() == Path("timed.tkm").read_bytes()

# Code that is finished during the call counts too.
run("tk-translate add.mlir --defer -o deferred.tkm")
assert "LLVM" in sections("tk-run deferred.tkm --size N=4 --time")[PHASES]
assert sections("tk-run plain.tkm --size N=4 --time") == {PHASES: {}}

# This C compiler waits to be let go, and so makes a compilation as long as the test needs.
write("slow-cc", '#!/bin/sh\nwhile [ ! -e go ]; do sleep 0.05; done\nexec cc "$@"\n')
os.chmod("slow-cc", 0o755)
slow = ["tk-translate", "add.mlir", "--host=c", "--cc=./slow-cc", "-o"]
screen, terminal = os.openpty()
piped = subprocess.Popen([*slow, "piped.o"], stderr=subprocess.PIPE)
watched = subprocess.Popen([*slow, "watched.o"], stderr=terminal)
os.close(terminal)  # so that reading fails once the tool has ended
ERASE = b"\r\x1b[K"
shown = b""
try:
    while shown.count(b"other programs") < 2:
        shown += os.read(screen, 1000)
finally:
    write("go", "")
assert (piped.communicate()[1], piped.returncode, watched.wait()) == (b"", 0, 0)
with contextlib.suppress(OSError):
    while part := os.read(screen, 1000):
        shown += part
before, *lines, after = shown.split(ERASE)
assert (before, after) == (b"", b""), shown
assert all(re.fullmatch(rb"compiling for [1-9]\d* s: [\w ,]+", line) for line in lines), shown
