from mmap import mmap

def compile(
    output: int,
    source: bytes | mmap,
    is_mapped: bool,
    name: bytes,
    targets: tuple[str, ...],
    bound: tuple[str, ...],
    emit: str,
    host: str | None,
    cc: str | None,
    bounds_checks: bool,
    defer: bool,
    no_device: bool,
    system_lib: bool,
    debug: bool,
    strip: bool,
    cache: bool,
    lazy: bool,
    /,
) -> tuple[bool, bytes]: ...
def toolchain(target: str, /) -> bytes: ...
