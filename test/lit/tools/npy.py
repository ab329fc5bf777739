# RUN: %python %s %t
"""Every form of .npy file that NumPy writes, and files that are damaged or lie."""

import io
import struct
from pathlib import Path

import numpy as np
from harness import compile_module, copy_function, refused, result, same, save, write

TYPES = {
    "i1": ["?"],
    "i8": ["i1", "u1"],
    "i16": ["i2", "u2"],
    "i32": ["i4", "u4"],
    "i64": ["i8", "u8"],
    "f16": ["f2"],
    "f32": ["f4"],
    "f64": ["f8"],
}
functions = [copy_function(f"{element}_1", element, 1) for element in [*TYPES, "bf16"]]
functions += [copy_function(f"f32_{rank}", "f32", rank) for rank in [0, 3]]
functions += [copy_function("pairs", "vector<2xf32>", 1)]
compile_module("copy", "".join(functions))


def copied(function, file="x.npy", **options):
    return result(f"tk-run copy.tkm --function {function} {file} _", "Y", **options)


# A tensor that is made is signed, and one from a file keeps the file's signedness.
for element, dtypes in TYPES.items():
    for dtype in dtypes:
        x = np.array([0, 1, -2, 100, -77]).astype(dtype)
        for order in "<>":
            save(x=x.astype(order + dtype))
            same(copied(f"{element}_1"), x.view(dtypes[0]))
        same(result(f"tk-run copy.tkm --function {element}_1 x.npy _", "X"), x)

bits = np.array([0x3F80, 0xC000, 0x7F80], np.uint16)
for x in [bits, bits.view("V2"), bits.astype(">u2")]:
    save(x=x)
    same(copied("bf16_1"), bits)

save(x=np.array([0, 1, 7], np.uint8).view(bool))
same(copied("i1_1").view(np.uint8), np.array([0, 1, 1], np.uint8))

cube = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
for version in [(1, 0), (2, 0), (3, 0)]:
    for x in [cube, np.asfortranarray(cube), np.asfortranarray(cube.astype(">f4"))]:
        with open("x.npy", "wb") as file:
            np.lib.format.write_array(file, x, version)
        same(copied("f32_3"), cube)

for function, x in [("f32_0", np.float32(2.5)), ("f32_3", cube[:, :0]), ("pairs", cube[0, :, :2])]:
    save(x=x)
    same(copied(function), x)

stream = io.BytesIO()
np.save(stream, cube)
good = stream.getvalue()
same(copied("f32_3", "/dev/stdin", input=good), cube)
assert Path("result.npy").read_bytes() == good


def npy(header, data=bytes(8)):
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header.encode() + data


def fields(descr="'<f4'", order="False", shape="(2,)"):
    return f"{{'descr': {descr}, 'fortran_order': {order}, 'shape': {shape}}}"


write("x.npy", npy('{"shape":(2L, ),"fortran_order" : True,\n"descr":"=f4",}\n'))
same(copied("f32_1"), np.zeros(2, np.float32))

COMMAND = "tk-run copy.tkm --function f32_1 {} _ --save 1=out.npy"
for contents, message in [
    (b"", "the file is empty"),
    (b"1.0,2.0\n", "it is not a .npy file; write it with numpy.save"),
    (b"PK\3\4 and so on", "it is a zip archive such as .npz; write each array with numpy.save"),
    (good[:7], "truncated: it ends inside its header"),
    (good[:40], "truncated: it ends inside its header"),
    (good[:-1], "truncated: f32[2, 3, 4] takes 96 bytes, but only 95 follow the header"),
    (good + good, "more data follows the f32[2, 3, 4] that its header describes"),
    (b"\x93NUMPY\4\0" + good[8:], "its format version is 4.0, not 1.0, 2.0 or 3.0"),
    (b"\x93NUMPY\2\0\xff\xff\xff\xff", "its header claims 4294967295 bytes; the limit is 1048576"),
    (npy(""), "malformed header: expected '{' at its byte 0"),
    (npy("{descr"), "malformed header: expected a string at its byte 1"),
    (npy("{'descr"), "malformed header: expected the end of the string at its byte 7"),
    (npy("{'\x1b[2J': 1}"), "malformed header: expected the end of the string at its byte 2"),
    (npy("{'descr' 1"), "malformed header: expected ':' at its byte 9"),
    (npy("{'descr': '<f4'"), "malformed header: expected ',' or '}' at its byte 15"),
    (npy("{'descr': '<f4'}"), "malformed header: it lacks 'fortran_order'"),
    (npy("{'shape': (), 'shape': ()}"), "malformed header: it has 'shape' twice"),
    (npy("{'colour': 1}"), "malformed header: unknown key 'colour'"),
    (npy(fields() + "\0"), "malformed header: expected only spaces"),
    (npy(fields(order="0")), "malformed header: expected True or False"),
    (npy(fields(shape="2")), "malformed header: expected '('"),
    (npy(fields(shape="(-2,)")), "malformed header: expected an extent of 0 or more"),
    (npy(fields(shape="(2.0,)")), "malformed header: expected ',' or ')'"),
    (npy(fields(shape=(1,) * 18)), "it has more than 17 dimensions"),
    (npy(fields(shape=(2**64,))), "an extent in its header does not fit 64 bits"),
    (npy(fields(shape=(2**32, 2**32))), "f32[4294967296, 4294967296] is too large to address"),
    (npy(fields(shape=(2**50,))), "truncated: f32[1125899906842624] takes 4503599627370496 bytes"),
    (npy(fields("[('a', '<f4')]")), "it holds a structured array; save one field of it"),
    (npy(fields("'|O'")), "its element type '|O' is not bool, an integer, or a float"),
    (npy(fields("'<c32'")), "its element type '<c32' is not bool, an integer, or a float"),
]:
    write("bad.npy", contents)
    refused(COMMAND.format("bad.npy"), f"argument 0 (X = bad.npy): {message}")

refused(COMMAND.format("/dev/stdin"), "takes 96 bytes, but only 95 follow", input=good[:-1])
refused(COMMAND.format("absent.npy"), "(X = absent.npy): cannot read it: No such file or directory")
refused(COMMAND.format("."), "argument 0 (X = .): Is a directory")
