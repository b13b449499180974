"""The Director Task's conditions, as the explorer and the diagnosis divide them."""

from typing import TYPE_CHECKING

from vpt.tasks.director.scene import ADJECTIVES
from vpt.tasks.task import Breakdown

if TYPE_CHECKING:
    import pandas as pd

DEMANDS = ("Neither", "Occlusion", "Reversal", "Both")


def demands(table: "pd.DataFrame") -> "pd.Series":
    """Each row's demand. A hidden rival is one even with no director: shunning it is not poor sight."""
    import pandas as pd  # slow, and a run does without it

    reversal = (table["adjective"] == "horizontal") & (table["view"] == "director")
    codes = table["visual"].map({"shared": 0, "different": 1}).astype(float) + 2 * reversal
    demanded = pd.Categorical.from_codes(codes.fillna(-1).astype(int), pd.Index(DEMANDS), ordered=True)
    return pd.Series(demanded, index=table.index)


def splits(table: "pd.DataFrame", of_question: "pd.Series") -> "list[pd.Series]":
    kind = table["adjective"].map("with adjective {}".format) + table["view"].map(", {} view".format)
    kind = kind + table["visual"].map(", visual-{}".format)
    return [
        of_question,
        table["view"].map("from the {}'s point of view".format),
        kind,
        of_question + " " + kind,
        "whose answer is in column " + table["target"].str[:1],
        "whose answer is in row " + table["target"].str[1:],
    ]


BREAKDOWN = Breakdown(
    conditions={
        "adjective": ADJECTIVES,
        "visual": ("shared", "different"),
        "view": ("participant", "director"),
    },
    axis=("adjective", "visual"),
    demands=demands,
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
    splits=splits,
)
