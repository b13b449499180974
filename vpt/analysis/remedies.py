"""One model on the same scenes, shown in several ways."""

import json

import pandas as pd

from vpt.analysis.differences import Difference
from vpt.analysis.gathering import RECORDED, gather
from vpt.errors import VptError, require_choice
from vpt.paths import DATA
from vpt.tasks.rotating.scene import FOUR_WAYS
from vpt.tasks.trial import variant_name
from vpt.tasks.variants import read


def recorded_variants(scoring: str = "careful") -> pd.DataFrame:
    """The shipped replies under variants and to the further sets, and the same model's plain ones."""
    varied, plain = (
        gather(results=DATA / "recorded" / name, scoring=scoring)
        for name in ("variants.csv.gz", "rotating.csv.gz")
    )
    table = pd.concat([plain[plain["model_name"].isin(varied["model_name"])], varied], ignore_index=True)
    return table.assign(model=table["model_name"].map(RECORDED), recorded=True)


def one_model(trials: pd.DataFrame, model: str | None = None, baseline: str = "plain") -> pd.DataFrame:
    """One model's replies to our own stimuli, plain and under every variant, all under one name.

    Runs that differ in another setting are other models. By default it is the one with the most variants.
    With a `baseline` such as "layout=authors", only its runs are kept, and `variant` says what they add.
    """
    rows = trials[(trials["stimuli"] == "vpt") & (trials["source"] != "human")]
    rows = rows.sort_values("variant", key=lambda variant: variant != "plain", kind="stable")
    shared = rows["settings"].map({text: _without_variant(text) for text in rows["settings"].unique()})
    rows["model"] = rows["model"].astype(str).groupby([rows["model_name"], shared]).transform("first")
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
    """What a variant adds to the baseline, or None if it lacks part of it."""
    own, shared = (set(read(None if name == "plain" else name)) for name in (variant, baseline))
    return (variant_name(tuple(sorted(own - shared))) or "plain") if shared <= own else None


def _without_variant(settings: str) -> str:
    shared = json.loads(settings)
    shared.pop("variant", None)
    # Only a run with steps=on has these.
    prompts = {
        name: text for name, text in shared.pop("prompts", {}).items() if not name.startswith("steps.")
    }
    return json.dumps([shared, prompts], sort_keys=True)


def with_twins(varied: pd.DataFrame, plain: pd.DataFrame) -> pd.DataFrame:
    """The rows of `varied` whose `twin` is in `plain`, with its `plain_correct` and `plain_answer`.

    `picture`, `angle` and `disparity` become the twin's, since a variant may turn the scene.
    """
    if plain["twin"].duplicated().any():
        raise VptError("Some plain trials have several replies. Choose one model's, with one_model().")
    twins = plain.set_index("twin")
    of_scene = twins.filter(["picture", "angle", "disparity"])
    replies = twins[["correct", "answer"]].add_prefix("plain_")
    pairs = varied.drop(columns=of_scene.columns).join(of_scene.join(replies), on="twin", how="inner")
    return pairs.reset_index(drop=True)


def paired_gains(pairs: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """For each group of `with_twins`' rows: pairs, the accuracies plain and varied, gain, lower and upper.

    The 95% interval is that of `vpt.compare`: Bonett and Price's (2012), allowing for repeated pictures.
    """
    groups = pairs.groupby(by, observed=True)
    rows = [(*key, *_gain(group)) for key, group in groups]
    table = pd.DataFrame(rows, columns=[*by, "pairs", "plain", "varied", "gain", "lower", "upper"])
    return table.astype(pairs.dtypes[by].to_dict())


def _gain(pairs: pd.DataFrame) -> tuple[float, ...]:
    plain, varied = pairs["plain_correct"], pairs["correct"]
    difference = Difference.of(plain, varied, pairs["picture"])
    return len(pairs), plain.mean(), varied.mean(), difference.estimate, *difference.interval()


def applied_rotation(trials: pd.DataFrame) -> pd.Series:
    """For a glyph that reads E, M, 3 or W: the heading from which it reads as the answer says, to the
    nearest quarter turn clockwise. 0 is the viewer's own, and an invalid reply has none."""
    turns = {reading: 90.0 * quarters for quarters, reading in enumerate(FOUR_WAYS)}
    # Whoever turns clockwise sees the glyph turn the other way.
    heading = trials["angle"] + trials["target"].map(turns) - trials["answer"].map(turns)
    return (heading.astype(float) + 45) % 360 // 90 * 90
