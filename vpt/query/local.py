"""A Hugging Face vision model, asked in this process."""

import time
import zlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from vpt import tasks
from vpt.query.catalogue import FREE, Price
from vpt.query.checkpoint import Checkpoint, torch, transformers
from vpt.query.likelihood import option_probabilities
from vpt.query.tool_loop import AMPLE_TOKENS, needs_room
from vpt.results.probabilities import likeliest
from vpt.results.reply import Reply
from vpt.tasks.trial import Trial

MAX_TOKENS = 256


class LocalModel:
    source, code = "measured", ""
    price: Price | None = FREE

    def __init__(
        self,
        location: str,
        max_tokens: int | None = None,
        temperature: float | None = None,
        protocol: str = "direct",
    ) -> None:
        self.name = f"local:{location if Path(location).is_dir() else location.partition('@')[0]}"
        self.max_tokens = max_tokens or MAX_TOKENS
        self.may_raise_limit = max_tokens is None
        self.checkpoint, self._temperature, self._protocol = Checkpoint(location), temperature, protocol

    def settings(self, task: str) -> dict[str, Any]:
        """Greedy, unless the task's paper samples or the user asks to. A likelihood is not sampled."""
        dtype = str(self.checkpoint.dtype).removeprefix("torch.")
        settings = {"protocol": self._protocol, "revision": self.checkpoint.revision, "dtype": dtype}
        if self._protocol == "likelihood":
            return settings
        sampling = dict(tasks.declared(task).sampling)
        temperature = self._temperature
        if temperature is None:
            temperature = 1.0 if sampling else 0.0
        return {**settings, "temperature": temperature, **(sampling if temperature else {})}

    def ask_together(self, trials: Sequence[Trial]) -> list[Reply]:
        """Asks trials in batches: one for each task's pictures, and one for its texts."""
        batches: dict[tuple[str, bool], list[int]] = defaultdict(list)
        for place, trial in enumerate(trials):
            batches[trial.task, bool(trial.file_name)].append(place)
        ask = self._score if self._protocol == "likelihood" else self._generate
        replies = {}
        for places in batches.values():
            with self.checkpoint.answering(trials[places[0]]):
                started = time.perf_counter()
                answered = ask([trials[place] for place in places])
            seconds = round((time.perf_counter() - started) / len(places), 3)
            for place, reply in zip(places, answered, strict=True):
                replies[place] = replace(reply, model_version=self.checkpoint.revision, seconds=seconds)
        return [replies[place] for place in range(len(trials))]

    def _score(self, trials: Sequence[Trial]) -> list[Reply]:
        replies = []
        for trial in trials:
            inputs = self.checkpoint.inputs([trial])
            reply = likeliest(option_probabilities(self.checkpoint, inputs, trial.options), trial)
            replies.append(replace(reply, input_tokens=inputs["input_ids"].shape[1]))
        return replies

    def _generate(self, trials: Sequence[Trial]) -> list[Reply]:
        processor, model = self.checkpoint.processor, self.checkpoint.model
        inputs, limits = self.checkpoint.inputs(trials), [self.max_tokens] * len(trials)
        start, stops = inputs["input_ids"].shape[1], torch.tensor(model.generation_config.eos_token_id)

        def is_at_limit(tokens: Any, *_: Any, **__: Any) -> Any:
            written = tokens.shape[1] - start
            for row, limit in enumerate(limits):
                if written == limit and self.may_raise_limit:
                    so_far = Reply(
                        processor.decode(tokens[row, start:]), ending="truncated", max_tokens=limit
                    )
                    has_ended = torch.isin(tokens[row, start:].cpu(), stops).any()
                    if not has_ended and needs_room(so_far):
                        limits[row] += MAX_TOKENS
            return torch.tensor([written >= limit for limit in limits], device=tokens.device)

        sequences = model.generate(
            **inputs,
            do_sample=False,
            logits_processor=_sampling(trials, self.settings(trials[0].task)),
            max_new_tokens=max(self.max_tokens, AMPLE_TOKENS),
            stopping_criteria=[is_at_limit],
        )
        replies = []
        for tokens, limit, mask in zip(
            sequences[:, start:].cpu(), limits, inputs["attention_mask"], strict=True
        ):
            ends = torch.isin(tokens[:limit], stops).nonzero()
            new = tokens[: ends[0, 0] + 1 if len(ends) else limit]
            reply = Reply(
                text=processor.decode(new, skip_special_tokens=True),
                ending="" if len(ends) else "truncated",
                input_tokens=int(mask.sum()),
                output_tokens=len(new),
                max_tokens=limit,
            )
            replies.append(reply)
        return replies


def _sampling(trials: Sequence[Trial], settings: dict[str, Any]) -> list[Any]:
    """Samples each trial's tokens with a generator of its own, so that no reply depends on its batch."""
    if not settings["temperature"]:
        return []
    generators = [torch.Generator().manual_seed(zlib.crc32(trial.trial_id.encode())) for trial in trials]

    def sample(_: Any, scores: Any) -> Any:
        rows = zip(scores.softmax(-1).cpu(), generators, strict=True)
        chosen = torch.stack([torch.multinomial(row, 1, generator=generator) for row, generator in rows])
        return torch.full_like(scores, -torch.inf).scatter(1, chosen.to(scores.device), 0)

    warmed = transformers.TemperatureLogitsWarper(float(settings["temperature"]))
    return [warmed, transformers.TopPLogitsWarper(settings.get("top_p", 1.0)), sample]
