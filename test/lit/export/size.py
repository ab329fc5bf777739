# RUN: %python %s %t
"""The runtime is small, and needs only the C library."""

import os

from harness import run, write
from linking import CALL_ADD_OUTPUT, LIB, exported, link, needed


def stripped_size(path):
    run(f"strip '{path}' -o stripped")
    return os.path.getsize("stripped")


shared = LIB / "libtkrt.so"
size = stripped_size(shared)
print("libtkrt.so:", size)
assert size <= 150_000
assert [name for name in needed(shared) if not name.startswith("ld-linux")] == ["libc.so.6"]
assert all(name.startswith("tk_") for name in exported(shared))

# Whatever a static runtime defines could clash with the program's own names.
for archive in ("libtkrt.a", "libtkrt-cpu.a"):
    names = run(
        f"llvm-nm --extern-only --defined-only --just-symbol-name '{LIB / archive}'"
    ).split()
    assert all(name.startswith("tk_") or name.endswith(".o:") for name in names), names
    assert not any(name.startswith(("tk_entry_", "tk_export_of_")) for name in names)

run("tk-translate add.mlir -o add.h")
run("tk-translate add.mlir -o add.o")
write("empty.c", "int main(void) { return 0; }\n")
empty = stripped_size(link("empty.c add.o", ""))
program = link("call_add.c add.o", f"'{LIB}/libtkrt-cpu.a'")
assert run(program) == CALL_ADD_OUTPUT
added = stripped_size(program) - empty
print("libtkrt-cpu.a adds:", added)
assert added <= 64_000
