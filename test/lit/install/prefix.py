# RUN: %python %s %t
"""An installed prefix, moved afterwards: its tools, its plugin and pkg-config."""

import os
import re
from pathlib import Path

from harness import run
from installing import CALL_ADD_OUTPUT, check_stands_alone, install

prefix = install("moved")
check_stands_alone(prefix)
examples = prefix / "share/doc/tk/examples"
os.environ["PATH"] = f"{prefix}/bin{os.pathsep}{os.environ['PATH']}"
os.environ["PKG_CONFIG_PATH"] = f"{prefix}/lib/pkgconfig"

loaded = dict(re.findall(r"libtk(\w+)\.so => (.*) \(", run(f"ldd '{prefix}/bin/tk-run'")))
is_bundled = (prefix / "lib/libtkbundle.so").exists()
assert set(loaded) == ({"rt", "bundle"} if is_bundled else {"rt", "compiler", "sim"}), loaded
assert {Path(path).resolve().parent for path in loaded.values()} == {prefix / "lib"}

for device in ("cpu", "sim"):
    run(f"tk-run '{examples}/matmul.mlir' --device={device} --size M=5,N=7,K=3 --check")
run("tk-translate --target=cpu --defer add.mlir -o deferred.tkm")
run("tk-run deferred.tkm --size N=9")
lowered = run("tk-opt add.mlir --tk-to-gpu")
assert "gpu.launch_func" in lowered

plugin = run("pkg-config --variable=plugin tkcompiler").strip()
assert lowered == run(
    f"mlir-opt add.mlir '--load-dialect-plugin={plugin}' '--load-pass-plugin={plugin}' "
    "--pass-pipeline=builtin.module(tk-to-gpu)"
)

assert run("tk-run --version") == "tk-run " + run("pkg-config --modversion tkrt")
run("tk-translate add.mlir -o add.o")
run("tk-translate add.mlir -o add.h")
flags = run("pkg-config --cflags --libs tkrt")
run(f"cc '{examples}/call_add.c' add.o -I. {flags} '-Wl,-rpath,{prefix}/lib' -o call_add")
assert run("./call_add") == CALL_ADD_OUTPUT

Path("targets.c").write_text(
    "#include <stdio.h>\n#include <tk/compiler.h>\nint main(void) { puts(tk_compile_target(0)); }"
)
flags = run("pkg-config --cflags --libs tkcompiler")
run(f"cc targets.c {flags} '-Wl,-rpath,{prefix}/lib' -o targets")
assert run("./targets") == "cpu[:NAME]\n"
