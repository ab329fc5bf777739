"""The cases, and the files that the cache keeps of each. This imports no framework."""

import dataclasses
import pathlib

import numpy as np

TIMED = ["resnet18", "minilm", "distilgpt2", "whisper", "smollm2_prefill", "smollm2_decode"]
TOLERANCE = 1e-4

Arrays = list[np.ndarray]


class WrongAnswer(Exception):
    pass


@dataclasses.dataclass(frozen=True)
class Case:
    name: str
    cache: pathlib.Path

    def file(self, name: str) -> pathlib.Path:
        return self.cache / self.name / name

    def paths(self, prefix: str) -> list[pathlib.Path]:
        count = len(list(self.file("").glob(f"{prefix}*.npy")))
        return [self.file(f"{prefix}{number}.npy") for number in range(count)]

    def arguments(self) -> tuple[Arrays, Arrays]:
        """New inputs and outputs. The outputs after the first are KV caches, and so are inputs."""
        inputs = [aligned(np.load(path)) for path in self.paths("in")]
        first, *caches = (np.load(path, mmap_mode="r") for path in self.paths("out"))
        result = aligned(np.broadcast_to(first.dtype.type(np.nan), first.shape))
        return inputs, [result, *inputs[len(inputs) - len(caches) :]]

    def error(self, side: str, outputs: Arrays) -> float:
        return check(f"{self.name}: {side}", outputs, [np.load(p) for p in self.paths("out")])


def aligned(array: np.ndarray) -> np.ndarray:
    """A copy that starts on a cache line, as the frameworks' own tensors do."""
    storage = np.empty(array.nbytes + 64, np.uint8)
    copy = storage[-storage.ctypes.data % 64 :][: array.nbytes].view(array.dtype)
    copy = copy.reshape(array.shape)
    copy[...] = array
    return copy


def check(what: str, outputs: Arrays, expected: Arrays) -> float:
    """The greatest difference in any output, as a part of that output's largest value."""
    worst = 0.0
    for number, (got, wanted) in enumerate(zip(outputs, expected, strict=True)):
        if got.shape != wanted.shape:
            raise WrongAnswer(f"{what}: output {number} is {got.shape}, not {wanted.shape}")
        wanted = wanted.astype(np.promote_types(wanted.dtype, np.float32), copy=False)
        error = float(np.abs(got - wanted).max() / (np.abs(wanted).max() or 1))
        if not error <= TOLERANCE:
            raise WrongAnswer(f"{what}: output {number} is off by {error:.2g} of its largest value")
        worst = max(worst, error)
    return worst
