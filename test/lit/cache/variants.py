# RUN: env PYTHONPATH=%S/Inputs:$PYTHONPATH %python %s %t
"""The branches of a function's host code are lowered as jobs of their own."""

import numpy as np
from caching import translate
from harness import execute, result, run, same, save, write

ROW = "memref<?xi32>"


def stage(name, output, source, step):
    """Adds `step` 60 times, which makes it large enough for a job."""
    lines = [f"%v0 = memref.load {source}[%i] : {ROW}", f"%step = arith.constant {step} : i32"]
    for at in range(60):
        lines.append(f"%w{at} = arith.addi %v{at}, %step : i32")
        lines.append(f"%v{at + 1} = arith.maxsi %w{at}, %v0 : i32")
    body = "\n".join(lines)
    return f'tk.compute "{name}" {output}[%i] : {ROW} {{\n{body}\ntk.yield %v60 : i32\n}}\n'


def choice(first, second, third, before="", unrolled=2):
    """The schedule keeps the stages in the function, where they would become groups."""
    loops = "".join(
        f'%{s} = tk.loops "{s}"\n%{s}o, %{s}i = tk.split %{s} by {factor}\n'
        f"%{s}m, %{s}l = tk.split %{s}i by {min(factor, 16)}\n"
        f"tk.parallel %{s}o\ntk.unroll %{s}m\ntk.unroll %{s}l\n"
        for s, factor in zip("abc", (2, unrolled, 2), strict=True)
    )
    return f"""func.func @f(%X: {ROW} {{tk.shape = "N"}}, %Y: {ROW} {{tk.shape = "N"}}) {{
%n = tk.dim %X[0] : {ROW}
%c1 = arith.constant 1 : index
%c9 = arith.constant 9 : index
%is_one = arith.cmpi eq, %n, %c1 : index
%is_few = arith.cmpi slt, %n, %c9 : index
{before}
scf.if %is_one {{ {first} }} else {{ scf.if %is_few {{ {second} }} else {{ {third} }} }}
return
}}
tk.schedule @f {{
{loops}}}
"""


def check(steps):
    for length, step in zip((1, 5, 40), steps, strict=True):
        x = np.arange(length, dtype=np.int32)
        save(x=x)
        same(result("tk-run source.mlir x.npy _", 1), x + 60 * step)


# One job schedules the function, and one lowers each branch.
a, b, c = (stage(name, "%Y", "%X", step) for name, step in zip("abc", (1, 2, 3), strict=True))
module, counts = translate(choice(a, b, c), "--no-cache", TK_NUM_THREADS="1")
assert counts == (4, 0), counts
assert translate(choice(a, b, c), TK_NUM_THREADS="3") == (module, (4, 0))
assert translate(choice(a, b, c)) == (module, (0, 4))
check((1, 2, 3))

assert translate(choice(a, stage("b", "%Y", "%X", 7), c))[1] == (2, 2)
check((1, 7, 3))

# A branch that reads a temporary from outside stays with it.
copy = f"""%T = tk.alloc(%n) : {ROW}
tk.compute "t" %T[%i] : {ROW} {{
  %x = memref.load %X[%i] : {ROW}
  tk.yield %x : i32
}}"""
shared = choice(stage("a", "%Y", "%T", 4), b, stage("c", "%Y", "%T", 6), copy)
assert sum(translate(shared)[1]) == 3
check((4, 2, 6))

# What goes wrong in a variant is reported once, at its own line.
wrong = choice(a, b, c, unrolled=2048)
write("wrong.mlir", wrong)
printed = execute("tk-translate wrong.mlir -o wrong.tkm").stderr
line = wrong[: wrong.index('tk.compute "b"')].count("\n") + 1
assert printed.startswith(f"wrong.mlir:{line}:") and printed.count("unroll less") == 1, printed

# The kernels are those that tk-opt's pipeline makes, with what each test tells of the extents.
for target, pipeline in (("cpu", "llvm"), ("cuda", "nvvm")):
    write("lowered.mlir", run(f"tk-opt softmax.mlir --tk-to-{pipeline}=target={target}"))
    direct = execute(f"tk-translate softmax.mlir --target={target} --emit=s --time")
    assert "groups: 1 compiled" not in direct.stderr and direct.returncode == 0
    assert direct.stdout.decode() == run("tk-translate lowered.mlir --emit=s")
