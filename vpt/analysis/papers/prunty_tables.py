"""Prunty et al.'s result tables with their captions. Nothing that a user runs or edits enters them."""

from typing import NamedTuple

import pandas as pd

from vpt.analysis.papers import prunty_director as director
from vpt.analysis.papers import prunty_rotating as rotating
from vpt.analysis.papers.published import printed_regression
from vpt.errors import require_choice

NUMBERS = (1, 3, *range(7, 22))
_REFITTED = "published (printed); refitted to counts recovered from the paper's tables."
_MEANS = "Estimated accuracy in each bin of disparity, and the Wald test of disparity within the row."


class PaperTable(NamedTuple):
    """The arguments of `Outputs.table`, in its order."""

    frame: pd.DataFrame
    name: str
    caption: str
    source: str
    digits: int | dict[str, int] = 3


def prunty_table(number: int) -> PaperTable:
    """Table 1, 3, or 7 to 21: what the paper prints, beside what we refit or derive from it."""
    require_choice("result table", str(number), [str(known) for known in NUMBERS])
    name = f"prunty_table{number:02d}"
    if number == 1:
        digits = {**dict.fromkeys(rotating.BINS, 2), "χ²": 1, "χ² printed": 1}
        return PaperTable(rotating.summary_beside_printed(), name, _MEANS, _REFITTED, digits)
    if number == 7:
        caption = (
            "Accuracy in the controls, and the share of invalid replies. Chance is 0.5 in Control 1 and 0.25 "
            "in Control 2. 'No corners' leaves out figures that face within 10° of a corner."
        )
        source = "published, as printed (3,000 trials a rate, before exclusions)."
        return PaperTable(rotating.printed_controls(), name, caption, source)
    if number in (8, 9, 10):
        test = number - 7
        return PaperTable(
            rotating.means_beside_printed(test), name, f"Test {test}. {_MEANS}", _REFITTED, {"χ²": 2}
        )
    if number in (11, 12, 13):
        test = number - 10
        caption = (
            f"Test {test}: {rotating.FORMULAS[test]}. Coefficients are log odds against GPT-4o-mini at "
            "0–45°, on the visual question where there are two. The paper's tests are treatment-coded."
        )
        return PaperTable(rotating.regression_beside_printed(test), name, caption, _REFITTED)
    if number in director.REGRESSIONS:
        caption = (
            f"The regression of {director.REGRESSIONS[number]}. Coefficients are log odds. Its tests hold at "
            "the reference levels only, and its variance is larger than its own standard errors allow."
        )
        return PaperTable(printed_regression(number), name, caption, "published, as printed.")
    regression, _ = director.CONTRASTS[number]
    caption = (
        f"Contrasts of {director.REGRESSIONS[regression]}. First and second are the two levels' marginal "
        "means, and the odds ratio is first over second."
    )
    source = f"derived from the published coefficients of Table {regression}, beside the printed values."
    return PaperTable(director.derived_contrasts(number), name, caption, source)
