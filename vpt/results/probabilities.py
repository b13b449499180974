"""A reply that is the likeliest option, and the probabilities that are kept with it."""

import json
import zlib
from collections.abc import Mapping
from typing import Any

from vpt.errors import VptError
from vpt.results.reply import Reply
from vpt.tasks.trial import Trial

COLUMNS = ["probabilities", "p_target", "option_mass"]
_START = '{"probabilities": '  # of a transcript that holds them


def likeliest(given: Mapping[Any, Any], trial: Trial) -> Reply:
    """Gives the reply for these probabilities of options, which are kept unscaled. One left out has none."""
    if unknown := [option for option in given if option not in trial.options]:
        raise VptError(f"{unknown[0]!r:.80} is not one of the options, which are {', '.join(trial.options)}.")
    try:
        found = {option: float(given.get(option, 0)) for option in trial.options}
    except (TypeError, ValueError):
        found = {}
    if not (found and all(0 <= p <= 1 for p in found.values()) and 0 < sum(found.values()) < 1.02):
        raise VptError(
            f"{dict(given)!r:.200} are not probabilities. Give numbers from 0 to 1, not all 0, whose sum "
            "is at most 1, and not logits or their logarithms."
        )
    tied = [option for option, p in found.items() if p == max(found.values())]
    chosen = tied[zlib.adler32(trial.digest().encode()) % len(tied)]  # not always the first
    return Reply(chosen, transcript=json.dumps({"probabilities": found}))


def columns(reply: Reply, target: str) -> tuple[str | None, float | None, float | None]:
    """Gives a reply's values in `COLUMNS`."""
    if reply.text is None or not reply.transcript.startswith(_START):
        return None, None, None
    found = json.loads(reply.transcript)["probabilities"]
    mass = sum(found.values())
    return json.dumps({option: p / mass for option, p in found.items()}), found[target] / mass, mass
