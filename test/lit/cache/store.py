# RUN: env PYTHONPATH=%S/Inputs:$PYTHONPATH %python %s %t
"""The cache's folder: where it is, what is taken from it, and how large it grows."""

import os
import shutil
from pathlib import Path

from caching import entries, layers, translate
from harness import run, write

COMPILED, CACHED = (1, 0), (0, 1)
source = layers(2)
module, _ = translate(source, "--no-cache")
run("tk-run source.mlir --no-cache")
assert not Path("cache").exists()


def expect(counts, **variables):
    assert translate(source, **variables) == (module, counts)


expect(COMPILED)
expect(CACHED)
(entry,) = entries()
assert {path.stat().st_mode & 0o777 for path in (entry.parent, Path("cache"))} == {0o700}
assert translate(source, "--no-cache")[1] == COMPILED

expect(COMPILED, TK_CACHE_DIR="", XDG_CACHE_HOME="caches")
expect(COMPILED, TK_CACHE_DIR="", XDG_CACHE_HOME="", HOME="home")
assert len(entries(folder="caches/tkernel")) == len(entries(folder="home/.cache/tkernel")) == 1
expect(COMPILED, TK_CACHE_DIR="source.mlir/cache")  # which cannot be made

# --- A damaged entry, or another key's, is compiled again. ---

good = entry.read_bytes()
translate(layers(3))
(other,) = set(entries()) - {entry}
for damaged in (b"", good[:20], good[:-1], good[:-1] + bytes([good[-1] ^ 1]), other.read_bytes()):
    entry.write_bytes(damaged)
    expect(COMPILED)
    assert entry.read_bytes() == good

# --- Nothing is taken from a folder that others can write to, or kept in it. ---

for folder, mode in (("cache", 0o777), ("cache/parts", 0o770), ("cache/parts", 0o707)):
    os.chmod(folder, mode)
    expect(COMPILED)
    translate(layers(4))
    assert len(entries()) == 2
    os.chmod(folder, 0o700)
expect(CACHED)

# --- The key covers the target and the vendors' files. ---

assert translate(source, "--target=cpu:x86-64-v2")[1] == COMPILED
for target, variable, file in (
    ("cuda", "CUDA_HOME", "nvvm/libdevice/libdevice.10.bc"),
    ("cuda", "CUDA_HOME", "bin/ptxas"),
    ("rocm", "ROCM_PATH", "amdgcn/bitcode/ocml.bc"),
):
    path = Path("vendor", file)
    path.parent.mkdir(parents=True)
    for contents, counts in (("one", COMPILED), (None, CACHED), ("three", COMPILED)):
        if contents:
            write(path, contents)
        assert translate(source, f"--target={target}", **{variable: "vendor"})[1] == counts

# --- Past its limit, the least recently used entries go. ---

shutil.rmtree("cache")
translate(layers(3))
(unused,) = entries()
expect(COMPILED)
write("cache/parts/notes", "not the cache's")
os.utime(entry, (1, 1))
os.utime(unused, (2, 2))
expect(CACHED)
total = 0
for path in entries("*"):
    total += -(-path.stat().st_size // 4096) * 4096
    if path.suffix != entry.suffix:
        os.utime(path, (3, 3))
translate(layers(4), TK_CACHE_BYTES=str(total * 4 // 3 + 1))
assert entry.exists() and not unused.exists() and Path("cache/parts/notes").exists()
translate(layers(*range(10, 30)), TK_CACHE_BYTES="40000")
assert 0 < sum(path.stat().st_size for path in entries("*")) <= 40000 and len(entries("*")) < 10
