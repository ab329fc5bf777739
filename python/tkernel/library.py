"""libtkrt, through ctypes. What must be quick, or holds Python objects, is in `_runtime`."""

import ctypes
from ctypes import c_char_p, c_int, c_size_t, c_void_p
from pathlib import Path

from . import _runtime
from .errors import ArgumentError, from_status


class DeviceId(ctypes.Structure):
    _fields_ = [("type", ctypes.c_int32), ("number", ctypes.c_int32)]


def runtime_library() -> Path:
    """The libtkrt.so that this package uses, which is all that an exported library needs."""
    return Path(_runtime.library_path()).resolve()


def _check(status: int | None, *_: object) -> None:
    if status:
        error = from_status(tk.tk_status_code(status), tk.tk_status_message(status))
        tk.tk_status_free(status)
        raise error


def encoded(name: str) -> bytes:
    if not isinstance(name, str) or "\0" in name:
        raise ArgumentError(f"expected a name, but got {name!r}")
    return name.encode(errors="surrogateescape")


def handle_from(function: str, *arguments: object) -> int:
    """Calls a function whose last parameter receives a pointer or a count."""
    result = c_void_p()
    getattr(tk, function)(*arguments, ctypes.byref(result))
    return result.value or 0


_STATUS = object()
_PROTOTYPES = {
    "tk_status_code": (c_int, c_void_p),
    "tk_status_message": (c_char_p, c_void_p),
    "tk_status_free": (None, c_void_p),
    "tk_driver_name": (c_char_p, c_size_t),
    "tk_driver_device_count": (_STATUS, c_char_p, c_void_p),
    "tk_device_open": (_STATUS, c_char_p, c_void_p),
    "tk_device_description": (c_char_p, c_void_p),
    "tk_device_target": (c_char_p, c_void_p),
    "tk_device_id": (DeviceId, c_void_p),
    "tk_device_wait": (_STATUS, c_void_p),
    "tk_device_trim": (None, c_void_p),
    "tk_stream_use": (_STATUS, c_void_p, c_void_p),
    "tk_stream_current": (c_void_p, c_void_p),
    "tk_stream_order": (_STATUS, c_void_p, c_void_p, c_void_p),
    "tk_function_destroy": (None, c_void_p),
    "tk_module_load": (_STATUS, c_char_p, c_void_p),
    "tk_module_load_bytes": (_STATUS, c_char_p, c_size_t, c_void_p),
    "tk_module_destroy": (None, c_void_p),
    "tk_module_target": (c_char_p, c_void_p, c_size_t),
    "tk_module_function": (c_void_p, c_void_p, c_size_t),
    "tk_module_find": (_STATUS, c_void_p, c_char_p, c_void_p),
    "tk_module_set_device": (None, c_void_p, c_void_p),
    "tk_module_import_bytes": (_STATUS, c_void_p, c_char_p, c_size_t),
    "tk_module_form": (c_int, c_void_p, c_size_t),
    "tk_module_source": (_STATUS, c_void_p, c_size_t, c_void_p, c_void_p),
    "tk_registry_find_module": (_STATUS, c_char_p, c_char_p, c_void_p),
    "tk_callback_remove": (_STATUS, c_char_p),
}

tk = ctypes.CDLL(_runtime.library_path())
for _name, (_result, *_parameters) in _PROTOTYPES.items():
    _function = getattr(tk, _name)
    _function.argtypes = _parameters
    _function.restype = c_void_p if _result is _STATUS else _result
    if _result is _STATUS:
        _function.errcheck = _check
