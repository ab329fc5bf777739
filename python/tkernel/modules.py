"""Loaded modules and their functions."""

import contextlib
import ctypes
import dataclasses
import itertools
import os
import weakref
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, cast

from . import _runtime, pytorch
from .compiler import Request, Targets, load_compiler, target_names
from .errors import ArgumentError, Error, NotFoundError, UnavailableError
from .files import Contents, OpenFile, read_contents, replacing, write_whole
from .hardware import Device
from .library import encoded, handle_from, tk
from .tensors import Tensor, from_dlpack

StrPath = str | os.PathLike[str]

_DEFERRED, _LAZY = 2, 3  # of tk_image_form
_ELF = b"\x7fELF"

# Shared libraries that `load` opened. While one lasts it may be in the system library.
_libraries: "weakref.WeakSet[_Code]" = weakref.WeakSet()


class _Code:
    """A tk_module, and how to make it again in another process.

    A module and its functions each hold this, so no cycle delays the unloading.
    """

    def __init__(
        self, origin: Contents | tuple[str, str | None], request: Request | None = None
    ) -> None:
        """`origin` is a module's contents, or a prefix and a function in the system library.

        `request` gives those contents with nothing left for later.
        """
        self.origin = origin
        self.imports: list[bytes] = []
        self.device: str | None = None
        if not isinstance(origin, tuple):
            if isinstance(origin, OpenFile):
                self.handle = handle_from("tk_module_load", origin.path.encode())
            else:
                self.handle = handle_from("tk_module_load_bytes", origin, len(origin))
            # At exit, other threads may still be calling it.
            weakref.finalize(self, tk.tk_module_destroy, self.handle).atexit = False
            if origin.startswith(_ELF):
                _libraries.add(self)
        else:
            prefix, function = origin
            self.kept_open = list(_libraries)
            name = None if function is None else encoded(function)
            self.handle = handle_from("tk_registry_find_module", encoded(prefix), name)
        forms = {tk.tk_module_form(self.handle, n) for n in range(len(self.targets()))}
        self._request = request if _LAZY in forms else None
        self._whole: _Code | None = None
        if forms & {_DEFERRED, _LAZY}:
            # Its other targets may do without the compiler. A call that cannot will say so.
            with contextlib.suppress(UnavailableError):
                load_compiler()

    def whole(self) -> "_Code":
        """The same with all its variants, as whatever leaves the process must be."""
        if self._request and not self._whole:
            self._whole = _Code(self._request.run(warns=False))
        return self._whole or self

    def _listed(self, item: Any) -> Iterator[Any]:
        return itertools.takewhile(bool, (item(self.handle, n) for n in itertools.count()))

    def targets(self) -> tuple[str, ...]:
        return tuple(name.decode() for name in self._listed(tk.tk_module_target))

    def functions(self) -> Iterator["Function"]:
        return (Function(address, self) for address in self._listed(tk.tk_module_function))

    def find(self, name: str | None) -> "Function":
        wanted = None if name is None else encoded(name)
        return Function(handle_from("tk_module_find", self.handle, wanted), self)

    def add_import(self, code: bytes) -> None:
        tk.tk_module_import_bytes(self.handle, code, len(code))
        self.imports.append(code)

    def set_device(self, device: str | Device) -> None:
        tk.tk_module_set_device(self.handle, Device(device)._handle)
        self.device = str(device)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Code, (self.whole().origin,), (self.imports, self.device)

    def __setstate__(self, state: tuple[list[bytes], str | None]) -> None:
        imports, device = state
        for code in imports:
            self.add_import(code)
        if device:
            self.set_device(device)


class Parameter(NamedTuple):
    name: str
    dtype: str
    shape: tuple[int | str, ...] | None  # None for a scalar
    is_read: bool
    is_written: bool

    def __str__(self) -> str:
        shape = "" if self.shape is None else f"[{', '.join(map(str, self.shape))}]"
        return f"{self.name}{': ' if self.name else ''}{self.dtype}{shape}"


def _unbind(address: int, *_kept_until_now: object) -> None:
    tk.tk_function_destroy(address)


class Function(_runtime.Callable):
    """A kernel. Call it with an array or a number for each parameter; it writes its results there.

    It runs on the device of its arrays, without the GIL. A GPU may still be at work on return.
    """

    def __init__(self, function: int, owner: _Code, /) -> None:
        self._code = owner
        self.name, parameters = self._describe()
        self.parameters = tuple(Parameter(*each) for each in parameters)
        self.__name__ = self.name
        self._is_bound = False
        self._watched: tuple[Tensor, ...] = ()  # the bound outputs that are PyTorch's

    def _positions(self) -> dict[str | int, int]:
        positions: dict[str | int, int] = {}
        for position, parameter in enumerate(self.parameters):
            positions[position] = position
            if parameter.name:
                positions.setdefault(parameter.name, position)
        return positions

    def bind(self, values: Mapping[Any, object] | None = None, /, **named: object) -> "Function":
        """A function of the remaining parameters. These are given by name or by position.

        What the function only reads is taken by value, so the array may then be changed or freed.
        What it writes is taken by reference. Once all the parameters that were marked with
        `compile`'s `bind` are bound, what depends only on those is computed now, and kept.
        """
        positions = self._positions()
        arguments: list[object] = [None] * len(self.parameters)
        written = []
        for key, value in [*(values or {}).items(), *named.items()]:
            if key not in positions:
                raise ArgumentError(f"binding {self.name}: it has no parameter {key!r}")
            position = positions[key]
            if value is None or arguments[position] is not None:
                problem = "None" if value is None else "given twice"
                raise ArgumentError(f"binding {self.name}: parameter {key!r} is {problem}")
            arguments[position] = value
            if self.parameters[position].is_written:
                written.append(from_dlpack(value))  # which keeps the memory where it is
        address = self._bind(*arguments)
        watched = (*self._watched, *(tensor for tensor in written if tensor._watched() is not None))
        bound = (_WritingToPyTorch if watched else Function)(address, self._code)
        bound._is_bound, bound._watched = True, watched
        weakref.finalize(bound, _unbind, address, self, written).atexit = False
        return bound

    def __reduce__(self) -> tuple[Any, ...]:
        if self._is_bound:
            raise ArgumentError(f"{self.name} has bound arguments, so it cannot be pickled")
        return _Code.find, (self._code, self.name)

    def __repr__(self) -> str:
        return f"<tkernel.Function {self.name}({', '.join(map(str, self.parameters))})>"


class _WritingToPyTorch(Function):
    """Each call writes a bound tensor of PyTorch's, so it counts as one of the call's arguments."""

    def __call__(self, *arguments: object, **keywords: object) -> None:
        for tensor in self._watched:
            try:
                pytorch.check(tensor._watched(), True, tensor._address())
            except ArgumentError as error:
                raise ArgumentError(f"calling {self.name}: a bound argument: {error}") from None
        try:
            super().__call__(*arguments, **keywords)
        finally:
            for tensor in self._watched:
                pytorch.note_write(tensor._watched())


class Module:
    """Compiled functions, by name. `compile`, `load` and `system_lib` make one."""

    def __init__(self, code: _Code, request: Request | None = None) -> None:
        self._code, self._request = code, request
        self._functions = {function.name: function for function in code.functions()}

    def _bind(self, values: Mapping[Any, object]) -> None:
        """Binds each function to those of the values that it has parameters for."""
        unused = dict(values)
        for name, function in self._functions.items():
            positions = function._positions()
            if own := {key: value for key, value in values.items() if key in positions}:
                self._functions[name] = function.bind(own)
            unused = {key: value for key, value in unused.items() if key not in own}
        if unused:
            raise ArgumentError(f"no function has a parameter {next(iter(unused))!r}")

    def __getitem__(self, name: str) -> Function:
        try:
            return self._functions[name]
        except KeyError:
            pass
        return self._code.find(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._functions)

    def __len__(self) -> int:
        return len(self._functions)

    def __call__(self, *arguments: object) -> None:
        """Calls the entry function: a lone one, or else `main`."""
        functions = self._functions
        name = next(iter(functions)) if len(functions) == 1 else "main"
        (functions.get(name) or self._code.find(None))(*arguments)

    @property
    def targets(self) -> tuple[str, ...]:
        return self._code.targets()

    def source(self, target: str | None = None) -> str:
        """The device code of a target, or of the first, where that is text: PTX, OpenCL C."""
        for index, name in enumerate(self.targets):
            if target in (None, name, name.partition(":")[0]):
                text = ctypes.c_void_p()
                size = handle_from(
                    "tk_module_source", self._code.whole().handle, index, ctypes.byref(text)
                )
                return ctypes.string_at(text, size).decode(errors="replace")
        raise NotFoundError(f"no code for {target!r}; the module has {', '.join(self.targets)}")

    def import_device(self, code: StrPath | bytes) -> None:
        """Joins a host half, made with `no_device`, to the device code of one of its targets."""
        self._code.add_import(code if isinstance(code, bytes) else Path(code).read_bytes())

    def set_device(self, device: str | Device) -> None:
        """Says where the functions that take no tensors run."""
        self._code.set_device(device)

    def export(
        self,
        path: StrPath,
        *,
        emit: str | None = None,
        target: Targets | None = None,
        host: str | None = None,
        cc: StrPath | None = None,
        system_lib: bool = False,
        debug: bool = False,
        strip: bool = False,
        no_device: bool | None = None,
        defer: bool | None = None,
    ) -> None:
        """Writes any output of tk-translate, chosen by `emit` or else by the path's extension.

        The options are that tool's. `target`, `no_device` and `defer` start as they were compiled.
        """
        kind = emit or Path(path).suffix.removeprefix(".")
        options: dict[str, Any] = {
            "targets": None if target is None else target_names(target),
            "host": host,
            "cc": cc and os.fspath(cc),
            "system_lib": system_lib or None,
            "debug": debug or None,
            "strip": strip or None,
            "no_device": no_device,
            "defer": defer,
        }
        options = {name: value for name, value in options.items() if value is not None}
        own = self._code.origin
        if not isinstance(own, tuple) and not options and kind == _kind_of(own):
            write_whole(Path(path), cast(Contents, self._code.whole().origin))
        elif self._request:
            with replacing(Path(path)) as file:
                dataclasses.replace(self._request, emit=kind, **options).write(file)
        else:
            raise ArgumentError(
                "a module that was not compiled here has no source, so it can be written only "
                "as the file that it came from"
            )

    def __reduce__(self) -> tuple[Any, ...]:
        if any(function._is_bound for function in self._functions.values()):
            raise ArgumentError("the module has bound arguments, so it cannot be pickled")
        return Module, (self._code, self._request)

    def __repr__(self) -> str:
        return f"<tkernel.Module of {', '.join(self)} for {', '.join(self.targets)}>"


def _kind_of(contents: Contents) -> str:
    return "so" if contents.startswith(_ELF) else "tkm"


def from_contents(contents: Contents, request: Request | None = None) -> Module:
    whole = request and dataclasses.replace(request, lazy=False)
    return Module(_Code(contents, whole), whole)


def load(file: StrPath | bytes) -> Module:
    """Loads a .tkm or an exported .so, from its path or its bytes. A module is code: trust it."""
    if isinstance(file, bytes | bytearray | memoryview):
        return from_contents(bytes(file))
    try:
        return from_contents(read_contents(Path(file)))
    except Error as error:
        raise type(error)(f"{file}: {error}") from None


def system_lib(prefix: str = "", function: str | None = None) -> Module:
    """The module with this `tk.prefix`, among the system libraries that the process has open.

    `ctypes.CDLL` opens one. Where several share the prefix, name a function of the one you want.
    """
    return Module(_Code((prefix, function)))
