"""The side of a step that uses the GPU, in a process of its own. processes.py listens to it."""

import json
import os
import sys

from ..cpu.workload import WrongAnswer
from ..drivers.runtime import Device, Refused

MARK = "\x1e"  # starts a message, among whatever libraries print


def say(**message):
    print(f"\n{MARK}{json.dumps(message)}", flush=True)


def doing(what):
    """Names the place of a failure or a hang, and shows that there is no hang yet."""
    say(doing=what)


def open_gpu():
    return Device(os.path.join(os.environ["TK_LIB"], "libtkrt.so"), "cuda")


def serve(start):
    """`start` takes the settings, and gives a function from an item to its row.

    After a wrong answer the process goes on. Any other failure may be a fault, which ends all work
    on the GPU in this process, so the next item gets a new one.
    """
    settings, items = json.loads(sys.argv[1])
    try:
        work = start(settings)
        for item in items:
            try:
                say(row=work(item) or {})
            except WrongAnswer as error:
                say(error=str(error))
    except Refused as error:
        sys.exit(str(error))
