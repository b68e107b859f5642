"""Draws speed-ups as bars on a logarithmic axis, in SVG."""

import math
from xml.sax.saxutils import escape

ROW, TOP, COLUMN, LABEL, PLOT = 17, 92, 530, 295, 200
INK, FAINT, GRID = "#1f2328", "#59636e", "#d8dee4"
COLOURS = {"PyTorch": "#d1603d", "oneDNN": "#2f6fb5", "Eigen": "#3f9a72"}


def text(x, y, words, size=11, anchor="start", fill=INK):
    style = f'font-size="{size}" text-anchor="{anchor}" fill="{fill}"'
    return f'<text x="{x:.1f}" y="{y}" {style}>{escape(words)}</text>'


def box(x, y, width, height, fill):
    return f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="{height}" fill="{fill}"/>'


def column(bars, left, rows, low, high):
    """One column of bars, which grow from 1x on an axis from 2**low to 2**high."""

    def position(ratio):
        return left + LABEL + PLOT * (math.log2(ratio) - low) / (high - low)

    for power in range(low, high + 1):
        x = position(2.0**power)
        yield box(x - 0.5, TOP, 1, rows * ROW, FAINT if power == 0 else GRID)
        if power % 2 == 0:
            yield text(x, TOP - 6, f"{2**power}×" if power >= 0 else f"1/{2**-power}", 10, "middle", FAINT)
    for row, (label, ratio, peer) in enumerate(bars):
        y = TOP + row * ROW
        start, end = sorted((position(1), position(ratio)))
        yield text(left + LABEL - 8, y + 12, label, 10.5, "end")
        yield box(start, y + 3, max(end - start, 1), ROW - 6, COLOURS[peer])
        yield text(end + 4, y + 12, f"{ratio:.1f}" if ratio >= 1.1 else f"{ratio:.2f}", 10)


def draw(title, bars):
    """The chart of (label, speed-up, name of the peer) triples, in two columns."""
    powers = [math.log2(ratio) for _, ratio, _ in bars]
    low, high = math.floor(min(powers + [0])), math.ceil(max(powers + [1]))
    rows = (len(bars) + 1) // 2
    width, height = 2 * COLUMN, TOP + rows * ROW + 14

    parts = [box(0, 0, width, height, "#ffffff"), text(20, 30, title, 17)]
    parts.append(text(20, 54, "Fastest peer:", 12, fill=FAINT))
    for index, (peer, colour) in enumerate(COLOURS.items()):
        x = 112 + 84 * index
        parts += [box(x, 44, 11, 11, colour), text(x + 16, 54, peer, 12)]
    parts += column(bars[:rows], 0, rows, low, high)
    parts += column(bars[rows:], COLUMN, rows, low, high)

    head = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}"'
    return "\n".join([f'{head} font-family="Helvetica, Arial, sans-serif">', *parts, "</svg>", ""])
