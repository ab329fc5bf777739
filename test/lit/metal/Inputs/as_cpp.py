"""Compiles Metal source as C++, under the stand-in for its library, and dispatches its kernels."""

import ctypes as c
import itertools
import re
import subprocess
from pathlib import Path

HERE = Path(__file__).parent
CLANG = ["clang++", "-std=c++14", "-fsigned-char", "-ffp-contract=off", "-fPIC", f"-I{HERE}"]
CLANG += ["-Xclang", "-ffloat16-excess-precision=none"]  # Metal rounds each op on halves
CLANG += ["-Werror", "-Wno-unknown-attributes", "-ftrivial-auto-var-init=pattern"]
# Metal leaves these undefined, as C++ does.
TRAPS = "signed-integer-overflow,integer-divide-by-zero"
CLANG += [f"-fsanitize={TRAPS}", f"-fsanitize-trap={TRAPS}"]
ENTRY_PARAMETERS = "(void **buffers, uint3 thread_id, uint3 group, uint3 groups)"
BUILT_INS = {
    "thread_position_in_threadgroup": "thread_id",
    "threadgroup_position_in_grid": "group",
    "threadgroups_per_grid": "groups",
}
KERNEL = re.compile(
    r"^\[\[max_total_threads_per_threadgroup\((\d+)\)\]\]\nkernel void (\w+)\((.*)\)\n((?s:.*?))^}",
    re.MULTILINE,
)


class Diverged(Exception):
    """Some threads wait at a barrier that others do not reach."""


def argument_for(parameter):
    declaration, place = re.fullmatch(r"(.*) \w+ \[\[(.*)\]\]", parameter).groups()
    if place in BUILT_INS:
        return BUILT_INS[place]
    return f"*({declaration.rstrip('&')} *)buffers[{re.fullmatch(r'buffer.([0-9]+).', place)[1]}]"


def translate(source):
    """Three things cannot be macros: threadgroup variables, literals, and a kernel's bindings."""
    shared = r"^    threadgroup (\w+ (\w+).*);$"
    text = re.sub(shared, r"    THREADGROUP_VARIABLE(\1, \2);", source, flags=re.MULTILINE)
    text = re.sub(r"\b\d+\.\d+(e[-+]?\d+)?\b", r"\g<0>f", text)  # Metal has no double
    text = text.replace("\nkernel void ", "\nkernel void metal_")
    for _, name, parameters, _ in KERNEL.findall(source):
        arguments = ", ".join(argument_for(p) for p in parameters.split(", ") if p)
        text += f'extern "C" void {name}{ENTRY_PARAMETERS} {{ metal_{name}({arguments}); }}\n'
    return text


class Compiler:
    def __init__(self, folder):
        self.folder, self.numbers = Path(folder), itertools.count()
        self.folder.mkdir(parents=True, exist_ok=True)
        path = self.folder / "threads.so"
        flags = "-O1", "-Wall", "-Werror", "-shared", "-fPIC"
        subprocess.run(["clang", *flags, HERE / "threads.c", "-o", path], check=True)
        self.threads = c.CDLL(str(path), c.RTLD_GLOBAL)
        self.threads.dispatch.restype = c.c_bool

    def load(self, source):
        """Gives a function that dispatches a kernel, as a command encoder would."""
        path = self.folder / f"kernels{next(self.numbers)}.cpp"
        path.write_text(translate(source))
        link = "-shared", "-fuse-ld=lld", "-nostdlib++", "-o", path.with_suffix(".so")
        subprocess.run([*CLANG, path, *link], check=True)
        library = c.CDLL(str(path.with_suffix(".so")))
        kernels = {name: (int(most), body) for most, name, _, body in KERNEL.findall(source)}

        def dispatch(name, groups, threads, addresses):
            most_threads, body = kernels[name]
            assert threads <= most_threads <= 1024 and len(addresses) <= 31
            buffers, grid = (c.c_void_p * len(addresses))(*addresses), (c.c_uint32 * 3)(*groups)
            has_barriers = c.c_bool("threadgroup_barrier" in body)
            if not self.threads.dispatch(library[name], buffers, grid, threads, has_barriers):
                raise Diverged(name)

        return dispatch
