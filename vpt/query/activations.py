"""Looks inside a local model: its activations on some trials, and what swapping them does to its answer."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd
from joblib import Memory
from tqdm.auto import tqdm

from vpt import tasks
from vpt.errors import VptError
from vpt.query.models import DEFAULT_LOCAL
from vpt.tasks.trial import Trial, TrialId

if TYPE_CHECKING:  # it needs torch, and `from vpt import *` must work without
    from vpt.query.checkpoint import Checkpoint

Trials: TypeAlias = Iterable[Trial | TrialId | str] | pd.DataFrame
IMAGE_TOKENS, IMAGE, LAST, BEFORE = "image tokens", "image", "last token", "before the image"


def activations(model: str, trials: Trials, *, cache: str | Path | None = None) -> dict[str, np.ndarray]:
    """Gives each layer's activations, with a row for each trial, as the model is about to answer.

    `model` is `local:NAME`. `trials` are trials, their ids or a table of them, and each needs a picture.
    The layers are "image tokens", all side by side as the language model gets them; then "image 0",
    "image 1" and so on, their mean after so many of its layers; and likewise "last token 0" and on, at the
    place where the reply begins. With a `cache` folder, a call that is repeated goes on where it stopped.
    """
    checkpoint, chosen = _checkpoint(model), _with_pictures(trials)
    rows = _each(
        checkpoint, partial(_activations, checkpoint), [(trial,) for trial in chosen], "states", cache
    )
    if len({len(row[IMAGE_TOKENS]) for row in rows}) > 1:
        raise VptError("The pictures differ in their number of tokens. Give pictures of one size.")
    return {layer: np.stack([row[layer] for row in rows]) for layer in rows[0]}


def activation_swaps(
    model: str, trials: Trials, donors: Trials, *, every: int = 4, cache: str | Path | None = None
) -> pd.DataFrame:
    """Gives each trial the activations of its donor, such as its mirror image, at one `layer` at a time.

    The `tokens` that are swapped are the "image", the "last token", or those "before the image", which should
    change nothing. `change` is what that adds to the log odds of the donor's answer against the trial's own,
    and `whole` is what being shown the donor itself adds. The other arguments are those of `activations`.
    """
    checkpoint, own, others = _checkpoint(model), _with_pictures(trials), _with_pictures(donors)
    if len(own) != len(others) or every < 1:
        raise VptError("Give one donor for each trial, and an `every` of 1 or more.")
    pairs = list(zip(own, others, strict=True))
    for trial, donor in pairs:
        if donor.target == trial.target or donor.target not in trial.options:
            raise VptError(f"The answer to {donor.trial_id} must be another option of {trial.trial_id}.")
    rows = _each(checkpoint, partial(_swaps, checkpoint, every), pairs, f"swaps every {every}", cache)
    return pd.DataFrame([row for of_pair in rows for row in of_pair])


def _activations(checkpoint: Checkpoint, trial: Trial) -> dict[str, np.ndarray]:
    inputs = checkpoint.inputs([trial])
    places, states = _places(checkpoint, inputs), _states(checkpoint, inputs)
    found = {IMAGE_TOKENS: states[0][places[IMAGE]].flatten()}
    for name in (IMAGE, LAST):
        found |= {
            f"{name} {depth}": state[places[name]].float().mean(0) for depth, state in enumerate(states)
        }
    return {layer: values.float().cpu().numpy() for layer, values in found.items()}


def _swaps(checkpoint: Checkpoint, every: int, trial: Trial, donor: Trial) -> list[dict[str, Any]]:
    from vpt.query.likelihood import option_probabilities

    inputs, theirs = checkpoint.inputs([trial]), checkpoint.inputs([donor])
    places, states = _places(checkpoint, inputs), _states(checkpoint, theirs)
    if places != _places(checkpoint, theirs):
        raise VptError(
            f"{trial.trial_id} and {donor.trial_id} differ in length, so their tokens do not pair."
        )

    def log_odds(shown: dict[str, Any]) -> float:
        found = option_probabilities(checkpoint, shown, [donor.target, trial.target])
        return math.log(found[donor.target] / found[trial.target])

    def swap(state: Any, place: list[int], hidden: Any) -> None:
        if hidden.shape[1] == len(state):  # the prompt, and not an option's further tokens
            hidden[0, place] = state[place].to(hidden.device)

    before, rows = log_odds(inputs), []
    whole = log_odds(theirs) - before
    for depth in sorted({*range(0, len(states), every), len(states) - 1}):
        for name, place in places.items():
            with _on_state(checkpoint, depth, partial(swap, states[depth], place)):
                change = log_odds(inputs) - before
            rows.append(
                {"trial_id": trial.trial_id, "layer": depth, "tokens": name, "change": change, "whole": whole}
            )
    return rows


def _places(checkpoint: Checkpoint, inputs: dict[str, Any]) -> dict[str, list[int]]:
    tokens = inputs["input_ids"][0].tolist()
    image_token = getattr(checkpoint.model.config, "image_token_id", None)
    if not (image := [place for place, token in enumerate(tokens) if token == image_token]):
        raise _unsupported(checkpoint)
    return {IMAGE: image, LAST: [len(tokens) - 1], BEFORE: list(range(image[0]))}


def _states(checkpoint: Checkpoint, inputs: dict[str, Any]) -> list[Any]:
    """Gives every token's state before the language model's first layer, and after each."""
    states: list[Any] = []
    hooks = [
        _on_state(checkpoint, depth, lambda hidden: states.append(hidden[0].clone()))
        for depth in range(len(_layers(checkpoint)) + 1)
    ]
    checkpoint.model(**inputs, use_cache=False, logits_to_keep=1)
    for hook in hooks:
        hook.remove()
    return states


def _on_state(checkpoint: Checkpoint, depth: int, use: Callable[[Any], None]) -> Any:
    """Calls `use` with the state after `depth` layers, which it may change, until the hook is removed."""
    layers = _layers(checkpoint)
    if depth == 0:
        return layers[0].register_forward_pre_hook(lambda _, given: use(given[0]))
    return layers[depth - 1].register_forward_hook(
        lambda _, __, output: use(output[0] if isinstance(output, tuple) else output)
    )


def _layers(checkpoint: Checkpoint) -> Any:
    layers = getattr(checkpoint.model.get_decoder(), "layers", None)
    if layers is None or checkpoint.model.config.is_encoder_decoder:
        raise _unsupported(checkpoint)
    return layers


def _unsupported(checkpoint: Checkpoint) -> VptError:
    return VptError(
        f"Cannot look inside {checkpoint.location} ({checkpoint.model.config.model_type}). Choose a model "
        "whose image tokens pass through a decoder's layers with the text, such as SmolVLM or LLaVA."
    )


def _each(
    checkpoint: Checkpoint,
    measure: Callable[..., Any],
    items: Sequence[tuple[Trial, ...]],
    what: str,
    cache: str | Path | None,
) -> list[Any]:
    """Measures each item, with a progress bar, unless the cache has it from the same weights and trials."""
    remembered = Memory(cache, verbose=0).cache(_measured, ignore=["checkpoint", "measure", "trials"])
    model = what, checkpoint.revision, str(checkpoint.dtype)
    return [
        remembered((*model, *(trial.digest() for trial in trials)), checkpoint, measure, trials)
        for trials in tqdm(items, desc=what, unit="trial", leave=False, disable=None)
    ]


def _measured(
    key: object, checkpoint: Checkpoint, measure: Callable[..., Any], trials: Sequence[Trial]
) -> Any:
    with checkpoint.answering(trials[0]):
        return measure(*trials)


def _checkpoint(model: str) -> Checkpoint:
    if not isinstance(model, str) or model.partition(":")[0] != "local":
        raise VptError(
            f"Only a model that runs in this process has activations. Give local:NAME, not {model!r:.80}."
        )
    from vpt.query.checkpoint import Checkpoint

    return Checkpoint(model.partition(":")[2] or DEFAULT_LOCAL)


def _with_pictures(trials: Trials) -> list[Trial]:
    given = map(Trial.from_row, trials.to_dict("records")) if isinstance(trials, pd.DataFrame) else trials
    chosen = [trial if isinstance(trial, Trial) else tasks.make_trial(trial) for trial in given]
    if not chosen or not all(trial.file_name for trial in chosen):
        raise VptError("Give one or more trials, each with a picture. Leave out any that are text alone.")
    return chosen
