"""Writes the experiment as a static site, which runs from a file or any web host."""

import io
import json
import re
import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image

from vpt import tasks
from vpt.errors import VptError
from vpt.experiment.jspsych import library
from vpt.experiment.practice import practice_for
from vpt.results.csv_io import read_text
from vpt.results.study import FORMAT, FORMAT_VERSION, Study, fingerprint, require_count, sets_for_people
from vpt.tasks import variants
from vpt.tasks.prompts import changed, load_prompts
from vpt.tasks.trial import Trial, twin_of, variant_name

PAGE = Path(__file__).parent / "page"
ROUND = 16  # this many trials in a row of a preset cover its conditions evenly
NO_CONSENT = "No consent text was given, so the site shows a placeholder. Give yours with --consent FILE."
OTHER_STUDY = (
    "held a site with other trials or timing. A sitting that was begun there stays in its browser, but goes "
    "on only if you build the site again with the earlier options and --task-version."
)
_BEFORE, _AFTER = "const STUDY = ", ";\n"
_ARROWS = {"LEFT": "ArrowLeft", "TOP": "ArrowUp", "BOTTOM": "ArrowDown", "RIGHT": "ArrowRight"}
_HOME_ROW = "asdfghjkl"


class Site(NamedTuple):
    page: Path
    study: Study
    trials: int


def build_site(
    task: str | Path,
    out: str | Path,
    *,
    preset: str = "quick",
    seed: int = 0,
    limit: int | None = None,
    sets: str | Sequence[str] | None = None,
    questions: str | Sequence[str] | None = None,
    variant: variants.Given = None,
    task_version: int | None = None,
    prompts: str | Path | None = None,
    consent: str | Path | None = None,
    debrief: str | Path | None = None,
    jspsych: str | Path | None = None,
    practice: int | None = None,
    break_every: int = 32,
    fixation_ms: int | None = None,
    picture_ms: int | None = None,
    deadline_ms: int | None = None,
) -> Site:
    """Writes one task's site into `out`. None means the task's default; docs/experiment.md lists them.

    `prompts`, `consent` and `debrief` are files, and `jspsych` is a folder.
    """
    declared, out = tasks.get(tasks.load_named(task)[0], task_version), Path(out)
    people, task, choices = declared.people, declared.name, variants.read(variant)
    if "steps" in dict(choices):
        raise VptError("People answer with a key or a click, so they cannot write steps. Leave out steps=on.")
    usual = [name for name in sets_for_people(declared) if declared.sets[name].by_default]
    study = Study(
        task=task,
        version=declared.version,
        preset=preset,
        seed=seed,
        limit=people.limit if limit is None else limit,
        sets=sorted(set(tasks.as_list(sets) or usual)),
        prompts=changed(load_prompts(prompts), task),
        fixation_ms=people.fixation_ms if fixation_ms is None else fixation_ms,
        picture_ms=people.picture_ms if picture_ms is None else picture_ms,
        deadline_ms=people.deadline_ms if deadline_ms is None else deadline_ms,
        questions=sorted(set(tasks.as_list(questions))),
        variant=variant_name(choices),
    )
    built = study_in(out)
    if task_version is None:  # a sitting is filed under the study's id, which a newer version would change
        for version in declared.versions:
            if study.described | {"version": version} == built:
                study = replace(study, version=version)
        people = study.declared.people
    practice = people.practice if practice is None else practice
    require_count("practice", practice, 0, 100)
    require_count("break_every", break_every, 1, 10**6)
    texts = {"consent": _paragraphs(consent), "debrief": _paragraphs(debrief)}
    trials = study.trials()
    if not trials:
        raise VptError(f"These {task} trials have no pictures, and people are shown only those that do.")
    files = {f"jspsych/{name}": content for name, content in library(jspsych).items()}
    by_question: dict[tuple[str, str], dict[str, Trial]] = defaultdict(dict)
    for name, trial in trials.items():
        by_question[trial.set, trial.question][name] = trial
    scored = {name: tasks.picture(trial) or b"" for name, trial in trials.items()}
    first = next(iter(trials.values()))
    size = _size(next(iter(scored.values())))
    plain_size = _size(tasks.picture(tasks.make_trial(twin_of(first.trial_id))) or b"") if choices else size
    page = {
        "header": {"format": FORMAT, "format_version": FORMAT_VERSION, "study": study.described},
        "id": study.id,
        **texts,
        "instructions": people.instructions(first),
        "howToAnswer": people.how_to_answer(first) if people.how_to_answer else None,
        "practiceNote": people.practice_note,
        "breakEvery": break_every,
        "cells": {option: _shares(box, plain_size) for option, box in people.regions.items()} or None,
        "aspect": size[0] / size[1],
        "blocks": [_block(block, study, practice, scored, files) for block in by_question.values()],
    }
    _write(out, page, files)
    if built not in (None, study.described):
        warnings.warn(f"{out} {OTHER_STUDY}", stacklevel=2)
    if consent is None:
        warnings.warn(NO_CONSENT, stacklevel=2)
    return Site(out / "index.html", study, len(trials))


def study_in(out: Path) -> dict[str, Any] | None:
    """Reads what the site in this folder asks, if there is a whole one. Refuses someone else's folder."""
    if out.exists() and not out.is_dir():
        raise VptError(f"{out} is a file. Give a folder for the site.")
    taken = [name for name in (*(file.name for file in PAGE.iterdir()), "study.js") if (out / name).exists()]
    if taken and not ("study.js" in taken and FORMAT in read_text(out / "study.js")[:100]):
        raise VptError(f"{out} already has a {taken[0]} that vpt did not write. Choose another folder.")
    try:
        script = (out / "study.js").read_text("utf-8")
        return dict(json.loads(script.removeprefix(_BEFORE).removesuffix(_AFTER))["header"]["study"])
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _write(out: Path, page: dict[str, Any], assets: dict[str, bytes]) -> None:
    # A script, not JSON: a page that is opened from a file may not fetch. Written first, it marks our folder.
    files = {"study.js": f"{_BEFORE}{json.dumps(page)}{_AFTER}".encode(), **assets}
    files |= {file.name: file.read_bytes() for file in PAGE.iterdir()}
    # After a rebuild, a browser must not mix the files that it has cached with new ones.
    build = fingerprint({name: fingerprint(content) for name, content in files.items()})
    files["index.html"] = files["index.html"].replace(b"?BUILD", f"?{build}".encode())
    try:
        for name, content in files.items():
            (out / name).parent.mkdir(parents=True, exist_ok=True)
            (out / name).write_bytes(content)
        for old in out.glob("pictures/*"):  # an earlier build's
            if re.fullmatch(r"[0-9a-f]{16}\.(png|jpg)", old.name) and f"pictures/{old.name}" not in files:
                old.unlink()
    except OSError as error:
        raise VptError(f"Cannot write the site in {out}: {error.strerror}. Choose another folder.") from None


def _block(
    trials: dict[str, Trial], study: Study, practice: int, pictures: dict[str, bytes], files: dict[str, bytes]
) -> dict[str, Any]:
    """Lays out one question's trials in rounds. Within a round, only a hash orders them."""
    people, names, first = study.declared.people, list(trials), next(iter(trials.values()))
    practised = practice_for(first, practice, study.wording, set(pictures.values()))
    prompts = [trial.prompt for trial in trials.values()] + [trial.prompt for trial in practised]
    contexts = {people.wording(prompt)[0] for prompt in prompts}
    # A context that changes from trial to trial cannot be said once, so it joins each question.
    context = contexts.pop() if len(contexts) == 1 else ""

    def screen(prompt: str, options: Sequence[str], picture: bytes) -> dict[str, Any]:
        name = f"pictures/{fingerprint(picture)}.{'png' if picture[1:4] == b'PNG' else 'jpg'}"
        files[name] = picture
        keys = None if people.regions else _keys(options)
        question = " ".join(people.wording(prompt)).removeprefix(context).lstrip()
        return {"question": question, "keys": keys, "picture": name}

    scored = {name: screen(t.prompt, t.options, pictures[name]) for name, t in trials.items()}
    return {
        "context": context,
        "practice": [
            screen(trial.prompt, trial.options, trial.picture) | {"answer": trial.answer}
            for trial in practised
        ],
        "rounds": [
            [{"name": name, **scored[name]} for name in sorted(names[start : start + ROUND])]
            for start in range(0, len(names), ROUND)
        ],
    }


def _keys(options: Sequence[str]) -> dict[str, str]:
    """Maps keys to answers. Symbols are sorted, so that a pair keeps its keys from trial to trial.

    FRONT and BEHIND are not up and down: those would agree with the picture at 0 degrees and clash at 180,
    which would look like a cost of turning.
    """
    if set(options) <= set(_ARROWS):
        return {key: option for option, key in _ARROWS.items() if option in options}
    if len(options) > len(_HOME_ROW):
        raise VptError(f"{len(options)} options are too many for keys. Give People(regions=...) to click on.")
    keys: Sequence[str] = _HOME_ROW[(10 - len(options)) // 2 :]
    if len(options) == 2:
        keys = ("ArrowLeft", "ArrowRight")
    # A key would be another's answer.
    elif {option.lower() for option in options} & set(keys[: len(options)]):
        keys = "123456789"
    return dict(zip(keys, sorted(options) if len(options[0]) == 1 else options, strict=False))


def _size(picture: bytes) -> tuple[int, int]:
    return Image.open(io.BytesIO(picture)).size


def _shares(box: Sequence[int], size: tuple[int, int]) -> list[float]:
    """Gives a box's left, top, right and bottom as shares of the picture."""
    return [round(edge / whole, 4) for edge, whole in zip(box, size * 2, strict=True)]


def _paragraphs(file: str | Path | None) -> list[str]:
    if file is None:
        return []
    text = read_text(Path(file)).strip()
    if not text:
        raise VptError(f"{file} is empty. Write the text for participants in it, as plain text.")
    return re.split(r"\n\s*\n", text)
