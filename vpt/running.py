"""`vpt.run`. The adaptive preset needs both collecting and analysis, which know nothing of each other."""

from functools import wraps
from typing import Any

from vpt.collect import running
from vpt.collect.rounds import Rounds
from vpt.collect.summary import Summary


@wraps(running.run)
def run(model: Any, **arguments: Any) -> Summary:
    if arguments.get("preset") == "adaptive":
        arguments["preset"] = _adaptive()
    return running.run(model, **arguments)


def _adaptive() -> Rounds:
    # These bring in pandas, which other runs do without.
    from vpt.analysis.diagnosis.adaptive import at_most, follow
    from vpt.analysis.diagnosis.verdicts import diagnose
    from vpt.results.table import results_table

    return Rounds(at_most, follow, lambda results: str(diagnose(results_table(results))))
