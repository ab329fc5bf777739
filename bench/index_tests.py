"""What it costs to test indices from data: each kernel beside itself with tk.unchecked.

The two take turns, and each pair of turns gives a ratio of their times.
"""

import argparse
import statistics
import timeit

import numpy as np
import tkernel

SOURCE = """
func.func @look_up(%X: memref<{row}xf32> {{tk.shape = "V{d}"}},
                   %I: memref<?x{type}> {{tk.shape = "N"}},
                   %Y: memref<{row}xf32> {{tk.shape = "N{d}"}}) {attributes} {{
  tk.compute "Y" %Y[%i{j}] : memref<{row}xf32> {{
    %where = memref.load %I[%i] : memref<?x{type}>
    %at = arith.index_cast %where : {type} to index
    %x = memref.load %X[%at{j}] : memref<{row}xf32>
    tk.yield %x : f32
  }}
  return
}}"""
# The table's shape, and how many indices there are.
CASES = {
    "embedding, in cache": ((1000, 64), 256),
    "embedding, 768 wide": ((30522, 768), 512),
    "embedding, from memory": ((50257, 768), 16384),
    "gather, in L1": ((2048,), 2048),
    "gather, in L2": ((1 << 15,), 1 << 15),
    "gather, from memory": ((1 << 24,), 1 << 21),
}
TURN_SECONDS = 0.002


def kernels(rank, dtype):
    shape = {"row": "?x?", "d": ",D", "j": ", %j"} if rank == 2 else {"row": "?", "d": "", "j": ""}
    return [
        tkernel.compile(SOURCE.format(type=f"i{8 * dtype.itemsize}", attributes=a, **shape))[
            "look_up"
        ]
        for a in ("", "attributes {tk.unchecked}")
    ]


def measure(shape, count, dtype, rounds):
    random = np.random.default_rng(0)
    table, where = random.random(shape, np.float32), random.integers(0, shape[0], count, dtype)
    result = np.empty((count, *shape[1:]), np.float32)
    timers = []
    for kernel in kernels(len(shape), dtype):
        result[...] = np.nan
        kernel(table, where, result)
        np.testing.assert_array_equal(result, table[where])
        timers.append(timeit.Timer(lambda kernel=kernel: kernel(table, where, result)))
    calls = max(1, int(TURN_SECONDS / timers[0].timeit(1)))
    ratios = []
    for turn in range(rounds):
        times = {side: timers[side].timeit(calls) for side in (turn % 2, 1 - turn % 2)}
        ratios.append(times[0] / times[1])
    return statistics.median(ratios)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=201)
    rounds = parser.parse_args().rounds
    print(f"{'time with tests over time without':34} {'i32':>6} {'i64':>6}")
    for name, (shape, count) in CASES.items():
        ratios = [measure(shape, count, np.dtype(t), rounds) for t in (np.int32, np.int64)]
        print(f"{name:34} {ratios[0]:6.3f} {ratios[1]:6.3f}", flush=True)


if __name__ == "__main__":
    main()
