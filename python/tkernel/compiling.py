"""From any form of source to a loaded module."""

import contextlib
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from . import cache as disk
from .compiler import GENERATED, Request, Targets, target_names
from .errors import ArgumentError, ModuleError
from .files import LargeSource, read_source
from .frontend.kernels import Kernel
from .modules import Module, StrPath, from_contents

Source = str | bytes | os.PathLike[str] | Kernel | Sequence[Kernel]


def _read(path: StrPath) -> tuple[bytes | LargeSource, str]:
    return read_source(Path(path)), os.fspath(path)


def _text_of(kernel: object) -> str:
    if not isinstance(kernel, Kernel):
        raise ArgumentError(
            "expected MLIR, the path of a file of it, or what tkernel.kernel gives, "
            f"but got {type(kernel).__name__}"
        )
    return kernel.text(locations=True)


def _contents_and_name(source: Source) -> tuple[bytes | LargeSource, str]:
    if isinstance(source, str):
        is_path = "\n" not in source and source.endswith((".mlir", ".mlirbc"))
        return _read(source) if is_path else (source.encode(), "<source>")
    if isinstance(source, bytes):
        return source, "<source>"
    if isinstance(source, os.PathLike):
        return _read(source)
    kernels = source if isinstance(source, list | tuple) else [source]
    return "".join(map(_text_of, kernels)).encode(), GENERATED


def _selectors(bind: Iterable[str | int] | str) -> tuple[str, ...]:
    return (bind,) if isinstance(bind, str) else tuple(map(str, bind))


def _module_for(request: Request, cache: bool) -> Module:
    entry = disk.entry_for(request) if cache else None
    if entry and (kept := disk.fetch(entry)):
        with contextlib.suppress(ModuleError):
            return from_contents(kept, request)
    contents = request.run()
    if entry:
        disk.store(entry, contents)
    return from_contents(contents, request)


def compile(
    source: Source,
    target: Targets = "cpu",
    *,
    bind: Mapping[Any, object] | Iterable[str | int] | str = (),
    bounds_checks: bool = False,
    defer: bool = False,
    no_device: bool = False,
    cache: bool = True,
) -> Module:
    """Compiles MLIR text or bytecode, a file of either, or kernels of the expression front end.

    `target` is a name such as "cuda:sm_90", a `Device`, or a list of those. The other options are
    tk-translate's. With `cache`, a module that was compiled before is taken from the disk.
    A variant that only some calls need is compiled in the first of them.

    `bind` marks parameters for `Function.bind`, by name, pattern or position. If it maps names or
    positions to arrays, the module's functions come with those bound already.
    """
    contents, name = _contents_and_name(source)
    request = Request(
        contents,
        name,
        target_names(target),
        bounds_checks=bounds_checks,
        defer=defer,
        no_device=no_device,
        bound=_selectors(bind),
        cache=cache,
        lazy=isinstance(contents, bytes),  # a large file may be gone when the rest is needed
    )
    module = _module_for(request, cache)
    if isinstance(bind, Mapping) and bind:
        module._bind(bind)
    return module
