# RUN: %python %s %t
"""tk-opt loses no file, and all three tools take the same sources and refuse the same."""

import os
import resource
import shutil
import stat
import sys
from pathlib import Path

from harness import execute, refused, run, write

SOURCE = Path("add.mlir").read_text()
PRINTED = run("tk-opt add.mlir")
FAILING = "--pass-pipeline=builtin.module(tk-apply-schedule{target=tpu})"

# tk_opt_main is the same tool, for a program of one's own.
library = Path(shutil.which("tk-opt")).resolve().parents[1] / "lib/libtkcompiler.so"
write(
    "own.py",
    f"""import ctypes, sys
words = (ctypes.c_char_p * (len(sys.argv) + 1))(*map(str.encode, sys.argv))
sys.exit(ctypes.CDLL("{library}").tk_opt_main(len(sys.argv), words))""",
)
is_sanitized = b"__asan_init" in library.read_bytes()  # which Python could not load
for opt in ["tk-opt"] + [f"{sys.executable} own.py"] * (not is_sanitized):
    write("k.mlir", SOURCE)
    write("bad.mlir", f"{SOURCE}\n// -----\nnonsense\n")
    refused(f"{opt} k.mlir {FAILING} -o k.mlir", "unknown target 'tpu'")
    refused(f"{opt} bad.mlir -o k.mlir", "bad.mlir:")
    refused(f"{opt} bad.mlir --split-input-file -o bad.mlir", "nonsense")
    refused(f"{opt} bad.mlir -o new.mlir", "nonsense")
    refused(f"{opt} absent.mlir -o k.mlir", "cannot read absent.mlir: No such file")
    refused(f"{opt} k.mlir -o /dev/full", "cannot write /dev/full: No space left on device")
    assert "func.func @add" in execute(f"{opt} bad.mlir --split-input-file").stdout.decode()
    assert ",tk," in run(f"{opt} --show-dialects -o k.mlir")
    assert Path("k.mlir").read_text() == SOURCE

    Path("link").unlink(missing_ok=True)
    os.symlink("k.mlir", "link")
    run(f"{opt} k.mlir --emit-bytecode -o link")
    assert Path("link").is_symlink() and Path("k.mlir").read_bytes().startswith(b"ML\xefR")
    run(f"{opt} k.mlir -o k.mlir")
    assert Path("k.mlir").read_text() == PRINTED
    assert run(opt, input=b"\xef\xbb\xbf" + SOURCE.encode()) == PRINTED


def limit_file_size():
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))


os.chmod("k.mlir", 0o640)
run("tk-opt k.mlir -o k.mlir")
assert stat.S_IMODE(os.stat("k.mlir").st_mode) == 0o640
refused("tk-opt k.mlir -o k.mlir", "k.mlir: File too large", preexec_fn=limit_file_size)
refused("tk-opt k.mlir -o absent/out", "cannot write absent/out: No such file or directory")
refused("tk-opt k.mlir --emit-bytecode", "the output is a terminal", stdout=os.openpty()[1])
assert "--tk-flatten" in run("tk-opt --list-passes")

# A large file is mapped, and may end with its last page.
for size in (4 << 20, (4 << 20) + 1):
    write("large.mlir", (SOURCE + "//").ljust(size))
    run("tk-opt large.mlir -o large.mlir")
    assert Path("large.mlir").read_text() == PRINTED

# Lines end in any of three ways. A string keeps its carriage return.
module = execute("tk-translate --emit=tkm", input=SOURCE.encode()).stdout
for ending in ("\r", "\r\n"):
    text = SOURCE.replace("\n", ending).encode()
    assert execute("tk-translate --emit=tkm", input=text).stdout == module
    for tool in ("tk-opt", "tk-translate --emit=tkm"):
        refused(tool, "<stdin>:3:1: error", input=f'// "{ending}{ending}nonsense'.encode())
assert '"a\\0Db"' in run("tk-opt", input=b'module attributes {x.s = "a\rb"} {}\r')


def with_attribute(value, before=""):
    return f"{before}func.func @f() attributes {{x.a = {value}}} {{ return }}\n"


def aliases(sign, first, form, count):
    lines = [f"{sign}a0 = {first}"]
    lines += [f"{sign}a{n + 1} = {form.format(f'{sign}a{n}')}" for n in range(count)]
    return with_attribute(f"{sign}a{count}", "\n".join(lines) + "\n")


def affine(step, count):
    return with_attribute(f"affine_map<(d0)[s0] -> (d0{step * count})>")


INDEX, NESTED = "an array cannot hold index; write array<i64>", "is nested more than 256 deep"
ALIASES = "with its aliases written out, this is nested more than 2048 deep"
OPERATORS = "this expression has more than 1024 operators"
DEEP = 50_000
FLAWS = [
    (with_attribute("array<index: 1>"), f"1:39: error: {INDEX}"),
    (with_attribute("array // \n < // \n index: 1>"), f"2:2: error: {INDEX}"),
    (with_attribute("array<!j-k: 1>", "!i = index\n!j-k = !i\n"), f"3:39: error: {INDEX}"),
    ("module {" * DEEP, NESTED),
    (with_attribute("[affine_set<(d0) : (d0 > = 0, d0 > = 1)>, " * DEEP), NESTED),
    (aliases("!", "i32", "tuple<{}>", DEEP), ALIASES),
    (aliases("!", "i32", "() -> ({})", DEEP), ALIASES),
    (aliases("#", "1", "[{}]", DEEP), ALIASES),
    (aliases("#", "1", "dense<1> : tensor<1xi8, {}>", DEEP), ALIASES),
    (aliases("#", "loc(unknown)", "loc(callsite({} at unknown))", DEEP), ALIASES),
    (affine(" + s0 + d0", DEEP), OPERATORS),
    (affine(" floordiv s0", DEEP), OPERATORS),
]
for number, (text, message) in enumerate(FLAWS):
    write("flawed.mlir", text)
    for tool in ["tk-opt -o k.mlir", "tk-translate -o k.tkm"] + ["tk-run"] * (number % 4 == 2):
        refused(f"{tool} flawed.mlir", message)
refused("tk-opt", "<stdin> is UTF-16; save it as UTF-8", input=SOURCE.encode("utf-16"))

# What is just within the limits works, and an alias does not deepen by being used.
GOOD = [
    aliases("!", "i32", "tuple<{}>", 2040),
    aliases("#", "1", "{{k = {}}}", 2040),
    affine(" floordiv s0", 1024),
    with_attribute("affine_set<(d0) : (" + ", ".join(["d0 - 1 <= 0"] * 2000) + ")>"),
    with_attribute("[" + ", ".join(["[#a]"] * 5000) + "]", "#a = [1]\n"),
    with_attribute("array<!i: 1>", "!i = i64\n"),
]
for text in GOOD:
    write("good.mlir", text)
    run("tk-opt good.mlir -o k.mlir")
    run("tk-translate good.mlir -o k.tkm")
split = "!i = index\n// -----\n" + GOOD[-1]
assert "array<i64: 1>" in run("tk-opt --split-input-file", input=split.encode())
