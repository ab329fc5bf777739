"""Element types. They go by tk's names, such as "f32"; those of NumPy and PyTorch serve too."""

import re

from . import _runtime
from .errors import ArgumentError

_INT, _UINT = 0, 1  # DLPack's codes


def _numpy_name(own: str) -> str:
    """f8E5M2 is float8_e5m2."""
    words = {"i": "int", "u": "uint", "f": "float", "bf": "bfloat"}
    spelled = re.sub(r"^[a-z]+", lambda family: words[family[0]], own)
    return "bool" if own == "i1" else re.sub(r"(?=E\d)", "_", spelled).lower()


_SIGNLESS = _runtime.element_types()
_UNSIGNED = [(f"u{bits}", _UINT, bits) for _, code, bits in _SIGNLESS if code == _INT]
# tk's name, NumPy's, and DLPack's code and bits.
_SCALARS = [(own, _numpy_name(own), code, bits) for own, code, bits in (*_SIGNLESS, *_UNSIGNED)]
_BY_NAME = {name: (code, bits) for *names, code, bits in _SCALARS for name in names}
_NAMES = {(code, bits): (own, numpy) for own, numpy, code, bits in _SCALARS}

Element = tuple[int, int, int]  # a DLDataType: code, bits and lanes


def element_of(dtype: object) -> Element:
    """Takes "f32", "float32", "f16x2", numpy.float32, torch.float32 and the like."""
    text = str(getattr(dtype, "__name__", dtype))
    parts = re.fullmatch(r"(?:torch\.)?(\w+?)_?(?:x([1-9]\d{0,2}))?", text)
    if not parts or parts[1] not in _BY_NAME:
        known = ", ".join(scalar[0] for scalar in _SCALARS)
        raise ArgumentError(f"unknown element type {text!r}; expected one of {known}")
    return (*_BY_NAME[parts[1]], int(parts[2] or 1))


def _names_of(element: Element) -> tuple[str, str]:
    code, bits, _ = element
    if (code, bits) not in _NAMES:
        raise ArgumentError(f"tk has no type for DLPack's code {code} with {bits} bits")
    return _NAMES[code, bits]


def name_of(element: Element) -> str:
    return _names_of(element)[0] + (f"x{element[2]}" if element[2] != 1 else "")


def numpy_name_of(element: Element) -> str:
    """That of one lane."""
    return _names_of(element)[1]


def is_from_ml_dtypes(numpy_name: str) -> bool:
    """Whether it is a type of tk's that NumPy lacks."""
    return numpy_name in _BY_NAME and not re.fullmatch(
        r"bool|u?int(8|16|32|64)|float(16|32|64)", numpy_name
    )
