"""A task from a user's file. Its trials are checked, and record what must outlast the file."""

import io
import json
import runpy
import threading
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from PIL import Image

from vpt.errors import VptError
from vpt.tasks import png, stored
from vpt.tasks.checks import TaskFileError, check_task, checked_answers, checked_trial
from vpt.tasks.prompts import Prompts, default_prompts
from vpt.tasks.task import Answers, Probe, Task, Variant
from vpt.tasks.trial import DECLARATION, DRAWING_HASH, Scene, Trial, TrialId
from vpt.tasks.variants import offers, varied


def load_file(file: str | Path, taken: Sequence[str]) -> Task:
    """Runs the file, and gives its TASK. An error in its code comes with its own traceback."""
    if not Path(file).is_file():
        raise VptError(f"Cannot read {file}: there is no such file. Check the path.")
    try:
        task = runpy.run_path(str(Path(file).resolve())).get("TASK")
    except SystemExit as error:  # which would pass for a finished command
        raise RuntimeError(f"{file} exits before it declares a task.") from error
    if not isinstance(task, Task):
        raise VptError(f"{file} declares no task. End it with TASK = Task(...), as docs/tasks.md shows.")
    check_task(task, taken)
    return _Custom(task).task


class _Custom:
    """`task` is the user's own, with these methods in place of the functions that give trials or answers."""

    def __init__(self, own: Task) -> None:
        self._own, self._drawing = own, threading.Lock()
        self._png = lru_cache(maxsize=64)(self._draw)
        self.task: Task = replace(
            own,
            earlier=tuple(_Custom(old).task for old in own.earlier),
            make=self.make,
            picture=self.picture,
            strategies={
                name: replace(strategy, predict=partial(self.predict, name))
                for name, strategy in own.strategies.items()
            },
            variants={key: replace(one, apply=partial(self.vary, one)) for key, one in own.variants.items()},
            probes=tuple(replace(probe, apply=partial(self.probe, probe)) for probe in own.probes),
        )
        for name, one in own.sets.items():
            for question in one.questions:
                self._require_repeatable(TrialId(own.name, own.version, name, 0, 0, question))

    def make(self, key: TrialId, prompts: Prompts) -> Trial:
        return self._recorded(self._own.make(key, prompts), str(key))

    def vary(self, variant: Variant, trial: Trial, value: str, prompts: Prompts) -> Trial:
        return self._recorded(variant.apply(deepcopy(trial), value, prompts), trial.trial_id)

    def probe(self, probe: Probe, trial: Trial, choice: Any, prompts: Prompts) -> tuple[Trial, str]:
        changed, words = probe.apply(trial, choice, prompts)
        return self._recorded(changed, trial.trial_id), words

    def picture(self, scene: Scene) -> bytes:
        return self._png(json.dumps(scene))

    def predict(self, strategy: str, trial: Trial) -> Answers:
        """The strategy's answers, or the stored ones for a trial that the file does not make.

        A trial that is read from a table lacks its conditions, so they come from making it again.
        """
        made = self._remade(trial.trial_id)
        if made is None or made.options != trial.options:
            return stored.stored_answers(trial, strategy)
        conditions = trial.conditions | made.conditions  # a table may have made floats of whole numbers
        return checked_answers(self._own, replace(trial, conditions=conditions), strategy)

    def _remade(self, trial_id: str) -> Trial | None:
        own, prompts = self._own, default_prompts()
        try:
            key = TrialId.parse(trial_id)
        except VptError:  # such as a probe's
            return None
        questions = own.sets[key.set].questions if key.set in own.sets else ()
        if key.version != own.version or key.question not in questions or not offers(own, key.variant):
            return None
        plain = key._replace(variant=())
        trial = checked_trial(own.make(plain, prompts), str(plain))
        return checked_trial(varied(own, trial, key.variant, prompts)[0], str(plain))

    def _draw(self, scene: str) -> bytes:
        with self._drawing:  # a run has threads, which pyplot can't bear
            drawn = self._own.picture(json.loads(scene))
        if not isinstance(drawn, Image.Image | bytes):
            raise TaskFileError(f"The task's picture returned {drawn!r:.40}. Return a Pillow image.")
        image = (Image.open(io.BytesIO(drawn)) if isinstance(drawn, bytes) else drawn).convert("RGBA")
        return png.encode(Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB"))

    def _recorded(self, trial: Trial, trial_id: str) -> Trial:
        """Checks a trial and adds its declaration. Naming a picture by its pixels makes repeats share it."""
        trial = checked_trial(trial, trial_id)
        answers = {name: checked_answers(self._own, trial, name) for name in self._own.strategies}
        conditions = trial.conditions | {DECLARATION: stored.declaration_of(self._own, trial.set, answers)}
        if not trial.file_name:
            return replace(trial, conditions=conditions)
        drawn = png.pixels_hash(self.picture(trial.scene))
        return replace(
            trial, file_name=f"{trial.task}-{drawn}.png", conditions=conditions | {DRAWING_HASH: drawn}
        )

    def _require_repeatable(self, key: TrialId) -> None:
        first = self.make(key, default_prompts())
        self._png.cache_clear()
        if self.make(key, default_prompts()) != first:
            raise VptError(
                f"{key} came out differently when it was made again. In make, take every random choice "
                "from Random(key.stimulus), and in picture make none."
            )
