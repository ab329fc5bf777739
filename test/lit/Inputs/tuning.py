"""Calls the compiler's half of the tuner, which is the same for the same seeds."""

import ctypes as c

from tk import Options, Output, Source, compiler, int64s

compiler.tk_tuning_open.restype = c.c_void_p
compiler.tk_tuning_start.restype = compiler.tk_tuning_mutate.restype = c.c_char_p
compiler.tk_tuning_current.restype = compiler.tk_tuning_ranked.restype = c.c_char_p
compiler.tk_tuning_compile.restype = c.c_bool


class Tuning:
    def __init__(self, text, target, function, shapes):
        """A scalar's shape is None."""
        self.options = Options(None, (c.c_char_p * 1)(target.encode()), 1)
        pointer = c.POINTER(c.c_int64)
        self.extents = (pointer * len(shapes))(*(shape and int64s(shape) for shape in shapes))
        source = Source(b"kernel.mlir", text.encode(), len(text.encode()))
        arguments = c.byref(source), c.byref(self.options), function.encode(), self.extents
        self.handle = c.c_void_p(compiler.tk_tuning_open(*arguments))
        assert self.handle
        self.start = compiler.tk_tuning_start(self.handle).decode()
        self.current = compiler.tk_tuning_current(self.handle).decode()
        self.ranks = compiler.tk_tuning_ranks(self.handle)

    def ranked(self, rank):
        return compiler.tk_tuning_ranked(self.handle, rank).decode()

    def mutate(self, schedule, seed):
        changed = compiler.tk_tuning_mutate(self.handle, schedule.encode(), c.c_uint64(seed))
        return changed and changed.decode()

    def neighbours(self, schedule, seeds):
        found = (self.mutate(schedule, seed) for seed in seeds)
        return [other for other in dict.fromkeys(found) if other and other != schedule]

    def compile(self, schedule):
        """The module's bytes, or None."""
        output = Output()
        if compiler.tk_tuning_compile(self.handle, schedule.encode(), c.byref(output)):
            return c.string_at(output.data, output.size)
        return None
