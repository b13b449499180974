"""One model's trials of Prunty et al.'s Test 2 under each way of asking, paired with the plain ones."""

import pandas as pd

from vpt.analysis.compare import compare

_PLAIN = "set == 'test_2' and variant == 'plain'"
_NAMES = {"accuracy_a": "plain", "accuracy_b": "varied", "difference": "gain"}


def arm_pairs(trials: pd.DataFrame, names: dict[str, str]) -> pd.DataFrame:
    """Gives the rows of `one_model` that have a plain Test 2 twin, with that twin's `angle`, `disparity`,
    `plain_correct`, `plain_answer` and `plain_screen`.

    `arm` is the variant, or "mental_rotation", under its name in `names` if it has one, and in that order.
    """
    varied = trials.query("set == 'test_2' and variant != 'plain'")
    no_person = trials.query("set == 'mental_rotation' and variant == 'plain'")
    twin = no_person["twin"].str.replace("mental_rotation", "test_2")
    no_person = no_person.assign(arm="mental_rotation", twin=twin, is_control=False)
    arms = pd.concat([varied.assign(arm=varied["variant"]), no_person]).drop(columns=["angle", "disparity"])
    plain = trials.query(_PLAIN).set_index("twin")
    twins = plain[["correct", "answer", "screen"]].add_prefix("plain_").join(plain[["angle", "disparity"]])
    pairs = arms.join(twins, on="twin", how="inner").reset_index(drop=True)
    arm = pairs["arm"].replace(names)
    return pairs.assign(arm=pd.Categorical(arm, list(dict.fromkeys([*names.values(), *sorted(arm)]))))


def arm_gains(pairs: pd.DataFrame, trials: pd.DataFrame) -> pd.DataFrame:
    """Gives each arm's `gain` on each question over the plain rows of `trials`, by `vpt.compare`."""
    both = pd.concat([trials.query(_PLAIN).assign(model="Plain"), pairs.assign(model=pairs["arm"])])
    found = [compare("Plain", arm, both, by="question").assign(arm=arm) for arm in pairs["arm"].unique()]
    table = (pd.concat(found) if found else pd.DataFrame()).rename(columns=_NAMES)
    table = table.reindex(columns=["question", "arm", "pairs", *_NAMES.values(), "lower", "upper"])
    table = table.astype({"question": pairs["question"].dtype, "arm": pairs["arm"].dtype})
    return table.sort_values(["question", "arm"], ignore_index=True)
