"""A GPU's kernels are compiled one by one, and joined as if they had been compiled together."""

import re
import sys
from pathlib import Path

import numpy as np
from harness import result, run, save, write

# More kernels, and longer names, than the short forms of MessagePack hold. Two call a function of
# the vendor's library that is not inlined.
COUNT, NAME = 17, "a_function_whose_name_is_rather_long"
SINES = "--sines" in sys.argv


def function(number):
    kind = f"memref<{number + 2}xf64>"
    value = "math.sin %x" if SINES and number < 2 else "arith.mulf %x, %x"
    return f"""
func.func @{NAME}{number}(%X: {kind}, %Y: {kind}) {{
  tk.compute "Y" %Y[%i] : {kind} {{
    %x = memref.load %X[%i] : {kind}
    %y = {value} : f64
    tk.yield %y : f64
  }}
  return
}}"""


write("many.mlir", "".join(map(function, range(COUNT))))
KERNELS = [f"tk_{NAME}{number}_{number}" for number in range(COUNT)]


def translate(output, target):
    run(f"tk-translate many.mlir --target={target} -o {output}")
    code = Path(output).read_bytes()
    assert b"tk_kernel" not in code, output
    return code.decode(errors="replace")


ptx = translate("many.ptx", "cuda:sm_90")
assert re.findall(r"\.entry (\w+)", ptx) == KERNELS and ptx.count(".address_size") == 1
assert re.findall(r"ptx_kernel void @(\w+)", translate("many.ll", "cuda:sm_90")) == KERNELS
if SINES:
    helpers = set(re.findall(r"^\.func .* (\w+)\$__internal_trig", ptx, re.MULTILINE))
    assert helpers == set(KERNELS[:2]), helpers
    run("ptxas -arch=sm_90 many.ptx -o many.cubin")
else:
    translate("many.hsaco", "rocm:gfx942")
    notes = run("llvm-readelf --notes many.hsaco")
    assert notes.count("NT_AMDGPU_METADATA") == 1 and notes.count("amdhsa.target") == 1, notes
    assert re.findall(r"\.name: +(\w+)", notes) == KERNELS, notes
    assert re.findall(r"\.symbol: +(\w+)\.kd", notes) == KERNELS, notes
    symbols = re.findall(r"tk_\S+", run("llvm-readelf --dyn-syms many.hsaco"))
    assert sorted(symbols) == sorted(name + end for name in KERNELS for end in ("", ".kd"))

    translate("many.spv", "vulkan")
    run("spirv-val --target-env vulkan1.1 many.spv")
    text = run("spirv-dis many.spv")
    assert re.findall(r'OpEntryPoint .*"(\w+)"', text) == KERNELS
    assert text.count("OpTypeFloat 64") == 1 and text.count("BuiltIn LocalInvocationId") == 1

    # The simulator finds each kernel in its own piece.
    save(x=np.arange(COUNT + 1.0))
    for target in "cuda:sm_90", "rocm:gfx942":
        run(f"tk-translate many.mlir --target={target} -o many.tkm")
        y = result(f"tk-run many.tkm --device=sim --function {NAME}{COUNT - 1} x.npy _", "1")
        np.testing.assert_array_equal(y, np.arange(COUNT + 1.0) ** 2)
