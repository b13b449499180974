"""A reward for reinforcement learning."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from vpt.answers import parse_answer

Text = str | Sequence[Mapping[str, Any]]  # or messages
# A score may give a hedged answer the benefit of the doubt. A reward that did would teach hedging.
_HEDGE = re.compile(r"(?i)\b(maybe|perhaps|possibly|probably|might|could|may|guess|either|unsure|not sure)\b")


def reward(
    completions: Sequence[Text], target: Sequence[str], options: Sequence[Any], **ignored: Any
) -> list[float]:
    """Gives 1 for each completion that names its `target` without hedging, and otherwise 0.

    TRL's `GRPOTrainer` calls it, with the columns that `vpt stimuli --format trl` writes.
    """
    prompts = ignored.get("prompts") or [""] * len(completions)
    rewards = []
    for completion, right, offered, prompt in zip(completions, target, options, prompts, strict=True):
        reply = _last_text(completion).strip()
        is_right = parse_answer(reply, offered, _last_text(prompt)) == right
        rewards.append(float(is_right and not _HEDGE.search(reply.rpartition("\n")[2])))
    return rewards


def _last_text(given: Text) -> str:
    content = given if isinstance(given, str) else (given[-1].get("content") if given else None) or ""
    return content if isinstance(content, str) else " ".join(part.get("text") or "" for part in content)
