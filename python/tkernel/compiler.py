"""Requests to libtkcompiler, which is loaded only when one must be answered."""

import contextlib
import dataclasses
import importlib
import linecache
import os
import re
import tempfile
import warnings
from collections.abc import Iterable
from typing import BinaryIO

from .errors import CompileError, UnavailableError
from .files import LARGE_BYTES, Contents, LargeSource, contents_of
from .hardware import Device

Targets = str | Device | Iterable[str | Device]

GENERATED = "<tkernel>"  # the name of the text that the front end writes


def target_names(target: Targets) -> tuple[str, ...]:
    targets = [target] if isinstance(target, str | Device) else target
    return tuple(each.target if isinstance(each, Device) else each for each in targets)


def load_compiler() -> None:
    try:
        importlib.import_module("._compiler", __package__)
    except ImportError as error:
        raise UnavailableError(
            "compiling needs libtkcompiler and the libraries of MLIR 22, though loading and "
            f"calling do not: {error}"
        ) from error


@dataclasses.dataclass(frozen=True)
class Request:
    """A source, with the options of tk-translate."""

    source: bytes | LargeSource
    name: str
    targets: tuple[str, ...]
    emit: str = "tkm"
    host: str | None = None
    cc: str | None = None
    bounds_checks: bool = False
    defer: bool = False
    no_device: bool = False
    system_lib: bool = False
    debug: bool = False
    strip: bool = False
    bound: tuple[str, ...] = ()
    cache: bool = False
    lazy: bool = False

    def run(self, warns: bool = True) -> Contents:
        """A large module goes to the disk, from where its constants can be mapped."""
        is_small = isinstance(self.source, bytes) and len(self.source) < LARGE_BYTES
        with (
            open(os.memfd_create("tk-module"), "w+b")
            if is_small
            else tempfile.TemporaryFile() as file
        ):
            self.write(file, stacklevel=5 if warns else 0)
            file.seek(0)
            return contents_of(file)

    def write(self, file: BinaryIO, stacklevel: int = 3) -> None:
        load_compiler()
        from . import _compiler

        source = self.source
        with contextlib.nullcontext(source) if isinstance(source, bytes) else source.map() as data:
            succeeded, printed = _compiler.compile(
                file.fileno(),
                data,
                isinstance(source, LargeSource),
                os.fsencode(self.name),
                self.targets,
                self.bound,
                self.emit,
                self.host,
                self.cc,
                self.bounds_checks,
                self.defer,
                self.no_device,
                self.system_lib,
                self.debug,
                self.strip,
                self.cache,
                self.lazy,
            )
        messages = os.fsdecode(printed).rstrip()
        if self.name == GENERATED:
            messages = _quote_python(messages)
        if not succeeded:
            raise CompileError(messages)
        if messages and stacklevel:
            warnings.warn(messages, stacklevel=stacklevel)


def _quote_python(messages: str) -> str:
    """The compiler names the Python line that an op came from, but cannot show it."""

    def with_line(message: re.Match[str]) -> str:
        line = linecache.getline(message[1], int(message[2])).strip()
        return f"{message[0]}\n    {line}" if line else message[0]

    return re.sub(r"^(.+?):(\d+):\d+: (?:error|warning|note): .*", with_line, messages, flags=re.M)
