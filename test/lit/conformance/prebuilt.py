"""The suite on a machine that has a GPU but no compiler, from modules that were made beforehand.

usage: prebuilt.py record FOLDER TARGET,... [TOPIC...]
       prebuilt.py run FOLDER DRIVER [TOPIC...]

Both print the topics that pass. With no topic, `run` only describes the device.
"""

import ctypes as c
import hashlib
import itertools
import subprocess
import sys
from pathlib import Path

import suite
import tk


def module_path(folder, driver, text):
    return Path(folder, driver, hashlib.sha256(text.encode()).hexdigest()[:24] + ".tkm")


class Recorder(suite.Device):
    """A topic makes its sources as it goes, so it is run on the CPU to find them."""

    def __init__(self, folder, targets):
        super().__init__("cpu")
        self.folder, self.targets = folder, sorted(targets.split(","))

    def load(self, text):
        for driver, targets in itertools.groupby(self.targets, lambda t: t.partition(":")[0]):
            path = module_path(self.folder, driver, text)
            path.parent.mkdir(parents=True, exist_ok=True)
            command = ["tk-translate", "-o", path, *(f"--target={t}" for t in targets)]
            subprocess.run(command, input=text.encode(), check=True)
        return super().load(text)


class Module(tk.Module):
    def __init__(self, path, device):
        self.handle, self.device = c.c_void_p(), device
        tk.checked("tk_module_load", bytes(path), c.byref(self.handle))
        tk.runtime.tk_module_set_device(self.handle, device)


class Player(suite.Device):
    is_unknown = True

    def __init__(self, folder, driver):
        super().__init__(driver)
        self.folder = folder

    def load(self, text):
        return Module(module_path(self.folder, self.name, text), self.handle)


def main(mode, folder, where, *topics):
    if mode == "record":
        device, topics = Recorder(folder, where), topics or suite.TOPICS
    else:
        device = Player(folder, where)
    if not topics:
        tk.runtime.tk_device_description.restype = c.c_char_p
        print(tk.runtime.tk_device_description(device.handle).decode())
    results = [suite.passes(topic, device) for topic in topics]
    return 0 if all(results) else 1


if __name__ == "__main__":
    try:
        sys.exit(main(*sys.argv[1:]))
    except tk.Refused as refusal:
        sys.exit(str(refusal))
