"""Compiled modules on disk, each named by a hash of all that went into it.

On a miss the compiler may still find most groups and kernels in the folder `parts`, which is its
own. The cache only saves time. If it cannot be read or written, compiling goes on without it.
"""

import contextlib
import dataclasses
import functools
import hashlib
import itertools
import os
import sys
from pathlib import Path

from .compiler import Request, load_compiler
from .files import Contents, read_contents, version_of, write_whole
from .library import runtime_library

LIMIT_BYTES = 256 << 20
_SCANS_TO_FILL = 32
_VENDORS = ("cuda", "nvptx", "rocm")
_CPU_FACTS = ("vendor_id", "cpu family", "model", "flags", "Features", "CPU impl", "CPU part")


def folder() -> Path:
    if chosen := os.environ.get("TK_CACHE_DIR"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "tkernel")


def _limit() -> int:
    setting = os.environ.get("TK_CACHE_BYTES", "")
    return (setting.isdecimal() and int(setting)) or LIMIT_BYTES


def _hash(facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()


def _version(path: bytes) -> tuple[int, ...] | None:
    return version_of(os.stat(path)) if os.path.exists(path) else None


@functools.cache
def _machine() -> tuple[object, ...]:
    """What decides which libraries the compiler loads, and what the target "cpu" means here."""
    with open("/proc/cpuinfo", errors="replace") as file:
        first_cpu = itertools.takewhile(str.strip, file)
        cpu = [line for line in first_cpu if line.startswith(_CPU_FACTS)]
    search = [os.environ.get(name) for name in ("LD_LIBRARY_PATH", "LD_PRELOAD")]
    compiler = _version(os.fsencode(Path(__file__).with_name("_compiler.abi3.so")))
    return runtime_library(), compiler, search, _version(b"/etc/ld.so.cache"), cpu


def _signed(answer: bytes) -> bytes:
    """The compiler's answer, below a hash of it and of its files as they are now."""
    versions = [_version(path) for path in answer.splitlines()[1:]]
    return _hash((answer, versions)).encode() + b"\n" + answer


def _toolchain(target: str) -> bytes:
    """The compiler's own hash of what shapes the code. Its last answer is kept on disk, so that a
    hit need not load MLIR. But only the compiler knows where to look for the vendors' files."""
    note = folder() / f"{_hash((target, _machine()))}.toolchain"
    kept = fetch(note)
    is_loaded = f"{__package__}._compiler" in sys.modules
    if isinstance(kept, bytes) and not is_loaded and not target.startswith(_VENDORS):
        answer = kept.partition(b"\n")[2]
        if _signed(answer) == kept:
            return answer.partition(b"\n")[0]
    load_compiler()
    from . import _compiler

    answer = _compiler.toolchain(target)
    if (signed := _signed(answer)) != kept:
        store(note, signed)
    return answer.partition(b"\n")[0]


def entry_for(request: Request) -> Path | None:
    if isinstance(request.source, bytes):
        request = dataclasses.replace(request, source=hashlib.sha256(request.source).digest())
    try:
        # With no target named, the source may be lowered for any.
        toolchains = [_toolchain(target) for target in request.targets or ("cpu", *_VENDORS)]
    except (OSError, ValueError):
        return None
    return folder() / f"{_hash((request, toolchains))}.tkm"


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
    if len(contents) > _limit() - _limit() // 4:
        return
    with contextlib.suppress(OSError):
        entry.parent.mkdir(0o700, parents=True, exist_ok=True)
        if _is_private(entry.parent):
            write_whole(entry, contents)
            # Now and then, in proportion to what is written, as the compiler does for its parts.
            if int(entry.stem, 16) % (_limit() // _SCANS_TO_FILL + 1) < len(contents):
                _drop_least_used(entry.parent)


def _drop_least_used(directory: Path) -> None:
    entries = [(path.stat(), path) for path in directory.glob("[0-9a-f]" * 64 + ".*")]
    kept, most = 0, _limit() - _limit() // 4
    for facts, path in sorted(entries, key=lambda entry: -entry[0].st_mtime_ns):
        kept += facts.st_size
        if kept > most:
            path.unlink(missing_ok=True)
