"""Draws ratios as horizontal bars, in SVG."""

from dataclasses import dataclass
from pathlib import Path

WIDTH, LINE, LEFT, UNIT = 720, 18, 130, 330
LONGEST_BAR = 1.6
AHEAD, BEHIND, INK = "#2a7ab0", "#c8553d", "#222"


@dataclass
class Bar:
    name: str
    ratio: float


def text(x: float, y: float, content: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" fill="{INK}" {style}>{content}</text>'


def write_chart(path: Path, panels: dict[str, list[Bar]]) -> None:
    shapes = []
    y = 0
    for title, bars in panels.items():
        y += 2 * LINE
        shapes.append(text(10, y, f"{title} (shorter is better)", 'font-weight="bold"'))
        top = y + 6
        for bar in bars:
            y += LINE
            length = max(min(bar.ratio, LONGEST_BAR) * UNIT, 1)
            colour = AHEAD if bar.ratio <= 1 else BEHIND
            shapes += [
                text(LEFT - 8, y, bar.name, 'text-anchor="end"'),
                f'<rect x="{LEFT}" y="{y - 11}" width="{length:.0f}" height="13" fill="{colour}"/>',
                text(LEFT + length + 6, y, f"{bar.ratio:.2f}"),
            ]
        shapes.append(f'<path d="M{LEFT + UNIT} {top}V{y + 6}" stroke="{INK}" stroke-dasharray="3"/>')
    path.write_text(
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y + LINE}" '
        'font-family="sans-serif" font-size="12">\n<rect width="100%" height="100%" fill="#fff"/>\n'
        + "\n".join(shapes)
        + "\n</svg>\n"
    )
