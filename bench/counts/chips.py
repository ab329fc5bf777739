"""The two GPUs that the counts are for."""

import dataclasses

WARP = 32
MOST_WARPS, MOST_BLOCKS = 64, 32  # on an SM
QUARTER_REGISTERS, REGISTER_GRANULE = 16384, 256  # an SM has four register files
RESERVED_SHARED, SHARED_GRANULE = 1024, 128  # for each block


def round_up(number, granule):
    return -(-number // granule) * granule


@dataclasses.dataclass(frozen=True)
class Chip:
    sm: int
    cores: int
    shared: int  # bytes in an SM
    parameters_at: int  # in constant bank 0

    def resident_warps(self, warps, registers, shared, blocks):
        """On one SM, when `blocks` blocks of that many warps, registers and bytes are launched."""
        by_registers = QUARTER_REGISTERS // round_up(registers * WARP, REGISTER_GRANULE) * 4
        return warps * min(
            min(MOST_WARPS, by_registers) // warps,
            self.shared // round_up(shared + RESERVED_SHARED, SHARED_GRANULE),
            MOST_BLOCKS,
            -(-blocks // self.cores),
        )


H100 = Chip(90, 132, 228 * 1024, 0x210)
A100 = Chip(80, 108, 164 * 1024, 0x160)
CHIPS = [H100, A100]
