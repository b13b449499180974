"""The Director Task's conditions, as the explorer and the diagnosis divide them."""

from typing import TYPE_CHECKING

from vpt.tasks.director.scene import ADJECTIVES
from vpt.tasks.task import Breakdown

if TYPE_CHECKING:
    import pandas as pd

DEMANDS = ("Neither", "Occlusion", "Reversal", "Both")


def steps(table: "pd.DataFrame") -> "pd.DataFrame":
    """A hidden rival is a demand even with no director: shunning closed cells is not poor sight."""
    reversal = (table["adjective"] == "horizontal") & (table["view"] == "director")
    return table[[]].assign(Occlusion=table["visual"] == "different", Reversal=reversal)


def demands(table: "pd.DataFrame") -> "pd.Series":
    import pandas as pd  # slow, and making trials does without it

    codes = (steps(table) @ [1, 2]).where(table["visual"].notna(), -1)
    return pd.Series(
        pd.Categorical.from_codes(codes.astype(int), pd.Index(DEMANDS), ordered=True), table.index
    )


BREAKDOWN = Breakdown(
    conditions={
        "adjective": ADJECTIVES,
        "visual": ("shared", "different"),
        "view": ("participant", "director"),
    },
    axis=("adjective", "visual"),
    demands=demands,
    steps=steps,
    kinds={
        "when a better match is hidden": {"visual": "different"},
        "when no better match is hidden": {"visual": "shared"},
        "when asked for the director's left or right": {"adjective": "horizontal", "view": "director"},
        "when asked for its own left or right": {"adjective": "horizontal", "view": "participant"},
        "when asked for the leftmost or rightmost item": {"adjective": "horizontal"},
        "when asked for the topmost or bottommost item": {"adjective": "vertical"},
        "when asked for the smallest or largest item": {"adjective": "size"},
        "when the request has no superlative": {"adjective": "none"},
        "when asked from the director's point of view": {"view": "director"},
        "when asked from its own point of view": {"view": "participant"},
        "when it must both heed occlusion and reverse": {
            "visual": "different",
            "adjective": "horizontal",
            "view": "director",
        },
    },
)
