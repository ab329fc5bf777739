# RUN: %venv %s %t
"""Large constants: how they come in, how they are mapped, and what can happen to their file."""

import os
import pickle
import resource
import shutil
from pathlib import Path

import numpy as np
import tkernel
from harness import execute, refused, result, run, same, save, write
from support import fresh, raises

ROWS, COLUMNS = 1200, 1024
W = np.random.default_rng(0).integers(-4, 5, (ROWS, COLUMNS)).astype(np.float32)
BIAS, MASK = np.arange(ROWS, dtype=np.float32), np.arange(40001) % 3 == 0
BITS = np.packbits(MASK, bitorder="little")
x = (np.arange(COLUMNS) % 3).astype(np.float32)


def source(weights=W):
    """Two resources that are equal, inline hexadecimal, and bits."""
    blob = f"0x04000000{weights.tobytes().hex().upper()}"
    return f"""
!W = tensor<{ROWS}x{COLUMNS}xf32>
!Y = tensor<{ROWS}xf32>
func.func @main(%x: tensor<{COLUMNS}xf32>) -> (!Y, tensor<40001xi1>) {{
  %w = arith.constant dense_resource<w> : !W
  %tied = arith.constant dense_resource<"tied weights"> : !W
  %bias = arith.constant dense<"0x{BIAS.tobytes().hex()}"> : !Y
  %mask = arith.constant dense<"0x{BITS.tobytes().hex()}"> : tensor<40001xi1>
  %once = linalg.matvec ins(%w, %x : !W, tensor<{COLUMNS}xf32>) outs(%bias : !Y) -> !Y
  %twice = linalg.matvec ins(%tied, %x : !W, tensor<{COLUMNS}xf32>) outs(%once : !Y) -> !Y
  return %twice, %mask : !Y, tensor<40001xi1>
}}
{{-# dialect_resources: {{ builtin: {{
  w: "{blob}",
  "tied weights": "{blob}"
}} }} #-}}"""


def check(module, weights=W, device="cpu"):
    y, mask = tkernel.empty(ROWS, device=device), tkernel.empty(40001, "i1", device)
    module(tkernel.tensor(x, device), y, mask)
    same(y.numpy(), 2 * weights @ x + BIAS)
    same(mask.numpy(), MASK)


write("f.mlir", source())
save(x=x)
run("tk-opt f.mlir --emit-bytecode -o f.mlirbc")
same(result("tk-run f.mlirbc x.npy _ _", 1), 2 * W @ x + BIAS)
module = tkernel.compile("f.mlir", ["cpu", "vulkan"])
check(module)
check(module, device="vulkan")
check(pickle.loads(pickle.dumps(module)))
module.export("f.tkm")
stored = Path("f.tkm").read_bytes()
assert stored.count(W.tobytes()) == 1 and stored.index(W.tobytes()) % 4096 == 0

for name in ("f.mlir", "f.mlirbc"):
    run(f"tk-translate {name} --defer -o deferred.tkm")
    assert os.path.getsize("deferred.tkm") < 1.1 * W.nbytes
    check(tkernel.load("deferred.tkm"))
for options in ("-o f.so", "-o c.so --host=c", "-o f.a", "-o f.tar"):
    run(f"tk-translate f.mlir {options}")
run("cc -shared -Wl,--whole-archive f.a -Wl,--no-whole-archive -o a.so")
run(f"cc -shared {run('tar xvf f.tar').strip()} -o tar.so")
for name in ("f.so", "c.so", "a.so", "tar.so"):
    check(tkernel.load(name))
refused(
    "tk-translate f.mlir -o lto.o --no-cache --host=c --cc 'cc -flto'", "leave -flto out of --cc"
)

# --- Mistakes in the source ---

for old, new, words in [
    (
        'w: "0x04000000',
        'w: "0x04000000ABCDEF01',
        "5:8: error: tensor<1200x1024xf32> takes 4915200 bytes, but the file gives this constant "
        "4915204",
    ),
    (
        "dense_resource<w>",
        "dense_resource<v>",
        "5:8: error: cannot import this constant: its elements are neither dense nor a resource",
    ),
    (
        'dense<"0x0000',
        'dense<"0x00g0',
        "7:26: error: this constant holds a character that is no hexadecimal digit",
    ),
]:
    write("wrong.mlir", source().replace(old, new, 1))
    refused("tk-translate wrong.mlir -o wrong.tkm", f"wrong.mlir:{words}")
assert "dense_resource" not in execute("tk-translate wrong.mlir -o wrong.tkm").stderr
os.utime("f.mlir")
with raises(tkernel.ArgumentError, "f.mlir has changed since it was compiled"):
    module.export("g.so")

# --- The module's file ---

damaged = bytearray(stored)
damaged[stored.index(W.tobytes()) + 3_000_000] ^= 1
write("damaged.tkm", bytes(damaged))
loaded = tkernel.load("damaged.tkm")
with raises(tkernel.ModuleError, "damaged: a constant's checksum does not match"):
    check(loaded)
write("damaged.tkm", stored[:-8])
with raises(tkernel.ModuleError, "truncated: expected"):
    tkernel.load("damaged.tkm")

write("other.mlir", source(-W))
for name in ("f.tkm", "f.so"):
    run(f"tk-translate f.mlir -o {name}")
    renamed = tkernel.load(name)
    run(f"tk-translate other.mlir -o {name}")
    check(renamed)
    shutil.copy(name, "negated")
    run(f"tk-translate f.mlir -o {name}")
    overwritten = tkernel.load(name)
    os.utime(name, (1, 1))
    check(overwritten)
    shutil.copy("negated", name)
    check(tkernel.load(name), -W)
    for size in (os.path.getsize(name), 100):
        os.truncate(name, size)
        with raises(tkernel.ModuleError, "file was overwritten while its constants were mapped"):
            check(overwritten)

# The same while a call is running.
write(
    "calling.mlir",
    f"""
memref.global "private" constant @W : memref<{W.size}xf32> = dense<"0x{W.tobytes().hex()}">
func.func @main(%Y: memref<{W.size}xf32>) {{
  %W = memref.get_global @W : memref<{W.size}xf32>
  tk.call "overwrite"() : () -> ()
  tk.for %i in {W.size} parallel {{
    %w = memref.load %W[%i] : memref<{W.size}xf32>
    memref.store %w, %Y[%i] : memref<{W.size}xf32>
  }}
  return
}}""",
)
run("tk-translate calling.mlir -o calling.tkm")
os.utime("calling.tkm", (1, 1))


@tkernel.register("overwrite")
def overwrite():
    with open("calling.tkm", "r+b") as file:
        file.seek(-W.nbytes // 2, os.SEEK_END)
        file.write(b"wrong")


with raises(tkernel.ModuleError, "file was overwritten while its constants were mapped"):
    tkernel.load("calling.tkm")(np.empty(W.size, np.float32))

# Past a share of the process's descriptors, a module is copied and needs none.
run("tk-translate f.mlir -o many.tkm")
run("tk-translate f.mlir -o many.so")
limits = resource.getrlimit(resource.RLIMIT_NOFILE)
resource.setrlimit(resource.RLIMIT_NOFILE, (128, limits[1]))
taken = []
while not taken or taken[-1] < 96:
    taken.append(os.dup(0))
for name in ("many.tkm", "many.so"):
    copied = tkernel.load(name)
    shutil.copy("negated", name)
    check(copied)
for descriptor in taken:
    os.close(descriptor)
resource.setrlimit(resource.RLIMIT_NOFILE, limits)

# --- Resident memory: 16 weights of 4 MiB, each doubled once and then read in every call ---

COUNT, SIZE = 16, 1 << 20
T = f"memref<{SIZE}xf32>"
with open("layers.mlir", "w") as file:
    for n in range(COUNT):
        digits = (np.arange(SIZE, dtype=np.float32) + n).tobytes().hex()
        file.write(f'memref.global "private" constant @W{n} : {T} = dense<"0x{digits}">\n')
    file.write(f"func.func @f(%at: index, %Y: memref<{COUNT}xf32>) {{\n")
    for n in range(COUNT):
        file.write(f"""
          %W{n} = memref.get_global @W{n} : {T}
          %P{n} = tk.alloc : {T}
          tk.for %i in {SIZE} parallel {{
            %w = memref.load %W{n}[%i] : {T}
            %p = arith.addf %w, %w : f32
            memref.store %p, %P{n}[%i] : {T}
          }}
          tk.for %i in 1 parallel {{
            %n = arith.constant {n} : index
            %p = memref.load %P{n}[%at] : {T}
            memref.store %p, %Y[%n] : memref<{COUNT}xf32>
          }}""")
    file.write("\nreturn }")
PEAK = """
import ctypes, numpy as np, re, tkernel
def peak():
    return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) >> 10
"""
compiling = fresh(f"""{PEAK}
tkernel.compile("f.mlirbc", cache=False)
before = peak()
module = tkernel.compile("layers.mlir", cache=False)
print(peak() - before)
module.export("layers.tkm")
module.export("layers.so")""")
assert int(compiling) < 32, compiling
run("tk-translate layers.mlir -o system.so --system-lib")
for load in (
    'load("layers.tkm")',
    'load("layers.so")',
    'system_lib(ctypes.CDLL("./system.so") and "")',
):
    grown = fresh(f"""{PEAK}
before, y = peak(), np.zeros({COUNT}, np.float32)
module = tkernel.{load}
print(peak() - before)
for at in (5, {SIZE - 1}):
    module(at, y)
    assert (y == 2 * (at + np.arange({COUNT}))).all(), y
print(peak() - before)""")
    loading, running = map(int, grown.split())
    assert loading < 16 and 64 <= running < 64 + 24, grown
shutil.rmtree(os.getcwd())
