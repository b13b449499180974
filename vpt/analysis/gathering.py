"""The trials that a notebook shows: the user's own and the shipped recordings, with their variants."""

import json
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from vpt import tasks
from vpt.analysis.accuracy import pictures
from vpt.analysis.display import ordered, pooled_names
from vpt.analysis.selection import matching, select_models, table_of
from vpt.errors import VptError, require_choice
from vpt.paths import DATA
from vpt.results.loading import load_results
from vpt.results.run import Run
from vpt.results.table import results_table
from vpt.tasks.rotating.scene import FOUR_WAYS
from vpt.tasks.trial import variant_name
from vpt.tasks.variants import read

RECORDED = {f"local:HuggingFaceTB/SmolVLM-{n}-Instruct": f"SmolVLM-{n} (recorded)" for n in ("256M", "500M")}


def gather(
    task: str | None = None,
    results: str | Path | None = None,
    scoring: str = "careful",
    only: str | Sequence[str] | None = None,
    *,
    recorded: bool = False,
    screen: bool = False,
    failed: bool = False,
) -> pd.DataFrame:
    """Gives the results table of one task, or of all, made ready to draw. `results` is a folder or an export.

    All people are one model, "People", but a variant or another version is a model of its own. `only` keeps
    the models that match one of its globs. `recorded` adds the shipped recordings. Failed calls are left out
    unless `failed` is set. So are the trials that only the `screen` preset asked, unless `screen` is: they
    were chosen for being hard. Adds the columns `recorded` and `picture`.
    """
    table = _load(results, scoring, recorded, task)
    # Curves on different stimuli share axes, so a name has to tell them apart.
    unmarked = (table["source"] == "human") | (table["model"] == table["model_name"])
    table["model"] = pooled_names(table)
    table["model"] = table["model"].mask(unmarked, _with_stimuli(table))
    kept = table["recorded"] | matching(table, only)
    kept &= ((table["status"] != "failed") | failed) & (~table["screen"] | screen)
    return _ready_to_draw(table[kept]).astype({"correct": "boolean" if failed else bool})


def own_trials(
    results: str | Path | None,
    scoring: str = "careful",
    only: str | Sequence[str] | None = None,
    *,
    recorded: bool = False,
) -> pd.DataFrame:
    """Gives the user's results table, with models named as `vpt.score` names them, and the column `picture`.

    Failed calls and `screen` trials stay in. Simulated strategies do only if a glob in `only` names them.
    `recorded` adds the shipped recordings.
    """
    loaded = table_of(_load(results, scoring, recorded))
    table = select_models(loaded, only)
    if results and recorded:  # the globs choose among the user's own
        table = pd.concat([loaded[loaded["recorded"]], table[~table["recorded"]]])
    if not set(tasks.as_list(only)) - {"*"}:
        table = table[table["source"] != "simulated"]
    if table.empty:
        raise VptError("The results hold only simulated strategies. To show those, add --model 'strategy:*'.")
    if (table["status"] == "failed").all():
        raise VptError("Every call failed, so there is no reply to report. Run the models again.")
    return _ready_to_draw(table)


def _load(results: str | Path | None, scoring: str, recorded: bool, task: str | None = None) -> pd.DataFrame:
    """Loads the recordings, if they are wanted, and then the user's results, if there are any."""
    tables = [
        _recording(f"{name}.csv.gz", scoring) for name in tasks.TASKS if recorded and task in (None, name)
    ]
    own = load_results(results, scoring, task=task) if results else results_table([], scoring)
    if len(own) or not tables:  # an empty table would spoil the types of the others' columns
        tables.append(own.assign(recorded=False))
    return pd.concat(tables, ignore_index=True)


def _recording(file: str, scoring: str) -> pd.DataFrame:
    """Loads a file of data/recorded, named so that a user's run of the same model stays apart."""
    table = load_results(DATA / "recorded" / file, scoring)
    table["model"] = table["model_name"] = table["model_name"].map(RECORDED)
    plain, varied = _with_stimuli(table), table["variant"] != "plain"
    names = plain.mask(varied, plain + " (" + table["variant"] + ")")
    return table.assign(model=names, plain_model=plain.where(varied), recorded=True)


def recorded_replies(name: str) -> pd.DataFrame:
    """Loads one of the shipped files of replies, such as "networks", with its runs named as they were."""
    return load_results(_recorded_file("recording", name, ".csv.gz"))


def recorded_table(name: str) -> pd.DataFrame:
    """Loads one of the shipped tables of measurements, such as "inside_swaps"."""
    return pd.read_csv(_recorded_file("table", name, ".csv"))


def _recorded_file(kind: str, name: str, suffix: str) -> Path:
    files = {file.name.removesuffix(suffix): file for file in DATA.glob(f"recorded/*{suffix}")}
    require_choice(kind, name, sorted(files))
    return files[name]


def recorded_model(name: str) -> str:
    """Gives the model to ask again, for a name in the results table."""
    return {label: model for model, label in RECORDED.items()}.get(name, name)


def _with_stimuli(table: pd.DataFrame) -> pd.Series:
    names, stimuli = table["model"].astype(str), table["stimuli"].astype(str)
    return names.where(stimuli == "vpt", names + " (stimuli=" + stimuli + ")")


def _ready_to_draw(table: pd.DataFrame) -> pd.DataFrame:
    """Puts the models in their order, and adds the column `picture`."""
    table = table.reset_index(drop=True)
    models = pd.Categorical(table["model"], ordered(table["model"].unique()))
    return table.assign(model=models, picture=pictures(table))


def recorded_variants(scoring: str = "careful") -> pd.DataFrame:
    """Gives the shipped replies under variants and to the further sets, and the same model's plain ones."""
    varied, plain = _recording("variants.csv.gz", scoring), _recording("rotating.csv.gz", scoring)
    table = pd.concat([plain[plain["model_name"].isin(varied["model_name"])], varied])
    return _ready_to_draw(table).astype({"correct": bool})


def one_model(trials: pd.DataFrame, model: str | None = None, baseline: str = "plain") -> pd.DataFrame:
    """Gives one model's replies to our own stimuli, plain and under every variant, all under one name.

    Runs that differ in another setting are other models. By default it is the one with the most variants.
    With a `baseline` such as "layout=authors", only its runs are kept, and `variant` says what they add.
    Of two runs of one variant, the first is kept.
    """
    rows = trials[(trials["stimuli"] == "vpt") & (trials["source"] != "human")]
    rows = rows.sort_values("variant", key=lambda variant: variant != "plain", kind="stable")
    shared = rows["settings"].map({text: _without_variant(text) for text in rows["settings"].unique()})
    runs = rows["model"].astype(str)
    # Variants whose plain run was never asked go by the first one's name.
    first = runs.groupby([rows["model_name"], rows["model_version"], shared]).transform("first")
    rows["model"] = rows["plain_model"].fillna(first)
    rows = rows[runs == runs.groupby([rows["model"], rows["variant"]]).transform("first")]
    rows["variant"] = rows["variant"].map(lambda variant: _beyond(variant, baseline))
    rows = rows.dropna(subset="variant")
    if rows.empty:
        raise VptError(
            f"No model here has Rotating Figure replies with the baseline {baseline!r}. Check `results`, "
            "`only` and `baseline`, or collect some with `vpt run --set test_2`."
        )
    variants = rows.groupby("model")["variant"].nunique()
    if model is not None:
        require_choice("model", model, list(variants.index))
    return rows[rows["model"] == (model or variants.idxmax())]


def _beyond(variant: str, baseline: str) -> str | None:
    """Gives what a variant adds to the baseline, or None if it lacks part of it."""
    own, shared = (set(read(None if name == "plain" else name)) for name in (variant, baseline))
    return (variant_name(tuple(sorted(own - shared))) or "plain") if shared <= own else None


def _without_variant(settings: str) -> str:
    return Run.from_settings("", "", json.loads(settings)).plain().settings_json


def applied_rotation(trials: pd.DataFrame) -> pd.Series:
    """Gives the heading from which a glyph that reads E, M, 3 or W reads as the answer says, to the
    nearest quarter turn clockwise. 0 is the viewer's own, and an invalid reply has none."""
    turns = {reading: 90.0 * quarters for quarters, reading in enumerate(FOUR_WAYS)}
    # Whoever turns clockwise sees the glyph turn the other way.
    right, given = (trials[name].map(turns).astype(float) for name in ("target", "answer"))
    heading = trials["angle"] + right - given
    return (heading.astype(float) + 45) % 360 // 90 * 90
