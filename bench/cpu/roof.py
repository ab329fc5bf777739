"""What the machine can do at best: its peak of multiply-adds, or a copy of as many bytes."""

from .sides import clang
from .workload import Variant, aligned

PEAK_STEPS = 200_000  # about half a millisecond, which hides the start of the threads


def peak(element_bytes, options):
    """A run of multiply-adds, and its operations."""
    sink = aligned((2,))
    sink.fill(1e-6)  # the chains grow by this share at each step, and stay finite
    run = clang.bind(options, "multiply_and_add", [sink], [element_bytes, PEAK_STEPS])
    return Variant("multiply-adds", run), run()


def variants(case, options, threads):
    """Also gives the operations or bytes of one run."""
    if case.flops:
        variant, flops = peak(4, options)
        return [variant], flops
    count = max(case.bytes // 8, 1)
    arrays = [aligned((count,)), aligned((count,))]
    for array in arrays:
        array.fill(1)
    return [
        Variant("memcpy", clang.bind(options, "copy_by_library", arrays, [count, threads])),
        Variant("loop", clang.bind(options, "copy_by_loop", arrays, [count])),
    ], 8 * count
