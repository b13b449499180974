"""One model on the same scenes, shown in several ways."""

import json

import pandas as pd

from vpt.analysis.gathering import ready_to_draw, recording
from vpt.errors import VptError, require_choice
from vpt.results.run import Run
from vpt.tasks.rotating.scene import FOUR_WAYS
from vpt.tasks.trial import variant_name
from vpt.tasks.variants import read


def recorded_variants(scoring: str = "careful") -> pd.DataFrame:
    """Gives the shipped replies under variants and to the further sets, and the same model's plain ones."""
    varied, plain = recording("variants.csv.gz", scoring), recording("rotating.csv.gz", scoring)
    table = pd.concat([plain[plain["model_name"].isin(varied["model_name"])], varied])
    return ready_to_draw(table).astype({"correct": bool})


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
    heading = trials["angle"] + trials["target"].map(turns) - trials["answer"].map(turns)
    return (heading.astype(float) + 45) % 360 // 90 * 90
