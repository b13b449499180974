"""The papers' own numbers, from data/published. Its README says what each file holds."""

import pandas as pd

from vpt.analysis.display import PAPER_MODELS
from vpt.analysis.regression_tables import COEFFICIENT, RANDOM, WALD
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


def prunty_table(number: int) -> pd.DataFrame:
    return read(f"prunty_table_{number:02d}")


def printed_regression(number: int) -> pd.DataFrame:
    """One of Prunty et al.'s regressions as printed, in the form of `regression_table`."""
    table = prunty_table(number)
    return table.assign(
        panel=table["panel"].map({"coefficient": COEFFICIENT, "wald": WALD, "random": RANDOM}),
        value=table["estimate"].fillna(table["chisq"]).fillna(table["variance"]),
        df=table["df"].astype("Int64"),
    )[["panel", "term", "value", "se", "z", "df", "p"]]
