"""CUDA's driver on the first GPU, for what a program does around tk: timing, streams and graphs."""

import ctypes as c
import statistics

from ..drivers.runtime import Refused

COPY_BYTES, SMALL_COPY_BYTES = 1 << 28, 1 << 12
ROUNDS, SAMPLE_SECONDS, MOST_CALLS = 15, 2e-3, 16
# Copies keep the GPU busy while the host queues a sample, so that no side's launches are timed.
COPIES_AHEAD = 8


class Driver:
    def __init__(self, is_small):
        self.library, self.is_small = c.CDLL("libcuda.so.1"), is_small
        self.copy_bytes = SMALL_COPY_BYTES if is_small else COPY_BYTES
        device, context = c.c_int(), c.c_void_p()
        self.call("cuInit", 0)
        self.call("cuDeviceGet", c.byref(device), 0)
        self.call("cuDevicePrimaryCtxRetain", c.byref(context), device)
        self.call("cuCtxPushCurrent_v2", context)
        self.events, self.buffers = (c.c_void_p(), c.c_void_p()), (c.c_uint64(), c.c_uint64())
        for event, buffer in zip(self.events, self.buffers, strict=True):
            self.call("cuEventCreate", c.byref(event), 0)
            self.call("cuMemAlloc_v2", c.byref(buffer), c.c_size_t(self.copy_bytes))

    def check(self, name, error):
        if error:
            raise Refused(f"{name} gives error {error}")

    def call(self, name, *arguments):
        self.check(name, getattr(self.library, name)(*arguments))

    def copy(self, stream=None):
        self.call("cuMemcpyDtoDAsync_v2", *self.buffers, c.c_size_t(self.copy_bytes), stream)

    def keep_busy(self, stream=None):
        for _ in range(COPIES_AHEAD):
            self.copy(stream)

    def sample(self, run, calls):
        """Seconds for one call, on the default stream."""
        (start, end), milliseconds = self.events, c.c_float()
        self.keep_busy()
        self.call("cuEventRecord", start, None)
        for _ in range(calls):
            run()
        self.call("cuEventRecord", end, None)
        self.call("cuEventSynchronize", end)
        self.call("cuEventElapsedTime", c.byref(milliseconds), start, end)
        return 1e-3 * milliseconds.value / calls

    def median_seconds(self, runs):
        """Of each run. They take turns, and each round starts with another."""
        once = [self.sample(run, 1) for run in runs]
        if self.is_small:
            return once
        calls = [max(1, int(SAMPLE_SECONDS / max(t, SAMPLE_SECONDS / MOST_CALLS))) for t in once]
        samples = [[] for _ in runs]
        for number in range(ROUNDS):
            for turn in range(len(runs)):
                n = (number + turn) % len(runs)
                samples[n].append(self.sample(runs[n], calls[n]))
        return [statistics.median(each) for each in samples]
