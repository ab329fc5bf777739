"""The package's exceptions. Each is an `Error`, and also what Python code would expect."""


class Error(Exception):
    """The base of them all."""


class CompileError(Error):
    """A mistake in a kernel or a schedule. The message starts with its file and line."""


class ArgumentError(Error, ValueError, TypeError):
    """A call does not fit its function or fails a check, or a request makes no sense."""


class ModuleError(Error, ValueError):
    """The bytes are damaged, not a module, or of a newer format."""


class NotFoundError(Error, KeyError):
    """There is no such function, callback, module or device."""

    def __str__(self) -> str:
        return Exception.__str__(self)  # KeyError would quote the message


class UnavailableError(Error, RuntimeError):
    """A driver, a feature, the compiler, or the module's code for this device is missing."""


class LimitError(Error, RuntimeError):
    """The call needs more than the device can do."""


class OutOfMemoryError(Error, MemoryError):
    """The host or the device ran out of memory."""


class DeviceError(Error, RuntimeError):
    """The device or its driver failed."""


_BY_CODE: dict[int, type[Error]] = {
    1: ArgumentError,
    2: ModuleError,
    3: NotFoundError,
    4: UnavailableError,
    5: LimitError,
    6: OutOfMemoryError,
    7: DeviceError,
}


def from_status(code: int, message: bytes) -> Error:
    """The exception for a tk_code."""
    return _BY_CODE.get(code, Error)(message.decode(errors="replace"))


def blame(cause: BaseException, function: bytes, index: int, name: bytes) -> BaseException:
    """Says which argument could not be taken, in the runtime's own manner."""
    if not isinstance(cause, Exception):
        return cause
    argument = f"argument {index}" + (f" ({name.decode(errors='replace')})" if name else "")
    message = f"calling {function.decode(errors='replace')}: {argument}: {cause}"
    if isinstance(cause, Error):
        return type(cause)(message)
    error = ArgumentError(message)
    error.__cause__ = cause
    return error
