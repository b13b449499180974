"""One result as HTML. The template escapes everything, so a reply or a name is only ever text."""

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from vpt.analysis import style
from vpt.explorer.pictures import Row, views
from vpt.query.wire import data_url
from vpt.tasks.prompts import Prompts, default_prompts

HERE = Path(__file__).parent


def card(row: Row, others: Sequence[Row] = (), stimuli: str | Path | None = None, *, probe: str = "") -> str:
    """`probe` names the change, if this is one. Its `status` is None until it has been asked."""
    return render(
        "card.html",
        row=row,
        others=others,
        probe=probe,
        views=views(row, stimuli),
        system=system_prompt(row),
        conditions=conditions(row),
        marks=marks(row),
    )


def render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(**values)


def outcome(row: Row) -> str:
    if row["status"] == "answered":
        return "right" if row["correct"] else "wrong"
    return row["status"]


def error_name(kind: str) -> str:
    """A wrong answer is often one that several strategies give."""
    return kind.replace("|", " or ").replace("_", " ")


def conditions(row: Row) -> str:
    words = [row["task"], row["set"], row["question"]]
    words += [f"{name} {row[name]}" for name in ("adjective", "visual", "view") if row.get(name)]
    if row.get("angle") is not None:
        words.append(f"{row['angle']:g}°")
    return " · ".join(word for word in words if word)


def marks(row: Row) -> list[str]:
    """Where a result came from, and whatever keeps it out of an accuracy."""
    found = [row["source"]]
    if row["status"] == "failed":
        found.append("no reply: not scored")
    if row["format"] == "ascii":
        found.append("text only")
    if row["screen"]:
        found.append("screen only")
    if row["stimuli"] != "vpt":
        found.append(f"stimuli: {row['stimuli']}")
    return [*found, row["ending"]] if row["ending"] else found


def prompts_of(row: Row) -> Prompts:
    """The wording that the row's run used."""
    changed = json.loads(row["settings"]).get("prompts")
    return {**default_prompts(), **(changed if isinstance(changed, dict) else {})}


def system_prompt(row: Row) -> str:
    """As it was sent: the think/submit loop adds its own to the task's."""
    looped = json.loads(row["settings"]).get("protocol") == "tools"
    return "\n\n".join(filter(None, [row["system"], prompts_of(row)["loop.system"] if looped else ""]))


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=FileSystemLoader(HERE),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters |= {"data_url": data_url, "outcome": outcome, "name": style.name, "kind": error_name}
    return templates
