# RUN: %python %s %t
"""The Debian packages: what they depend on, and that their files work once unpacked."""

from pathlib import Path

from harness import run
from installing import BUILD, CALL_ADD_OUTPUT, check_stands_alone

# dpkg-shlibdeps, which adds the shared libraries to Depends, takes long to read LLVM's symbols, and
# gzip to compress its code.
QUICKLY = "-D CPACK_DEBIAN_PACKAGE_SHLIBDEPS=OFF -D CPACK_DEBIAN_COMPRESSION_TYPE=none"
run(f"cpack --config '{BUILD}/CPackConfig.cmake' -B packages {QUICKLY}")
(runtime,) = Path("packages").glob("tkernel-runtime_*.deb")
(tools,) = Path("packages").glob("tkernel_*.deb")
version = run(f"dpkg-deb --field {runtime} Version").strip()
depends = run(f"dpkg-deb --field {tools} Depends").strip().split(", ")
assert {f"tkernel-runtime (= {version})", "lld-22", "libllvm22"} <= set(depends)

for package in (runtime, tools):
    run(f"dpkg-deb --extract {package} root")
usr = Path("root/usr").resolve()
check_stands_alone(usr)
assert not (usr / "include/tk").exists()  # which is Tcl's
headers = usr / "include" / run("cc -print-multiarch").strip()

run("root/usr/bin/tk-run add.mlir --size N=100 --check")
run("root/usr/bin/tk-translate add.mlir -o add.o")
run("root/usr/bin/tk-translate add.mlir -o add.h")
run(f"cc root/usr/share/doc/tk/examples/call_add.c add.o -I. '-I{headers}' root/usr/lib/libtkrt.a")
assert run("./a.out") == CALL_ADD_OUTPUT
