"""The table, and the verdict on each condition."""

from . import sass
from .cases import MOST_SOFTMAX_PTX

COLUMNS = "{:<20} {:<25} {:>8} {:>8} {:>5} {:>7} {:>6} {:>5} {:>5} {:>5} {:>6}  {}"
HEADING = "case", "side", "loop", "overall", "regs", "shared", "warps", "bars", "load", "store"
LEGEND = """\
loop, overall  instructions in the main loop and in the whole call, for the work in the last column:
               a thread's for an element, and all warps' for a tile
warps, bars    resident warps on an SM; barriers that a warp meets in a turn of the loop
load, store    the widest global accesses, in bytes
*              the setting of Triton's with the fewest instructions, to which tk is held"""


def heading():
    return COLUMNS.format(*HEADING, "stack", "work")


def number(value):
    return f"{value:.2f}" if value < 100 else f"{value:.0f}"


def row(case, side, counts, is_first):
    widths = ["TMA" if w == sass.TMA else w for w in (counts.widest_load, counts.widest_store)]
    return COLUMNS.format(
        case.name if is_first else "",
        side,
        number(counts.loop),
        number(counts.overall),
        counts.registers,
        counts.shared,
        counts.resident_warps,
        counts.barriers,
        *widths,
        counts.stack,
        " ".join([case.unit] * is_first + counts.advisories),
    ).rstrip()


def misses(pairs, softmax_ptx):
    """Gives each condition with the cases that miss it. `pairs` has a case, tk's and Triton's."""
    judged = [pair for pair in pairs if pair[0].is_judged]
    conditions = {
        "no more instructions in the main loop than Triton": [
            f"{case.name} {number(tk.loop)} > {number(peer.loop)}"
            for case, tk, peer in judged
            if round(tk.loop, 2) > round(peer.loop, 2)
        ],
        "no lower occupancy than Triton": [
            f"{case.name} {tk.resident_warps} < {peer.resident_warps}"
            for case, tk, peer in judged
            if tk.resident_warps < peer.resident_warps
        ],
        "no C75xx from ptxas": [case.name for case, tk, _ in pairs if tk.advisories],
        "no stack frame": [case.name for case, tk, _ in pairs if tk.stack],
    }
    if softmax_ptx:
        title = f"a dynamic softmax's PTX, of {softmax_ptx} bytes, is at most {MOST_SOFTMAX_PTX}"
        conditions[title] = ["softmax"] * (softmax_ptx > MOST_SOFTMAX_PTX)
    return conditions


def remark(pairs):
    """A loop that runs once or twice does not make up for a long prologue."""
    worse = [
        f"{case.name} {tk.overall / peer.overall:.2f}x"
        for case, tk, peer in pairs
        if case.is_judged and tk.overall > peer.overall
    ]
    return f"Overall, tk issues more instructions than Triton in: {', '.join(worse) or 'none'}."


def verdict(conditions):
    return "\n".join(
        f"MISSED  {title}: {', '.join(missed)}" if missed else f"met     {title}"
        for title, missed in conditions.items()
    )
