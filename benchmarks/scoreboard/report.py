"""The scoreboard as a Markdown table and an SVG chart."""

import math
from html import escape
from pathlib import Path

from harness import COPY, OURS, Row


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-4 else (1e6, "µs")
    return f"{float(f'{seconds * scale:.3g}'):g} {unit}"


HEADER = [
    "| Work | Contender | One iteration | File to file | Our speed | Target |",
    "|---|---|--:|--:|--:|---|",
]


def lines(row: Row) -> list[str]:
    ours, *others = row.entries
    work = row.work + (f", {row.iterations} iterations" if row.iterations > 1 else "")
    table = [
        f"| {work} | **{OURS}** | **{duration(ours.iteration)}** | {duration(ours.whole)} | | |"
    ]
    for entry in others:
        speed, target = entry.iteration / ours.iteration, row.targets.get(entry.name)
        verdict = (
            "" if target is None else f"{target:.2g}×, {'met' if speed >= target else '**missed**'}"
        )
        table.append(
            f"| | {entry.name} | {duration(entry.iteration)} | {duration(entry.whole)} "
            f"| {speed:.2f}× | {verdict} |"
        )
    return table


def chart(rows: list[Row]) -> str:
    """A bar for each contender's time, as a share of the slowest in its row."""
    shapes, y = [], 8
    for row in (row for row in rows if row.iterations > 1):
        shapes.append(f'<text x="12" y="{y + 16}" font-weight="bold">{escape(row.work)}</text>')
        y += 24
        slowest = max(entry.iteration for entry in row.entries)
        for entry in row.entries:
            width = math.ceil(440 * entry.iteration / slowest)
            color = {OURS: "#0b6bcb", COPY: "#d5d9de"}.get(entry.name, "#8b95a1")
            shapes.append(
                f'<text x="140" y="{y + 12}" text-anchor="end">{escape(entry.name)}</text>'
            )
            shapes.append(
                f'<rect x="148" y="{y + 1}" width="{width}" height="14" rx="2" fill="{color}"/>'
            )
            shapes.append(
                f'<text x="{154 + width}" y="{y + 12}">{duration(entry.iteration)}</text>'
            )
            y += 18
        y += 6
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 680 {y + 6}" width="680" '
        'font-family="sans-serif" font-size="12">'
    )
    return "\n".join([head, '<rect width="100%" height="100%" fill="white"/>', *shapes, "</svg>\n"])


def replace_section(page: Path, name: str, text: str) -> None:
    """Puts `text` between the page's `<!-- name -->` and `<!-- /name -->`."""
    before, rest = page.read_text(encoding="utf-8").split(f"<!-- {name} -->")
    after = rest.split(f"<!-- /{name} -->")[1]
    page.write_text(f"{before}<!-- {name} -->\n{text}\n<!-- /{name} -->{after}", encoding="utf-8")
