"""The conformance suite and the narrow products on AArch64, under qemu-user.

usage: run_aarch64.py FOLDER [TOPIC...]
"""

import sys

import host_ops
import quantized
import suite
from aarch64 import Machine
from callbacks import registered
from tk import poison


def test_counter(kernel):
    """The suite's own test writes through the pointer, which is in another process here."""
    y, slots = poison(dtype="int32"), []
    with registered(visit=slots.append):
        kernel(y)
        kernel(y)
    assert y == -2 and slots[0] == slots[1] != 0


host_ops.test_counter = test_counter
machine = Machine("max", "cpu:neoverse-v1")
# The topic of copies runs no kernel, so it would only test this machine's runtime.
topics = sys.argv[2:] or [topic for topic in suite.TOPICS if topic != "copies"]
with machine.taking_callbacks():
    results = [suite.passes(topic, machine) for topic in topics]
if not sys.argv[2:]:
    quantized.check(machine.load, [1, 2])
    for chip, target in (("neoverse-n1", "cpu:neoverse-n1"), ("cortex-a53", "cpu:aarch64")):
        quantized.check(Machine(chip, target).load, [3], quantized.INTEGERS | quantized.HALVES)
    print("narrow products: ok")
sys.exit(not all(results))
