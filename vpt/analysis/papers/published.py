"""The papers' own numbers, from data/published. Its README says what each file holds."""

import pandas as pd

from vpt.analysis.display import PAPER_MODELS
from vpt.errors import require_choice
from vpt.paths import DATA

FOLDER = DATA / "published"


def read(name: str) -> pd.DataFrame:
    """Reads a file, such as `prunty_director_cells`. `p` stays text, and `model` is in the paper's order.

    The angles of `leonard_*` run anticlockwise, unlike ours.
    """
    require_choice("published file", name, sorted(file.stem for file in FOLDER.glob("*.csv")))
    # Only an empty field is missing: Table 16 has a level called None.
    frame = pd.read_csv(FOLDER / f"{name}.csv", keep_default_na=False, na_values=[""], dtype={"p": str})
    if "model" in frame:
        frame["model"] = pd.Categorical(frame["model"], PAPER_MODELS)
    return frame
