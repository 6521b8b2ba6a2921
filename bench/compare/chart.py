"""An SVG chart of Tarry's speed against the best peer of each workload."""

import math
from html import escape

from bench.compare.headline import best_peer, speedup
from bench.compare.tables import LABELS, device_name
from bench.compare.tarry_cli import Record

WIDTH = 760
TOP = 76
ROW = 22
# The bars' extent, between the workloads' names and the peers' names.
LEFT, RIGHT = 215, 585
FASTER, SLOWER, INK, FAINT = "#1f6fb5", "#d1600f", "#1f2328", "#d0d7de"


def _text(x: float, y: float, text: str, anchor: str, size: int = 13) -> str:
    return (
        f'<text x="{x:.1f}" y="{y}" text-anchor="{anchor}" font-size="{size}">'
        f"{escape(text)}</text>"
    )


def chart(run: Record) -> str:
    bars = {
        name: (speedup(row, best_peer(row)), LABELS.get(str(best_peer(row)), ""))
        for name, row in run["workloads"].items()
    }
    return draw(f"Tarry's speed against the fastest peer on {device_name(run)}", bars)


def draw(title: str, rows: dict[str, tuple[float | None, str]]) -> str:
    """Each row has a speed, and the peer that it is against. The axis is logarithmic,
    so a loss is drawn as long as the equal win."""
    ratios = {name: ratio for name, (ratio, _) in rows.items()}
    octaves = [math.log2(ratio) for ratio in ratios.values() if ratio]
    low, high = math.floor(min([-1, *octaves])), math.ceil(max([1, *octaves]))

    def position(octave: float) -> float:
        return LEFT + (RIGHT - LEFT) * (octave - low) / (high - low)

    bottom = TOP + ROW * len(rows)
    shapes = [
        _text(16, 28, title, "start", 16),
        _text(position(0) - 8, TOP - 10, "← slower", "end"),
        _text(position(0) + 8, TOP - 10, "faster →", "start"),
        _text(WIDTH - 16, TOP - 10, "Fastest peer", "end"),
    ]
    for octave in range(low, high + 1):
        x, color = position(octave), FAINT if octave else INK
        shapes.append(f'<path d="M{x:.1f} {TOP}V{bottom}" stroke="{color}"/>')
        label = f"{2**octave}x" if octave >= 0 else f"1/{2**-octave}"
        shapes.append(_text(x, bottom + 18, label, "middle"))
    for index, name in enumerate(sorted(rows, key=lambda n: (-(ratios[n] or 0), n))):
        y, ratio = TOP + ROW * index + 15, ratios[name]
        shapes.append(_text(16, y, name, "start"))
        if not ratio:
            shapes.append(_text(position(0) - 6, y, "no result", "end"))
            continue
        start, end = sorted([position(0), position(math.log2(ratio))])
        shapes += [
            f'<rect x="{start:.1f}" y="{y - 12}" width="{end - start:.1f}" height="15" '
            f'fill="{FASTER if ratio >= 1 else SLOWER}"/>',
            _text(end + 6, y, f"{ratio:.2f}x", "start"),
            _text(WIDTH - 16, y, rows[name][1], "end"),
        ]
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" '
            f'viewBox="0 0 {WIDTH} {bottom + 34}" height="{bottom + 34}" '
            f'font-family="sans-serif" fill="{INK}">',
            f"<title>{escape(title)}</title>",
            '<rect width="100%" height="100%" fill="white"/>',
            *shapes,
            "</svg>\n",
        ]
    )
