"""The check of fit: does any group of trials depart from the fitted mixture, and by how much?"""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from vpt.analysis.diagnosis.design import Design

ALPHA = 0.05
TOLERANCE = 0.05  # a smaller misfit is reported, but does not reject the mixture


class Misfit(NamedTuple):
    p: float  # that a true mixture would misfit this much in some comparison
    size: float  # root mean square gap between observed and fitted rates, less sampling noise
    where: str  # the rest describe the comparison's worst group of trials
    event: str
    observed: float
    fitted: float
    trials: int

    @property
    def unexplained(self) -> bool:
        return self.p < ALPHA and self.size >= TOLERANCE


def check_fit(design: Design, trials: np.ndarray, answers: np.ndarray, expected: np.ndarray) -> Misfit:
    """Compares each event's count with its fitted count, in each split. Returns the most telling misfit."""
    comparisons = len(design.events) * len(design.splits)
    found = []
    for event, marks in design.events.items():
        happened = marks[trials, answers]
        chance = np.clip((expected * marks[trials]).sum(axis=1), 0, 1)
        for codes, labels in design.splits:
            groups = codes[trials]
            count = np.maximum(np.bincount(groups), 1)
            seen, due, variance = (np.bincount(groups, x) for x in (happened, chance, chance * (1 - chance)))
            # The 1 stops a single slip from counting as proof where the mixture expects almost none.
            terms = (seen - due) ** 2 / (variance + 1)
            freedom = max(1.0, (variance / (variance + 1)).sum())
            p = min(1.0, comparisons * float(chdtrc(freedom, terms.sum())))
            size = float(np.sqrt(max(0, (((seen - due) ** 2 - variance) / count).sum() / len(trials))))
            worst = terms.argmax()
            rates = float(seen[worst] / count[worst]), float(due[worst] / count[worst])
            found.append(Misfit(p, size, labels[worst], event, *rates, int(count[worst])))
    significant = [misfit for misfit in found if misfit.p < ALPHA] or found
    largest = max(misfit.size for misfit in significant)
    # Of those that say much the same, the first is the easiest to read.
    enough = max(0.85 * largest, TOLERANCE) if largest >= TOLERANCE else largest
    return next(misfit for misfit in significant if misfit.size >= enough)
