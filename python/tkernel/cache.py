"""Compiled modules on disk, each named by a hash of all that went into it.

The cache only saves time. If it cannot be read or written, compiling goes on without it.
"""

import contextlib
import dataclasses
import functools
import hashlib
import itertools
import os
from pathlib import Path

from .compiler import Request
from .files import Contents, read_contents, write_whole
from .library import runtime_library

LIMIT_BYTES = 256 << 20

# These choose the vendors' math libraries.
_VARIABLES = ("CUDA_HOME", "CUDA_PATH", "ROCM_PATH", "CONDA_PREFIX")
_CPU_FACTS = ("vendor_id", "cpu family", "model", "flags", "Features", "CPU impl", "CPU part")


def folder() -> Path:
    if chosen := os.environ.get("TK_CACHE_DIR"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "tkernel")


@functools.cache
def _toolchain() -> str:
    """The compiler's bytes, and what the target "cpu" means here: machines may share a home."""
    with open(runtime_library().with_name("libtkcompiler.so"), "rb") as file:
        compiler = hashlib.file_digest(file, "sha256").hexdigest()
    with open("/proc/cpuinfo", errors="replace") as file:
        first_cpu = itertools.takewhile(str.strip, file)
        return compiler + "".join(line for line in first_cpu if line.startswith(_CPU_FACTS))


def entry_for(request: Request) -> Path | None:
    if isinstance(request.source, bytes):
        request = dataclasses.replace(request, source=hashlib.sha256(request.source).digest())
    try:
        facts = (request, _toolchain(), [os.environ.get(name) for name in _VARIABLES])
    except OSError:
        return None
    return folder() / f"{hashlib.sha256(repr(facts).encode()).hexdigest()}.tkm"


def _is_private(directory: Path) -> bool:
    """A module is code, so none is taken from a folder that just anyone can write to."""
    return not directory.stat().st_mode & 0o002


def fetch(entry: Path) -> Contents | None:
    try:
        contents = read_contents(entry) if _is_private(entry.parent) else None
    except OSError:
        return None
    with contextlib.suppress(OSError):
        os.utime(entry)
    return contents


def store(entry: Path, contents: Contents) -> None:
    if len(contents) > LIMIT_BYTES:
        return
    with contextlib.suppress(OSError):
        entry.parent.mkdir(0o700, parents=True, exist_ok=True)
        if _is_private(entry.parent):
            write_whole(entry, contents)
            _drop_least_used(entry.parent)


def _drop_least_used(directory: Path) -> None:
    entries = [(path.stat(), path) for path in directory.glob("[0-9a-f]" * 64 + ".tkm")]
    kept = 0
    for facts, path in sorted(entries, key=lambda entry: -entry[0].st_mtime_ns):
        kept += facts.st_size
        if kept > LIMIT_BYTES:
            path.unlink(missing_ok=True)
