"""An evaluation as one HTML page."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

from sylbus.topics.report import WHOLE, Report, percent

_MOST_MISTAKES = 50
_STYLE = """
:root { color-scheme: light dark; --accent: #2f7ed8; --faint: #8884 }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .2rem .7rem; border-bottom: 1px solid var(--faint); text-align: right }
th:first-child, td:first-child, .mistakes td, .mistakes th { text-align: left }
.figures { display: flex; flex-wrap: wrap; gap: 1rem 3rem } .figures b { font-size: 2rem }
figure { margin: 0; flex: 1 1 20rem } .scroll { overflow-x: auto }
svg text { fill: currentColor; font-size: 11px } svg line { stroke: var(--faint) }
polyline { fill: none; stroke: var(--accent); stroke-width: 2 } circle { fill: var(--accent) }
.matrix { font-size: 13px } .matrix td { padding: .1rem .35rem; text-align: center }
.matrix thead th { writing-mode: vertical-rl; rotate: 180deg; text-align: left; padding: .3rem 0 }
"""


def render(report: Report) -> str:
    summary = report.summary()
    figures = {
        "accuracy": percent(summary["accuracy"]),
        "accuracy where <code>other</code> may win": percent(summary["accuracy_with_other"]),
        "calibration error (ECE)": f"{summary['ece']:.3f}",
    }
    topics = [
        (topic, percent(row["precision"]), percent(row["recall"]), row["examples"])
        for topic, row in summary["topics"].items()
    ]
    wrong = [outcome for outcome in report.outcomes if report.answer(outcome) != outcome.topic]
    wrong.sort(key=lambda outcome: -outcome.at(WHOLE).leader()[1])
    mistakes = [(o.id, o.topic, report.answer(o)) for o in wrong[:_MOST_MISTAKES]]
    return f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>Sylbus evaluation</title><style>{_STYLE}</style>
<h1>Topic model evaluation</h1>
<p>{report.count:,} examples, by {escape(report.method)}.</p>
<div class="figures">{"".join(f"<p><b>{v}</b><br>{k}</p>" for k, v in figures.items())}</div>
<div class="figures">{_curves(report, summary["heard"])}</div>
<h2>Topics</h2>{_table(("Topic", "Precision", "Recall", "Examples"), topics)}
<h2>Confusion matrix</h2><p>A row is the true topic, and a column the answer.</p>
<div class="scroll">{_matrix(report, summary["topics"])}</div>
<h2>Mistakes, the surest first</h2><p>{len(mistakes)} of {len(wrong):,}.</p>
<div class="mistakes scroll">{_table(("Example", "Topic", "Answer"), mistakes)}</div>
</html>
"""


def _table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    head = "".join(f"<th>{column}</th>" for column in columns)
    body = ("".join(f"<td>{escape(str(cell))}</td>" for cell in row) for row in rows)
    return f"<table><tr>{head}</tr>{''.join(f'<tr>{row}</tr>' for row in body)}</table>"


def _matrix(report: Report, topics: dict[str, Any]) -> str:
    confusion = report.confusion()

    def cell(truth: str, answer: str) -> str:
        if not (count := confusion[truth, answer]):
            return "<td></td>"
        colour = "47 126 216" if truth == answer else "220 70 50"
        depth = 0.15 + 0.6 * count / topics[truth]["examples"]
        return f'<td style="background: rgb({colour} / {depth:.2f})">{count}</td>'

    head = "".join(f"<th>{escape(topic)}</th>" for topic in topics)
    rows = "".join(
        f"<tr><th>{escape(truth)}</th>{''.join(cell(truth, answer) for answer in topics)}</tr>"
        for truth in topics
    )
    return f'<table class="matrix"><thead><tr><td></td>{head}</tr></thead>{rows}</table>'


def _curves(report: Report, heard: list[dict[str, Any]]) -> str:
    places = [(at + 0.5) / len(heard) for at in range(len(heard))]
    ticks = [(x, str(row["words"] or "all")) for x, row in zip(places, heard, strict=True)]
    accuracy = [(x, row["accuracy"]) for x, row in zip(places, heard, strict=True)]
    reliability = [(sure, right) for sure, right, _ in report.reliability()]
    quarters = [(step / 4, f"{step / 4:.0%}") for step in range(5)]
    ideal = f'<line x1="{_x(0)}" y1="{_y(0)}" x2="{_x(1)}" y2="{_y(1)}"/>'
    return _chart("Accuracy against words heard", accuracy, ticks) + _chart(
        "Accuracy against confidence", reliability, quarters, ideal
    )


def _chart(
    title: str, points: list[tuple[float, float]], ticks: list[tuple[float, str]], extra: str = ""
) -> str:
    """Both coordinates of a point run from 0 to 1."""
    parts = [extra]
    for level in (0, 0.25, 0.5, 0.75, 1):
        parts += (
            f'<line x1="{_x(0)}" x2="{_x(1)}" y1="{_y(level)}" y2="{_y(level)}"/>',
            f'<text x="34" y="{_y(level) + 4}" text-anchor="end">{level:.0%}</text>',
        )
    parts += (f'<text x="{_x(x)}" y="230" text-anchor="middle">{name}</text>' for x, name in ticks)
    parts.append(f'<polyline points="{" ".join(f"{_x(x)},{_y(y)}" for x, y in points)}"/>')
    parts += (
        f'<circle cx="{_x(x)}" cy="{_y(y)}" r="4"><title>{y:.1%}</title></circle>'
        for x, y in points
    )
    drawing = f'<svg viewBox="0 0 400 240" role="img" aria-label="{title}">{"".join(parts)}</svg>'
    return f"<figure><h2>{title}</h2>{drawing}</figure>"


def _x(share: float) -> int:
    return round(40 + 340 * share)


def _y(share: float) -> int:
    return round(210 - 200 * share)
