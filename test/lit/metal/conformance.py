# RUN: %python %s %t
"""The conformance suite, from Metal source that is compiled as C++ and launched by its guide.

usage: conformance.py FOLDER [TOPIC...]
"""

import functools
import importlib
import re
import sys

import as_cpp
import host
import suite

# Copies and the checks of a call are the runtime's, which has no part here. guide.py has host ops.
NOT_TOPICS, NOT_TESTS = {"copies", "host_ops"}, {"test_one_tensor_twice"}
LACKING = {"atomics": ["f64", "i64"], "cases": ["f64"], "elements": ["f64"], "shuffles": ["f64"]}


def check_functions(topic, script):
    """Those of its .mlir file that have no f64."""
    parts = re.split(r"^(?=func\.func )", (suite.HERE / f"{topic}.mlir").read_text(), flags=re.M)
    module = device.load("".join(part for part in parts if "f64" not in part))
    assert module.functions
    for name in module.functions:
        if f"test_{name}" not in NOT_TESTS:
            getattr(script, f"test_{name}")(functools.partial(module, function=name))


device = host.Device(as_cpp.Compiler(sys.argv[1]))
for topic in sys.argv[2:] or sorted(set(suite.TOPICS) - NOT_TOPICS):
    print(topic, flush=True)
    script = importlib.import_module(topic)
    if hasattr(script, "check"):
        script.check(device, *([LACKING[topic]] if topic in LACKING else []))
    else:
        check_functions(topic, script)
