# RUN: %venv %s %t
"""Compiling, the cache, exporting and loading, with MLIR and without."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import tkernel
from harness import run, same, write
from support import fresh, raises, ramp
from tkernel import cache

text = Path("add.mlir").read_text()


def check(module, times=2):
    a, c = ramp(37), np.zeros(37, np.float32)
    module["add"](a, a, c)
    same(c, times * a)


run("tk-opt add.mlir --emit-bytecode -o add.mlirbc")
for source in (text, "add.mlir", Path("add.mlir"), "add.mlirbc", Path("add.mlirbc").read_bytes()):
    check(tkernel.compile(source, cache=False))
assert not Path("cache").exists()

write("wrong.mlir", text.replace("arith.addf", "arith.plus"))
with raises(tkernel.CompileError, "wrong.mlir:9:", "error: custom op 'arith.plus' is unknown"):
    tkernel.compile("wrong.mlir")
with raises(tkernel.CompileError, "unknown target 'tpu'"):
    tkernel.compile(text, "tpu")
with raises(FileNotFoundError, "absent.mlir"):
    tkernel.compile("absent.mlir")
with raises(tkernel.ArgumentError, "or what tkernel.kernel gives, but got int"):
    tkernel.compile(3)
with raises(tkernel.Error, "out of bounds"):
    checked = tkernel.compile("embedding.mlir", bounds_checks=True)
    checked(ramp(2, 2), np.array([2], np.int32), ramp(1, 2))
shutil.rmtree("cache")

# --- The cache ---


def entries():
    return set(Path("cache").glob("*.tkm"))


with ThreadPoolExecutor(4) as pool:  # they race to write one entry
    list(map(check, pool.map(tkernel.compile, [text] * 4)))
(entry,) = entries()
assert Path("cache").stat().st_mode & 0o777 == 0o700
# Another process takes the entry, and never loads MLIR.
fresh("""
import tkernel
tkernel.compile(open("add.mlir").read())
assert not any("libMLIR" in line or "libtkbundle" in line for line in open("/proc/self/maps"))
""")
check(tkernel.compile(text.replace("addf", "subf")), times=0)
(other,) = entries() - {entry}
tkernel.compile(text, "vulkan"), tkernel.compile(text, bounds_checks=True)
assert len(entries()) == 4

good = entry.read_bytes()
shutil.copy(other, entry)
check(tkernel.compile(text), times=0)  # so it does come from there
os.chmod("cache", 0o777)
check(tkernel.compile(text))  # but not if just anyone could have put it there
os.chmod("cache", 0o700)
for damaged in (b"", good[:100], good[:-1] + b"?"):
    entry.write_bytes(damaged)
    check(tkernel.compile(text))
    assert entry.read_bytes() == good

write("cache/notes.tkm", "not the cache's")
for age, path in enumerate([other, entry]):
    os.utime(path, (age, age))
tkernel.compile(text)
notes = sum(path.stat().st_size for path in Path("cache").glob("*.toolchain"))
cache.LIMIT_BYTES = (2 * len(good) + notes + 100) * 4 // 3
tkernel.compile(text + "\n")
assert len(entries()) == 3 and {entry, Path("cache/notes.tkm")} < entries()
fresh("import tkernel; tkernel.compile('add.mlir')", TK_CACHE_DIR="add.mlir/cache")
fresh("import tkernel; tkernel.compile('add.mlir')", TK_CACHE_DIR="", XDG_CACHE_HOME="home")
assert len([*Path("home/tkernel").glob("*.tkm")]) == 1

# --- Files ---

module = tkernel.compile("add.mlir")
for name in ("add.tkm", "add.so", "add.h", "add.o"):
    module.export(name)
    run(f"tk-translate add.mlir -o tool-{name}")
    assert Path(name).read_bytes() == Path(f"tool-{name}").read_bytes()
module.export("code", emit="ptx", target="cuda:sm_90")
assert ".target sm_90" in Path("code").read_text()
for name in ("add.tkm", "add.so"):
    check(tkernel.load(Path(name).read_bytes()))
    tkernel.load(name).export(f"copy-{name}")
    check(tkernel.load(f"copy-{name}"))

with raises(tkernel.ArgumentError, "has no source, so it can be written only as the file that it"):
    tkernel.load("add.tkm").export("other.so")
with raises(tkernel.CompileError, "cannot write 'txt'; the kinds of output are tkm"):
    module.export("add.txt")
with raises(FileNotFoundError, "absent/add.so"):
    module.export("absent/add.so")
with raises(tkernel.ModuleError, "add.mlir: ", "not a tk module"):
    tkernel.load("add.mlir")
with raises(tkernel.NotFoundError, "no code for 'cuda'; the module has cpu"):
    module.source("cuda")
with raises(tkernel.NotFoundError, "no module is registered as 'none_'"):
    tkernel.system_lib("none_")
assert not [*Path().glob(".tk-*"), *Path().glob("other.so"), *Path().glob("add.txt")]

# A system library that `load` opened stays open for the module that was found in it.
module.export("system.so", system_lib=True)
loaded = tkernel.load("system.so")
found = tkernel.system_lib()
del loaded
check(found)

# --- With no MLIR: a library of that name which cannot be loaded hides the real one. ---

module.export("deferred.tkm", defer=True)
fresh("import tkernel; x = tkernel.empty(3); tkernel.load('deferred.tkm')(x, x, x)")
extension = f"{os.path.dirname(tkernel.__file__)}/_compiler.abi3.so"
needs = run(f"llvm-readelf --needed-libs {extension}").split()
os.mkdir("hidden")
write(f"hidden/{next(name for name in needs if name.startswith('libtk'))}", "")
printed = fresh(
    """
import array, sys, tkernel
a = array.array("f", [1, 2])
for name in ("add.tkm", "add.so"):
    tkernel.load(name)["add"](a, a, a)
assert list(a) == [4, 8] and "numpy" not in sys.modules
for attempt in (
    lambda: tkernel.compile("matmul.mlir"),
    lambda: tkernel.load("deferred.tkm")(a, a, a),
):
    try:
        attempt()
    except tkernel.UnavailableError as error:
        print(error)
""",
    LD_LIBRARY_PATH="hidden",
)
assert "compiling needs libtkcompiler and the libraries of MLIR 22" in printed, printed
assert "libtkcompiler.so is not in this process" in printed, printed
