"""Tables and plots for a notebook. Names come from models and samples, so every one of them is escaped."""

import math
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any, NamedTuple

from ._native import Chart

MOST_ROWS = 500
ROWS_SHOWN_AT_ONCE = 12
STYLE = """<style>
.quantlens svg { max-width: 720px; display: block } .quantlens svg text { font-size: 11px; fill: currentColor }
.quantlens svg line { stroke: #8885 } .quantlens polyline { fill: none; stroke: currentColor; stroke-width: 1.5 }
.quantlens circle { fill: currentColor; stroke: currentColor } .quantlens .first { color: #4f8fdb }
.quantlens .second { color: #d96a00 } .quantlens td, .quantlens th { text-align: left; padding: 2px 8px }
.quantlens p { margin: 0.3em 0 } .quantlens summary { cursor: pointer }
</style>"""

Row = Mapping[str, Any]


class Point(NamedTuple):
    x: float
    y: float
    title: str
    is_marked: bool = False


def section(parts: Iterable[str]) -> str:
    return f'<div class="quantlens">{STYLE}{"".join(parts)}</div>'


def cell_text(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.4g}"
    if isinstance(value, list):
        return ", ".join(cell_text(each) for each in value[:8]) + (", …" if len(value) > 8 else "")
    return "" if value is None else str(value)


def flattened(fields: Row, prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in fields.items():
        flat |= flattened(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat


def table(rows: Sequence[Row]) -> str:
    flat = [flattened({key: value for key, value in row.items() if key != "recipe"}) for row in rows[:MOST_ROWS]]
    columns = list(dict.fromkeys(key for row in flat for key, value in row.items() if cell_text(value)))
    head = "".join(f"<th>{escape(column)}</th>" for column in columns)
    lines = ("".join(f"<td>{escape(cell_text(row.get(column)))}</td>" for column in columns) for row in flat)
    rest = f"<p>These are the first {MOST_ROWS} of {len(rows)} rows.</p>" if len(rows) > MOST_ROWS else ""
    return f"<table><tr>{head}</tr>{''.join(f'<tr>{line}</tr>' for line in lines)}</table>{rest}"


def folded(title: str, rows: Sequence[Row], is_open: bool) -> str:
    return f"<details{' open' if is_open else ''}><summary>{escape(title)}</summary>{table(rows)}</details>"


def plot(title: str, points: Sequence[Point], ends: tuple[str, str] | None = None, is_line: bool = False) -> str:
    """The marked points are joined. Without `ends`, the x axis is labelled with its numbers."""
    finite = [each for each in points if isinstance(each.y, int | float) and math.isfinite(each.y)]
    if not finite:
        return ""
    left, right = min(each.x for each in finite), max(each.x for each in finite)
    low, high = min(each.y for each in finite), max(each.y for each in finite)
    across, up = (0.02 * (right - left) or 1), (0.05 * (high - low) or 0.05 * abs(high) or 1)
    chart = Chart(716, 220, (left - across, right + across), (low - up, high + up))
    for level in {low + (high - low) * step / 4 for step in range(5)}:
        chart.add_level(level, f"{level:.3g}")
    chart.add_ends(*(ends or (f"{left:.3g}", f"{right:.3g}")))
    chart.add_line("first" if is_line else "second", sorted(each[:2] for each in finite if is_line or each.is_marked))
    for each in [] if is_line else finite:
        chart.add_dot("second" if each.is_marked else "first", each.x, each.y, each.title)
    return f"<p><b>{escape(title)}</b></p>{chart.svg()}"


def measure_of(scores: Sequence[Row]) -> tuple[str, list[Any]]:
    """The title of the measure that leads in these scores, and its figure in each."""
    flat = [flattened(score) for score in scores]
    for title, key, witness in (("Your metric", "custom.value", "custom.value"), ("KL divergence", "kl", "perplexity")):
        if all(witness in score or (key in score and "output_sqnr" not in score) for score in flat):
            return title, [score.get(key) for score in flat]
    return "Output SQNR in dB", [score.get("output_sqnr") for score in flat]


def plot_of(command: str, fields: Row) -> str:
    if command == "sensitivity":
        title, figures = measure_of(fields["nodes"])
        points = [Point(place, figures[place], row["node"]) for place, row in enumerate(fields["nodes"])]
        return plot(f"{title}, with each layer alone quantized", points, ("most harmful", "least harmful"))
    if command == "tune" and "frontier" in fields:
        title, figures = measure_of(fields["frontier"])
        points = [
            Point(row["cost"], figure, f"{row['raised']} layers in higher precision", True)
            for row, figure in zip(fields["frontier"], figures, strict=True)
        ]
        return plot(f"{title}, against the cost as a share of FP32's", points)
    if command == "explore":
        title, figures = measure_of([row["quality"] for row in fields["attempts"]])
        points = [
            Point(row["bytes"] / 1e6, figure, row["summary"], row["best"])
            for row, figure in zip(fields["attempts"], figures, strict=True)
        ]
        return plot(f"{title}, against the size in MB; the best trade-offs are joined", points)
    if command == "compare":
        rows = [row for row in fields["tensors"] if row["kind"] == "activation"]
        key, title = (
            ("accumulated_sqnr", "SQNR in dB") if fields["feeds"] else ("jensen_shannon", "Jensen-Shannon distance")
        )
        points = [Point(place, row.get(key), row["name"]) for place, row in enumerate(rows)]
        return plot(f"{title} of each activation", points, ("input", "output"))
    return ""


def report_html(command: str, fields: Row, text: str) -> str:
    # The text's tables are indented, and the lines that end in a colon introduce them. The rest are its sentences.
    lines = [line for line in text.splitlines() if not line.startswith((" ", "|")) and line != "The worst samples:"]
    parts = [f"<p>{escape(line.removesuffix(':'))}</p>" for line in lines]
    if fields.get("metrics"):
        titles = {"reference": "FP32", "value": "quantized", "interval": "95% interval of the difference"}
        metrics = fields["metrics"].items()
        parts.append(table([{"metric": name} | {titles[key]: row[key] for key in titles} for name, row in metrics]))
    parts.append(plot_of(command, fields))
    others = {}
    for key, value in fields.items():
        if isinstance(value, list) and value and isinstance(value[0], dict):
            parts.append(folded(f"{key} ({len(value)})", value, len(value) <= ROWS_SHOWN_AT_ONCE))
        elif key != "metrics":
            others[key] = value
    rows = [{"field": key, "value": value} for key, value in flattened(others).items() if cell_text(value)]
    return section([*parts, folded("other fields", rows, False)])
