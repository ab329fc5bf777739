"""Unpacks the modules, and compiles the runtime and what links to it. Later runs reuse them."""

import os
import shlex
import sysconfig
import tarfile
import tempfile

from ..cpu.suite import ROOT

FOLDER, ARCHIVE = ROOT / "build", ROOT / "modules.tar.gz"
LIBRARY, LAUNCH = FOLDER / "libtkrt.so", FOLDER / "launch"
EXTENSION = ROOT / "python" / "tkernel" / "_runtime.abi3.so"
FLAGS = "-std=c17 -O2 -D_GNU_SOURCE -I. -Iinclude -fPIC -fvisibility=hidden -pthread"
ELEMENTS = [ROOT / "base/elements.c", ROOT / "base/nibbles.c"]


def compiler():
    return shlex.split(f"{os.environ.get('CC', 'cc')} {FLAGS} {os.environ.get('CFLAGS', '')}")


def link(runner, output, *arguments):
    """Each function here gives what went wrong, or None."""
    if output.exists():
        return None
    draft = output.with_suffix(".draft")
    error = runner.run(*compiler(), *arguments, f"-Wl,-rpath,{FOLDER}", "-o", draft).error
    if not error:
        draft.replace(output)
    return error


def unpack_modules():
    if (ROOT / "modules").exists():
        return
    with tempfile.TemporaryDirectory(dir=ROOT) as draft, tarfile.open(ARCHIVE) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # from Python 3.12
        archive.extractall(draft)
        os.rename(f"{draft}/modules", ROOT / "modules")


def runtime(runner):
    if LIBRARY.exists():
        return None
    FOLDER.mkdir(exist_ok=True)
    sources = [*sorted(ROOT.glob("runtime/**/*.c")), *ELEMENTS]
    objects = {source: FOLDER / f"{number}.o" for number, source in enumerate(sources)}
    errors = runner.each(
        lambda s: runner.run(*compiler(), "-c", s, "-o", objects[s]).error, sources
    )
    options = "-shared", "-Wl,-soname,libtkrt.so,-Bsymbolic-functions,-z,nodelete", "-ldl", "-lm"
    return next(filter(None, errors), None) or link(runner, LIBRARY, *objects.values(), *options)


def launch(runner):
    return link(runner, LAUNCH, "bench/gpu/launch.c", "bench/timing.c", LIBRARY, "-ldl")


def extension(runner):
    """Of tkernel, which without its other one can load modules but not compile."""
    sources = *sorted(ROOT.glob("python/runtime/*.c")), *ELEMENTS
    macros = "-DPy_LIMITED_API=0x030B0000", "-DPY_SSIZE_T_CLEAN", '-DTK_VERSION="bench"'
    headers = f"-I{sysconfig.get_path('include')}"
    return link(runner, EXTENSION, "-shared", *macros, headers, *sources, LIBRARY, "-ldl", "-lm")
