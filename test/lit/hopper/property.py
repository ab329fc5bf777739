"""Draws products and attentions for sm_90a, and compares them with NumPy in the simulator.

Usage: property.py products|attentions|by_warps FIRST_SEED COUNT LEAST

At least LEAST of them must run on warpgroups. The others are for the kernels that take what those
cannot. `by_warps` draws attentions for sm_80. ptxas, if it is there, must have no remark on those
that ran on warpgroups.
"""

import ctypes as c
import re
import shutil
import subprocess
import sys

import tk
from numpy.testing import assert_allclose, assert_array_equal
from random_attention import Attention
from random_products import Product, decode


class Profile(c.Structure):
    """tk_sim_profile, with the kernels' names alone."""

    class Kernel(c.Structure):
        _fields_ = [("name", c.c_char_p), ("others", c.c_uint64 * 23)]

    _fields_ = [("kernels", c.POINTER(Kernel)), ("count", c.c_size_t)]


def launched_by(module, arguments):
    tk.checked("tk_sim_profile_start")
    tk.simulator.tk_sim_profile_stop.restype = c.POINTER(Profile)
    try:
        module(*arguments, is_aligned=True)
    finally:
        profile = tk.simulator.tk_sim_profile_stop()
    names = {kernel.name.decode() for kernel in profile[0].kernels[: profile[0].count]}
    tk.simulator.tk_sim_profile_free(profile)
    return names


def assemble(ptx, name):
    """A raise of the registers waits forever unless the block starts with all of the SM's."""
    chip = re.search(r"\.target (\w+)", ptx)[1]
    command = ["ptxas", "-v", f"-arch={chip}", f"--entry={name}", "-o", "/dev/stdout", "-"]
    done = subprocess.run(command, input=ptx.encode(), capture_output=True, check=True)
    report = done.stderr.decode()
    assert "C75" not in report and " 0 bytes stack frame" in report, report
    threads = re.search(rf"{name}\(.*?\.maxntid (\d+)", ptx, re.DOTALL)[1]
    registers = {"384": 168, "512": 128}.get(threads, r"\d+")
    assert re.search(f"Used {registers} registers", report), report


def call(source, arguments, device="sim-hopper"):
    """Whether the call ran on warpgroups. Only they have wgmma, or votes beside mma.sync."""
    module = tk.Module(source, device)
    ptx = module.code.rstrip(b"\0").decode()
    mark = "wgmma.mma_async" if device == "sim-hopper" else "vote.sync"
    names = {entry.split("(")[0] for entry in ptx.split(".entry ") if mark in entry}
    names &= launched_by(module, arguments)
    for name in names if shutil.which("ptxas") else ():
        assemble(ptx, name)
    return bool(names)


def products(seed):
    case = Product(seed)
    arguments, answers = case.arguments_and_answers()
    has_warpgroups = call(case.source, arguments)
    for got, answer in zip(arguments[2:4], answers, strict=True):
        assert_array_equal(decode(got), decode(answer))
    return has_warpgroups


def attentions(seed, device="sim-hopper"):
    case = Attention(seed, is_gpu=True, for_warpgroups=True)
    arguments = case.arguments()
    answers = case.answers(*arguments)
    has_warpgroups = call(case.source, arguments, device)
    for got, answer in zip(arguments[4:6], answers, strict=True):
        assert_allclose(got, answer, 4e-3, 4e-3)
    return has_warpgroups


def by_warps(seed):
    return attentions(seed, "sim-cuda")


check = {"products": products, "attentions": attentions, "by_warps": by_warps}[sys.argv[1]]
first, count, least = map(int, sys.argv[2:5])
failures = on_warpgroups = 0
for seed in range(first, first + count):
    try:
        has_warpgroups = check(seed)
        on_warpgroups += has_warpgroups
        print(f"seed {seed}{' on warpgroups' * has_warpgroups}", flush=True)
    except (AssertionError, tk.Refused) as error:
        print(f"FAILED: seed {seed}: {error}", flush=True)
        failures += 1
assert not failures and on_warpgroups >= least, (failures, on_warpgroups)
