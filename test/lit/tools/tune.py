# RUN: %python %s %t
"""tk-run --tune. Which schedule wins is up to the clock, so nothing here depends on that."""

import re
import shlex
import signal
import subprocess
from pathlib import Path

from harness import (
    DEVICES,
    INCREMENT,
    compile_module,
    copy_function,
    execute,
    fill_function,
    refused,
    result,
    run,
    same,
    write,
)

PROGRESS = r"tune: \S+ s: 0 measured, 0 refused, 0 wrong; best \S+ [mun]?s, the start\n"
SUMS = """
func.func @sums(%X: memref<?x?xf32> {tk.shape = "R,C"}, %Y: memref<?xf32> {tk.shape = "R"}) {
  %C = tk.dim %X[1] : memref<?x?xf32>
  tk.compute "Y" %Y[%r] reduce add(%c in %C) : memref<?xf32> {
    %x = memref.load %X[%r, %c] : memref<?x?xf32>
    tk.yield %x : f32
  }
  return
}
"""
SERIAL = 'tk.schedule @sums for "cpu" {\n  %i, %j = tk.loops "Y"\n}\n'


def tuned(command, **options):
    process = execute(command, **options)
    assert process.returncode == 0 and re.search(PROGRESS, process.stderr), process
    return process.stdout.decode(), process.stderr


def stopped(command, words, number):
    """Sends the signal once stderr has had the words."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(shlex.split(f"{command} --tune 600"), **pipes) as process:
        assert any(words in line for line in process.stderr), f"{command}\nnever said: {words}"
        process.send_signal(number)
        return process.stdout.read(), process.stderr.read(), process.wait()


# What it prints can be pasted, and is the only thing on standard output.
for device in [*DEVICES, "sim"]:
    call = f"--size R=5,C=70 --device {device} --check"
    schedule, messages = tuned(f"tk-run softmax.mlir {call} --tune 1")
    target = "cuda" if device == "sim" else device
    head = rf'// Tuned on .* for R=5,C=70\.\ntk.schedule @softmax for "{target}" {{\n'
    assert re.match(head, schedule) and "check: Y ok" in messages, (schedule, messages)
    assert ("the simulator's own times" in messages) == (device == "sim")
    write("pasted.mlir", Path("softmax.mlir").read_text() + schedule)
    run(f"tk-run pasted.mlir {call}")

# It starts from the file's own schedule, and an interrupt leaves the best so far.
write("serial.mlir", SUMS + SERIAL)
size = "--size R=16,C=1000"
schedule, messages, code = stopped(f"tk-run serial.mlir {size}", "new best", signal.SIGINT)
assert code == 0 and messages.endswith("tune: interrupted; this is the best so far\n"), messages
assert schedule.count("tk.schedule") == 1 and SERIAL not in schedule, schedule
write("pasted.mlir", SUMS + schedule)
run(f"tk-run pasted.mlir {size} --check")

# With no tolerance, a reassociated sum is a wrong answer, however fast it comes.
words = "tune: passing over a candidate whose answer differs; see --rtol and --atol"
schedule, _, code = stopped(f"tk-run serial.mlir {size} --rtol 0", words, signal.SIGTERM)
write("pasted.mlir", SUMS + schedule)
assert code == 0 and "tk.schedule" in schedule
same(result(f"tk-run pasted.mlir {size}", 1), result(f"tk-run serial.mlir {size}", 1))

for number, wanted_code, words in [
    (signal.SIGALRM, 0, "tune: out of time in a slow call; this is the best so far"),
    (signal.SIGSEGV, 1, "error: a candidate touched memory outside its arguments"),
]:
    schedule, messages, code = stopped(f"tk-run serial.mlir {size}", "the start", number)
    assert code == wanted_code and words in messages and "tk.schedule" in schedule, messages

# A tensor that is updated starts afresh for each candidate, or all would be wrong.
write("two.mlir", INCREMENT + SUMS + SERIAL)
command = "tk-run two.mlir --function increment --size N=999 --repeat 2 --rtol 0"
for seconds in (1, 4, 16, 64):  # until a candidate has had its turn, however slow the machine
    schedule, messages = tuned(f"{command} --tune {seconds}")
    if re.search(r"[1-9]\d* (measured|wrong)", messages):
        break
assert re.search(r"[1-9]\d* measured", messages), messages
assert "@increment" in schedule and "@sums" not in schedule and "differs" not in messages

# With no loops there is one schedule, so the search ends by itself.
source = copy_function("copy", "f32", 0) + 'tk.schedule @copy for "cpu" {\n}'
schedule, messages = tuned("tk-run - --tune 600 --bench", input=source.encode())
assert "tune: there is nothing more to try\n" in messages and "bench: copy on cpu" in messages
assert "tune: paste this in place of the schedule that <stdin> has for the same target" in messages
assert schedule.endswith('tk.schedule @copy for "cpu" {\n}\n'), schedule

for seconds in ("0", "-1", "soon", "nan", "inf", "1e9"):
    refused(
        f"tk-run add.mlir --tune {seconds}",
        f"--tune needs a number of seconds above 0, and at most 604800, but got '{seconds}'",
    )
for other in ("--save 2=c.npy", "--bench --json", "--list", "--source", "--profile"):
    refused(f"tk-run add.mlir --tune 1 {other}", "--tune prints a schedule, so it takes no --save")
compile_module("increment", INCREMENT)
refused("tk-run increment.tkm --tune 1", "--tune needs the source, but increment.tkm is a compiled")
write("fill.mlir", fill_function("fill", "f32"))
refused(
    "tk-run fill.mlir --tune 1",
    "fill.mlir:2:5: error: @fill has no tk.compute, so it has no schedule to tune",
    "could not tune fill.mlir",
)

# An imported function is tuned as its stages, and the result goes in its module.
DOUBLE = """
func.func @double(%X: tensor<64xf32>) -> tensor<64xf32> {
  %Y = linalg.add ins(%X, %X : tensor<64xf32>, tensor<64xf32>) outs(%X : tensor<64xf32>)
      -> tensor<64xf32>
  return %Y : tensor<64xf32>
}
"""
schedule, _ = tuned("tk-run - --tune 0.1", input=DOUBLE.encode())
assert "tk.loops" in schedule, schedule
write("double.mlir", DOUBLE + schedule)
run("tk-run double.mlir --check")
