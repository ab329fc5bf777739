# RUN: %python %s %t
"""--profile on real devices: which kernels ran, how often, and what work each is credited with."""

import json

import harness

SOURCE = """\
func.func @main(%X: memref<?x8xf32> {tk.shape = "N,8"}, %Y: memref<?x8xf32> {tk.shape = "N,8"},
                %I: memref<2xindex>, %Z: memref<2xf32>, %T: memref<4xf32>) {
  %c0 = arith.constant 0 : index
  tk.once {
    tk.compute "T" %T[%i] : memref<4xf32> {
      %one = arith.constant 1.0 : f32
      tk.yield %one : f32
    }
  }
  tk.for %step in 3 {
    tk.compute "Y" %Y[%i, %j] : memref<?x8xf32> {
      %x = memref.load %X[%i, %j] : memref<?x8xf32>
      %y = memref.load %Y[%i, %j] : memref<?x8xf32>
      %p = arith.mulf %x, %x : f32
      %s = arith.addf %p, %y : f32
      tk.yield %s : f32
    }
  }
  tk.for %i in 2 parallel {
    %at = memref.load %I[%i] : memref<2xindex>
    %x = memref.load %X[%at, %c0] : memref<?x8xf32>
    memref.store %x, %Z[%i] : memref<2xf32>
  }
  return
}"""
harness.write("steps.mlir", SOURCE)
harness.run("tk-translate steps.mlir --target=cpu --target=vulkan -g -o lines.tkm")
harness.run("tk-translate steps.mlir -o plain.tkm")


def profile(file, options="--size N=100"):
    report = json.loads(harness.run(f"tk-run {file} {options} --profile --json"))
    kernels = report["kernels"]
    assert abs(sum(k["share"] for k in kernels) - 1) < 1e-4, report
    assert [k["seconds"] for k in kernels] == sorted((k["seconds"] for k in kernels), reverse=True)
    for k in kernels:
        assert abs(k["gbps"] * k["seconds"] * 1e9 / k["bytes"] - 1) < 1e-4, report
    return sorted((k["lines"], k["launches"], k["flops"], k["bytes"]) for k in kernels)


# What runs once is left out, and a gather is credited with the elements that it reads.
expected = [([11], 3, 3 * 2 * 800, 3 * 2 * 800 * 4), ([19], 1, 0, 2 * (8 + 4 + 4))]
for device in harness.DEVICES:
    for file in "steps.mlir", "lines.tkm":
        found = profile(file, f"--size N=100 --device={device}")
        assert found == expected, found
assert [kernel[:3] for kernel in profile("plain.tkm")] == [([], 1, None), ([], 3, None)]
assert "compile with tk-translate -g" in harness.run("tk-run plain.tkm --size N=100 --profile")

# Padding is not work, and a fused kernel has the lines of all its stages.
assert sum(k[2] or 0 for k in profile("matmul.mlir", "--size M=37,N=53,K=29")) == 2 * 37 * 53 * 29
text = harness.Path("softmax.mlir").read_text().splitlines()
stages = [number for number, line in enumerate(text, 1) if " tk.compute " in line]
assert [k[0] for k in profile("softmax.mlir", "--size R=900,C=70")] == [stages]

table = harness.run("tk-run steps.mlir --size N=100 --profile").splitlines()
assert "in 4 launches of 2 kernels" in table[0], table
assert table[1].split() == ["share", "ms", "calls", "GFLOP/s", "GB/s", "kernel", "lines"]
assert sorted((row.split()[2], row.split()[-1]) for row in table[2:]) == [("1", "19"), ("3", "11")]
assert "no kernel ran" in harness.run("tk-run add.mlir --size N=0 --profile")

# The further calls change no result, and the notes change no code.
once = harness.result("tk-run steps.mlir --size N=100", 1)
harness.same(harness.result("tk-run steps.mlir --size N=100 --profile", 1), once)
assembly = "tk-translate softmax.mlir --emit=s"
assert harness.run(assembly) == harness.run(f"{assembly} -g")
