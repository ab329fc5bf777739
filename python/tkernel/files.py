"""Reading and writing files, which may be too large to hold in memory."""

import contextlib
import dataclasses
import mmap
import os
import secrets
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from .errors import ArgumentError

LARGE_BYTES = 4 << 20


class OpenFile:
    """A large module, left in its file. That may since have lost its name."""

    def __init__(self, file: BinaryIO) -> None:
        descriptor = os.dup(file.fileno())
        weakref.finalize(self, os.close, descriptor).atexit = False
        self._descriptor, self.path = descriptor, f"/proc/self/fd/{descriptor}"

    def __len__(self) -> int:
        return os.fstat(self._descriptor).st_size

    def startswith(self, prefix: bytes) -> bool:
        return os.pread(self._descriptor, len(prefix), 0) == prefix

    def parts(self) -> Iterator[bytes]:
        for start in range(0, len(self), LARGE_BYTES):
            yield os.pread(self._descriptor, LARGE_BYTES, start)

    def __reduce__(self) -> tuple[Any, ...]:
        return bytes, (b"".join(self.parts()),)


Contents = bytes | OpenFile


def contents_of(file: BinaryIO) -> Contents:
    """`file` is at its start."""
    return OpenFile(file) if os.fstat(file.fileno()).st_size >= LARGE_BYTES else file.read()


def read_contents(path: Path) -> Contents:
    with open(path, "rb") as file:
        return contents_of(file)


def version_of(facts: os.stat_result) -> tuple[int, ...]:
    return facts.st_dev, facts.st_ino, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns


@dataclasses.dataclass(frozen=True)
class LargeSource:
    """A source file as it was at one time, which is mapped only while it is compiled."""

    path: Path
    version: tuple[int, ...]

    def map(self) -> mmap.mmap:
        with open(self.path, "rb") as file:
            if version_of(os.fstat(file.fileno())) != self.version:
                raise ArgumentError(f"{self.path} has changed since it was compiled")
            return mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)


def read_source(path: Path) -> bytes | LargeSource:
    facts = path.stat()
    is_large = facts.st_size >= LARGE_BYTES
    return LargeSource(path.absolute(), version_of(facts)) if is_large else path.read_bytes()


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """No reader sees a part of the file, and a process that has the old one mapped keeps it."""
    path = path.resolve()
    if path.exists() and not path.is_file():
        with open(path, "wb") as file:
            yield file
        return
    draft = path.with_name(f".tk-{secrets.token_hex(8)}")
    try:
        with open(draft, "wb") as file:
            yield file
        os.replace(draft, path)
    except OSError as error:
        if error.filename not in (None, str(draft)):
            raise
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def write_whole(path: Path, contents: Contents) -> None:
    with replacing(path) as file:
        file.writelines([contents] if isinstance(contents, bytes) else contents.parts())
