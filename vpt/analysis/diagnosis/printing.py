"""Verdicts as text, to be read in ten seconds."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from vpt.analysis.names import display_name

WIDTH = 100
BRIEF = 90  # characters of a verdict in the table of all models
Row = Mapping[Any, Any]
KEY = "Tables give the share of replies that are right. In brackets after a size is its 95% interval."
EXPLORER = "To see a finding's trials, choose its filters in the explorer (`make lab`, notebook 09)."


def as_text(verdicts: Sequence[Row]) -> str:
    if not verdicts:
        return "There are no replies to diagnose. Collect some with `vpt run`."
    blocks = [_overview(verdicts)] if len({one["model"] for one in verdicts}) > 2 else []
    blocks += map(_block, verdicts)
    if findings := [finding for one in verdicts for finding in one["findings"]]:
        blocks.append(f"{KEY}\n{EXPLORER}" if any(finding["explorer"] for finding in findings) else KEY)
    return "\n\n".join(blocks)


def _overview(verdicts: Sequence[Row]) -> str:
    rows = [["model", "task", "takes the view", "main finding"]]
    for one in verdicts:
        rows.append([display_name(one["model"]), one["task"], one["takes_perspective"], _in_brief(one)])
    return "\n".join(_aligned(rows, left=4))


def _in_brief(one: Row) -> str:
    main = max(one["findings"], key=lambda found: found["size"] * len(found["where"]), default=None)
    if main:
        brief = f"{main['does']} ({main['size']:.0%}), on {main['place']}"
    else:
        brief = "" if one["takes_perspective"] == "yes" else one["headline"]
    return textwrap.shorten(brief, BRIEF, placeholder=" ...")


def for_page(one: Row) -> dict[str, Any]:
    """The same words, for the report to lay out."""
    return {
        "heading": _heading(one),
        **{name: one[name] for name in ("takes_perspective", "headline", "notes")},
        "table": _accuracy_table(one["cells"]),
        "findings": [{"text": found["text"], "filters": _filters(found)} for found in one["findings"]],
    }


def _heading(one: Row) -> str:
    name = display_name(one["model"]).removesuffix(f" ({one['source']})")
    replies = f"{one['replies']:,} {'reply' if one['replies'] == 1 else 'replies'}"
    return f"{name}, {one['title']} task ({one['source']}, {replies})"


def _filters(finding: Row) -> str:
    return ", ".join(f"{key}={value}" for key, value in finding["explorer"].items())


def _block(one: Row) -> str:
    lines = [_printable(_heading(one))]
    lines += [_filled(f"Takes the other's view: {one['takes_perspective'].upper()}. {one['headline']}")]
    if one["cells"]:
        lines += ["", *(f"  {line}" for line in _aligned(_accuracy_table(one["cells"]), left=1))]
    if one["findings"] or one["notes"]:
        lines.append("")
    for finding in one["findings"]:
        lines.append(_filled(finding["text"], "  - ", "    "))
        if finding["explorer"]:
            lines.append(_filled(f"Explorer: {_filters(finding)}", "    ", "      "))
    return "\n".join([*lines, *(_filled(note, hanging="    ") for note in one["notes"])])


def _accuracy_table(cells: Sequence[Row]) -> list[list[str]]:
    """Its first row is the header."""
    columns = list(dict.fromkeys(cell["condition"] for cell in sorted(cells, key=lambda cell: cell["order"])))
    by_angle = any(cell["angle"] is not None for cell in cells)
    corner = "figure turned either way by" if by_angle else "demand" if len(columns) > 1 else ""
    rows = [[corner, *columns, "chance", "n"]]
    for question in dict.fromkeys(cell["question"] for cell in cells):
        own = {cell["condition"]: cell for cell in cells if cell["question"] == question}
        count = sum(cell["n"] for cell in own.values())
        chance = sum(cell["chance"] * cell["n"] for cell in own.values()) / count
        scores = [f"{own[name]['accuracy']:.0%}" if name in own else "" for name in columns]
        rows.append([question, *scores, f"{chance:.0%}", f"{count:,}"])
    return rows


def _aligned(rows: Sequence[Sequence[str]], left: int) -> list[str]:
    """The first `left` columns are words, and the rest numbers."""
    rows = [[_printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell.ljust(width) if place < left else cell.rjust(width)
            for place, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    ]


def _filled(text: str, first: str = "  ", hanging: str = "  ") -> str:
    return textwrap.fill(
        _printable(text), WIDTH, initial_indent=first, subsequent_indent=hanging, break_on_hyphens=False
    )


def _printable(text: str) -> str:
    """Names come from outside, and must not steer a terminal."""
    return "".join(character if character.isprintable() else "?" for character in text)
