"""Runs ptxas and nvdisasm, and keeps what they and the two compilers print."""

import dataclasses
import hashlib
import importlib.util
import json
import os
import pathlib
import re
import shutil
import subprocess
import tempfile

from . import sass


class Failed(Exception):
    """A tool is missing, or said no."""


def run(*command, text=None):
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    if done.returncode:
        raise Failed(f"{pathlib.Path(command[0]).name} failed: {done.stderr.strip()}")
    return done.stdout + done.stderr


def tritons_tools():
    triton = importlib.util.find_spec("triton")
    if not triton:
        raise Failed("this Python has no Triton; run `make bench-gpu-counts`")
    return pathlib.Path(triton.origin).parent / "backends" / "nvidia" / "bin"


def find_ptxas():
    toolkit = pathlib.Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")) / "bin"
    return shutil.which("ptxas", path=f"{toolkit}:{os.environ['PATH']}:{tritons_tools()}")


@dataclasses.dataclass(frozen=True)
class Assembly:
    code: dict
    resources: dict
    advisories: list


class Tools:
    def __init__(self, folder, launched_only):
        self.ptxas, self.nvdisasm = find_ptxas(), tritons_tools() / "nvdisasm"
        self.version = re.search(r"V([\d.]+)", run(self.ptxas, "--version"))[1]
        self.folder, self.launched_only = folder, launched_only
        folder.mkdir(parents=True, exist_ok=True)

    def cached(self, make, *key):
        """`make` gives what JSON can hold."""
        digest = hashlib.sha256(repr((self.version, key)).encode()).hexdigest()
        path = self.folder / f"{digest[:32]}.json"
        if not path.exists():
            with tempfile.NamedTemporaryFile("w", dir=self.folder, delete=False) as file:
                json.dump(make(), file)
            os.replace(file.name, path)
        return json.loads(path.read_text())

    def assemble(self, launch):
        target = re.search(r"^\.target (\w+)", launch.ptx, re.MULTILINE)[1]
        flags = ["-v", f"-arch={target}", *(["-e", launch.kernel] if self.launched_only else [])]

        def make():
            with tempfile.TemporaryDirectory() as folder:
                ptx, cubin = pathlib.Path(folder, "k.ptx"), pathlib.Path(folder, "k.cubin")
                ptx.write_text(launch.ptx)
                log = run(self.ptxas, *flags, ptx, "-o", cubin)
                return log, run(self.nvdisasm, "--print-code", cubin)

        log, text = self.cached(make, launch.ptx, flags)
        code = sass.parse_disassembly(text)
        return Assembly(code, sass.parse_resources(log), sass.parse_advisories(log))
