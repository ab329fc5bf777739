# RUN: %python %s %t
"""How the tools read their command lines."""

import re

from harness import refused, run, write

for tool in ["tk-run", "tk-translate"]:
    assert run(f"{tool} --help").startswith(f"Usage: {tool} ")
    assert run(f"{tool} add.mlir -h") == run(f"{tool} --help")
    assert re.fullmatch(rf"{tool} \d+\.\d+\.\d+\n", run(f"{tool} --version"))
    refused(f"{tool} --fast=1", f"{tool}: error: unknown option '--fast'; see {tool} --help")
    refused(f"{tool} add.mlir --target", "--target needs a value")
    refused(f"{tool} add.mlir --target=", "--target needs a value")
    refused(f"{tool} add.mlir --target --help", "--target needs a value")
    refused(f"{tool}{' _' * 16386}", "too many arguments: the limit is 16385")
    with open("/dev/full", "w") as full:
        refused(f"{tool} --help", "cannot write standard output: No space left", stdout=full)

opt_help = run("tk-opt --help")
assert opt_help.startswith("Usage: tk-opt ") and opt_help == run("tk-opt add.mlir -h")
assert re.fullmatch(r"tk-opt \d+\.\d+\.\d+\n", run("tk-opt --version"))
# It lists exactly the passes that are ours, of the many that --help-hidden shows.
listed = re.findall(r"^ +(--tk-[\w-]+)", opt_help, re.MULTILINE)
everything = run("tk-opt --help-hidden")
assert sorted(listed) == sorted(re.findall(r"^ +(--tk-[\w-]+)", everything, re.MULTILINE))
assert "--tk-to-gpu" in listed and "--one-shot-bufferize" in everything

assert run("tk-run --size=N=3 add.mlir") == run("tk-run add.mlir --size N=3")
with open("add.mlir") as source:
    write("--add.mlir", source.read())
assert run("tk-run --size N=3 -- --add.mlir") == run("tk-run add.mlir --size N=3")

refused("tk-run", "no input file; see tk-run --help")
refused("tk-run add.mlir --check=yes", "--check takes no value")
refused("tk-run add.mlir --device cpu --device vulkan", "--device is given twice")
refused("tk-run add.mlir --json", "--json has no effect without --bench")
refused("tk-run add.mlir --devices", "--devices stands alone; to run on a device, pass --device D")
refused("tk-run add.mlir --list --check", "--list calls nothing, so it takes no ARG, --save")
for count in ["0", "-1", "1.5", "many"]:
    refused(
        f"tk-run add.mlir --repeat {count}",
        f"--repeat needs a whole number of 1 or more, but got '{count}'",
    )
for option in ["--rtol", "--atol"]:
    refused(f"tk-run add.mlir {option} 1", f"{option} has no effect without --check")
    for value in ["-1", "nan", "inf", "0,1"]:
        refused(
            f"tk-run add.mlir --check {option} {value}",
            f"{option} needs a finite number of 0 or more, but got '{value}'",
        )
