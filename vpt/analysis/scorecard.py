"""`score`: each model's accuracy on each task's test trials.

Loading pandas would be a sixth of the command's time, so only the steps that need it do.
"""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from vpt.analysis.names import ordered
from vpt.errors import require_choice
from vpt.results.card import Score, Tally, cautions, task_order
from vpt.results.marking import Marked, MarkingStore
from vpt.results.scoring import SCORINGS

if TYPE_CHECKING:
    import pandas as pd


def score(
    results: "str | Path | pd.DataFrame" = "results",
    *,
    model: str | Sequence[str] | None = None,
    scoring: str = "careful",
) -> "pd.DataFrame":
    """A row for each model and task: `accuracy` on its `n` test trials, with a 95% interval that allows for
    repeated pictures, beside `chance`, the egocentric baseline, the `controls` and the share `invalid`.

    `results` is a folder, an export or a results table, which is taken as it was scored. `model` is one glob
    or several. Trials that were chosen to diagnose count only if there are no others, and `screen` is then
    true. `attrs["notes"]` has any cautions. docs/study.md lists the columns.
    """
    import pandas as pd

    rows = scores(results, model, scoring)
    table = pd.DataFrame(rows, columns=list(Score._fields))
    all_missing = [name for name in table if table[name].isna().all()]
    table = table.astype(dict.fromkeys(all_missing, float))
    table.attrs["notes"] = list(cautions(rows))
    return table


def scores(
    results: "str | Path | pd.DataFrame", model: str | Sequence[str] | None, scoring: str
) -> list[Score]:
    require_choice("scoring", scoring, SCORINGS)
    groups = defaultdict(list)
    for arm in _arms(results, model, scoring):
        groups[arm.model, arm.task, arm.source].append(arm)
    found = []
    for (name, task, source), arms in groups.items():
        tally, several_people = Tally(), source == "human" and len({arm.model_name for arm in arms}) > 1
        for arm in arms:
            for mark in arm.marks:
                tally.add(*mark, arm.model_name if several_people else "")
        found.append(tally.score(name, task, source))
    models = ordered(row.model for row in found)
    return sorted(found, key=lambda row: (models.index(row.model), task_order(row.task)))


def _arms(
    results: "str | Path | pd.DataFrame", model: str | Sequence[str] | None, scoring: str
) -> list[Marked]:
    if isinstance(results, str | Path) and Path(results).is_dir():
        with MarkingStore(results) as store:
            arms = store.marked(scoring)
    else:
        from vpt.analysis.marked_tables import marked_in

        arms = marked_in(results, scoring)
    if model or not arms or any(arm.source == "human" for arm in arms):
        from vpt.analysis.marked_tables import pooled_and_chosen

        return pooled_and_chosen(arms, model)
    return arms
