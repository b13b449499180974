"""One result as HTML, with its two pictures. The template escapes everything, so a reply is only text."""

import hashlib
import io
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from PIL import Image

from vpt import tasks
from vpt.analysis.display import display_name
from vpt.analysis.gathering import recorded_model
from vpt.errors import VptError
from vpt.query.openai_format import data_url
from vpt.results.pictures import UNREADABLE, as_seen
from vpt.results.run import Run
from vpt.tasks import png
from vpt.tasks.prompts import Prompts, default_prompts
from vpt.tasks.trial import Trial

HERE = Path(__file__).parent
Row = Mapping[str, Any]


class Picture(NamedTuple):
    file: bytes | None  # PNG or JPEG
    caption: str  # without a file, why not


def card(row: Row, others: Sequence[Row] = (), stimuli: str | Path | None = None, *, probe: str = "") -> str:
    """Renders a result. For a probe, `probe` names the change, and `status` is None until it is asked."""
    return TEMPLATES.get_template("card.html").render(
        row=row, others=others, views=views(row, stimuli), probe=probe, probabilities=probabilities(row)
    )


def probabilities(row: Row) -> str:
    """Lists the options' probabilities, the likeliest first, if the row has them."""
    if not row.get("probabilities"):
        return ""
    found = sorted(json.loads(row["probabilities"]).items(), key=lambda item: -item[1])
    listed = " · ".join(f"{option} {probability:.0%}" for option, probability in found)
    return f"{listed}\nBefore scaling, the options held {row['option_mass']:.0%} of the probability."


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
    return Run.from_settings(recorded_model(row["model_name"]), row["source"], json.loads(row["settings"]))


def prompts_of(row: Row) -> Prompts:
    """Gives the wording that the row's run used."""
    return {**default_prompts(), **run_of(row).prompts}


def system_prompt(row: Row) -> str:
    """Gives the system prompt as it was sent: the think/submit loop adds its own to the task's."""
    looped = run_of(row).options.get("protocol") == "tools"
    return "\n\n".join(filter(None, [row["system"], prompts_of(row)["loop.system"] if looped else ""]))


def own_trial(row: Row) -> Trial:
    """Returns the row's trial, and refuses one for which the wrong picture might be drawn."""
    if is_outside(row):
        raise VptError(f"This trial is from the outside stimuli {row['stimuli']!r}, which vpt cannot redraw.")
    if not tasks.declared(row["task"]).sets:
        raise VptError(f"The task {row['task']!r} is not loaded. To draw it, set `task_file` to its file.")
    made = tasks.make_trial(row["trial_id"].partition("-probe-")[0])  # which refuses a lost version
    if row["scene"] == "{}":
        raise VptError("This trial was stored without its scene, so vpt cannot redraw it.")
    stored = Trial.from_row(row)
    return replace(stored, conditions=made.conditions | stored.conditions)


def views(row: Row, stimuli: str | Path | None = None) -> list[Picture]:
    """Returns the row's pictures. `stimuli` is a folder of outside pictures, which no store keeps."""
    try:
        return [_outside(row, stimuli)] if is_outside(row) else list(_own(own_trial(row), row["answer"]))
    except VptError as error:
        return [Picture(None, str(error))]


def is_outside(row: Row) -> bool:
    return row["stimuli"] not in ("vpt", "probes") or bool(row.get("picture_hash"))


def _own(trial: Trial, answer: str | None) -> Iterator[Picture]:
    caption = "The picture that was shown" if trial.file_name else "Not shown: the model had this as text"
    yield Picture(tasks.picture(replace(trial, file_name=trial.file_name or "unseen")), caption)
    if other_view := tasks.maker_of(trial).other_view:
        picture, caption = other_view(trial, answer)
        yield Picture(png.encode(picture.convert("RGB")) if picture else None, caption)


def _outside(row: Row, folder: str | Path | None) -> Picture:
    name, known = row["file_name"], row.get("picture_hash")
    if not name:
        return Picture(None, "This trial names no picture.")
    absent = f"The picture {name} of the outside stimuli {row['stimuli']!r} is not at hand"
    if folder is None:
        raise VptError(f"{absent}. Set `stimuli` to its folder.")
    if Path(name).is_absolute() or ".." in Path(name).parts:  # the name may come from an imported file
        raise VptError(f"{absent}: its name leads out of the stimuli folder.")
    try:
        file = (Path(folder) / name).read_bytes()
        picture = Image.open(io.BytesIO(as_seen(file).file)).convert("RGB")
    except VptError:
        raise
    except UNREADABLE:
        raise VptError(f"{absent}: the stimuli folder has no such picture.") from None
    if known and not hashlib.sha256(file).hexdigest().startswith(known):
        raise VptError(f"{absent}: the file of that name is not the one that was shown.")
    picture.thumbnail((768, 768))
    return Picture(
        png.encode(picture), "The picture that was shown" if known else "The file of this trial's name"
    )


TEMPLATES = Environment(
    loader=FileSystemLoader(HERE),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters |= {"data_url": data_url, "name": display_name, "kind": error_name}
TEMPLATES.globals.update(conditions=conditions, marks=marks, meanings=meanings, system_prompt=system_prompt)
