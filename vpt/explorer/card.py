"""One result as HTML. The template escapes everything, so a reply or a name is only ever text."""

import json
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from vpt import tasks
from vpt.analysis.display import display_name
from vpt.explorer.pictures import Row, is_outside, views
from vpt.query.openai_format import data_url
from vpt.results.run import Run
from vpt.tasks.prompts import Prompts, default_prompts

HERE = Path(__file__).parent


def card(row: Row, others: Sequence[Row] = (), stimuli: str | Path | None = None, *, probe: str = "") -> str:
    """Renders a result. For a probe, `probe` names the change, and `status` is None until it is asked."""
    return TEMPLATES.get_template("card.html").render(
        row=row, others=others, views=views(row, stimuli), probe=probe
    )


def error_name(kind: str) -> str:
    """Puts into words a kind of error, which may name several strategies."""
    return kind.replace("|", " or ").replace("_", " ")


def meanings(row: Row) -> list[str]:
    """Describes each strategy that would have given the same wrong answer."""
    strategies = tasks.declared(row["task"], pd.DataFrame([row])).strategies
    return [strategies[name].meaning for name in (row["error_kind"] or "").split("|") if name in strategies]


def conditions(row: Row) -> str:
    words = [row["task"], row["set"], row["question"]]
    declared = tasks.declared(row["task"]).breakdown.conditions
    words += [f"{name} {row[name]}" for name in declared if row.get(name) is not None]
    if row.get("angle") is not None:
        words.append(f"{row['angle']:g}°")
    return " · ".join(filter(None, [*words, row["variant"] != "plain" and row["variant"]]))


def marks(row: Row) -> list[str]:
    """Lists where a result came from, and whatever keeps it out of an accuracy."""
    labels = [row["source"] if row["status"] else "not asked yet"]
    if row["status"] == "failed":
        labels.append("no reply: not scored")
    if is_outside(row):
        labels.append(f"stimuli: {row['stimuli']}")
    elif not row["file_name"]:
        labels.append("text only")
    if row["screen"]:
        labels.append("screen only")
    return [*labels, row["ending"]] if row["ending"] else labels


def run_of(row: Row) -> Run:
    return Run.from_settings(row["model_name"], row["source"], json.loads(row["settings"]))


def prompts_of(row: Row) -> Prompts:
    """Gives the wording that the row's run used."""
    return {**default_prompts(), **run_of(row).prompts}


def system_prompt(row: Row) -> str:
    """Gives the system prompt as it was sent: the think/submit loop adds its own to the task's."""
    looped = run_of(row).options.get("protocol") == "tools"
    return "\n\n".join(filter(None, [row["system"], prompts_of(row)["loop.system"] if looped else ""]))


TEMPLATES = Environment(
    loader=FileSystemLoader(HERE),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters |= {"data_url": data_url, "name": display_name, "kind": error_name}
TEMPLATES.globals.update(conditions=conditions, marks=marks, meanings=meanings, system_prompt=system_prompt)
