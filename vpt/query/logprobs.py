"""The probability of each option, from the `logprobs` of a server's reply."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

REQUEST = {"logprobs": True, "top_logprobs": 20, "temperature": 0}
MAX_TOKENS = 24
ADVICE = (
    "--protocol likelihood needs a server that gives logprobs, such as vLLM or llama.cpp, and a model that "
    "answers without thinking first. Otherwise use --protocol direct, or local:NAME."
)


def read(choice: dict[str, Any]) -> list[tuple[str, dict[str, float]]]:
    """Lists each token of a chat completion, with the probabilities of the likeliest tokens in its place."""
    steps = []
    for step in (choice.get("logprobs") or {}).get("content") or []:
        rivals: dict[str, float] = defaultdict(float)
        for rival in step.get("top_logprobs") or []:
            rivals[rival["token"]] += math.exp(rival["logprob"])
        if rivals:  # a token's own probability says nothing of the other options
            steps.append((step["token"], {step["token"]: math.exp(step["logprob"])} | rivals))
    return steps


def of_options(steps: Sequence[tuple[str, dict[str, float]]], options: Sequence[str]) -> dict[str, float]:
    """Follows the reply for as long as it spells an option, and credits each rival token to its options.

    A server does not say how a rival would have gone on. So one that begins several options, as "B" begins
    B1 to B4, is shared equally among them.
    """
    found, said, so_far = dict.fromkeys(options, 0.0), "", 1.0
    for number, (token, rivals) in enumerate(steps, 1):
        text = (said + token).lstrip()
        goes_on = number < len(steps) and any(one.startswith(text) and one != text for one in options)
        for rival, probability in rivals.items():
            if rival != token or not goes_on:
                named = _begun((said + rival).lstrip(), options)
                for option in named:
                    found[option] += so_far * probability / len(named)
        if not goes_on:
            break
        said, so_far = said + token, so_far * rivals[token]
    return found


def _begun(text: str, options: Sequence[str]) -> list[str]:
    """The option that this text is, perhaps with a stop after it; or else those that it begins."""
    whole = [one for one in options if text.startswith(one) and not text[len(one) :][:1].isalnum()]
    return [max(whole, key=len)] if whole else [one for one in options if text and one.startswith(text)]
