"""Draws tk's speed over each peer as an SVG: a row for each case, a panel for each thread count."""

import math

from .sides import PEERS, TITLES

COLORS = ("#0072b2", "#d55e00", "#56b4e9", "#777777", "#009e73", "#cc79a7", "#e69f00")
TICKS = (0.25, 0.5, 1, 2, 4, 8, 16)
LABELS, PANEL, GAP, TOP, ROW, LEGEND = 230, 330, 30, 90, 16, 110  # pixels


def text(x, y, words, anchor="start"):
    return f'<text x="{x:.0f}" y="{y + 4:.0f}" text-anchor="{anchor}">{words}</text>'


def line(x1, y1, x2, y2, color):
    return f'<path d="M{x1:.0f} {y1:.0f}L{x2:.0f} {y2:.0f}" stroke="{color}"/>'


def dot(x, y, peer):
    return f'<circle cx="{x:.0f}" cy="{y:.0f}" r="4" fill="{COLORS[PEERS.index(peer)]}"/>'


def panel(run, left):
    def place(ratio):
        shown = min(max(ratio, TICKS[0]), TICKS[-1])
        return left + PANEL * math.log(shown / TICKS[0], TICKS[-1] / TICKS[0])

    threads, bottom = run["threads"], TOP + ROW * (len(run["rows"]) - 0.5)
    yield text(left + PANEL / 2, TOP - 34, f"{threads} thread{'s' * (threads > 1)}", "middle")
    for tick in TICKS:
        yield text(place(tick), TOP - 18, f"{tick:g}", "middle")
        yield line(place(tick), TOP - 8, place(tick), bottom, "#000" if tick == 1 else "#ddd")
    for number, row in enumerate(run["rows"]):
        y = TOP + ROW * number
        yield line(left, y, left + PANEL, y, "#eee")
        for peer, ratio in row["ratios"].items():
            yield dot(place(ratio), y, peer)


def draw(runs):
    rows = runs[0]["rows"]
    width = max(LABELS + (PANEL + GAP) * len(runs), LEGEND * len(PEERS))
    height = TOP + ROW * (len(rows) + 1)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" '
        'font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        text(10, 14, "tk's speed over each peer. To the right of 1, tk is faster."),
    ]
    for number, peer in enumerate(p for p in PEERS if any(p in row["ratios"] for row in rows)):
        parts += [dot(14 + LEGEND * number, 34, peer), text(22 + LEGEND * number, 34, TITLES[peer])]
    for number, row in enumerate(rows):
        parts.append(text(LABELS - 14, TOP + ROW * number, row["case"].replace(":", " "), "end"))
    for number, run in enumerate(runs):
        parts += panel(run, LABELS + (PANEL + GAP) * number)
    return "\n".join([*parts, "</svg>\n"])
