"""A task from a user's file. All that it gives is checked, and a mistake is reported with its line."""

import io
import json
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from types import ModuleType
from typing import Any

from PIL import Image

from vpt.errors import VptError
from vpt.tasks import png, stored
from vpt.tasks.checks import check_task, checked_trial
from vpt.tasks.declaration import Answers, Probe, Strategy, Task, Variant
from vpt.tasks.prompts import Prompts, default_prompts
from vpt.tasks.trial import DECLARATION, DRAWING_HASH, Scene, Trial, TrialId, version_in


class TaskFile:
    """Runs the file. `task` is its TASK, with each function wrapped in the method of that name."""

    def __init__(self, file: str | Path, taken: Sequence[str], earlier: Task | None = None) -> None:
        self.file, self._drawing = str(file), threading.Lock()
        self._own = own = earlier or self._run(taken)
        self._png = lru_cache(maxsize=64)(self._draw)
        self.task: Task = replace(
            own,
            earlier=tuple(TaskFile(file, taken, one).task for one in own.earlier),
            make=self.make,
            picture=self.picture,
            strategies={
                name: Strategy(one.meaning, partial(self.predict, name=name))
                for name, one in own.strategies.items()
            },
            variants={key: replace(one, apply=partial(self.vary, one)) for key, one in own.variants.items()},
            screen=self._guarded(own.screen),
            other_view=self._guarded(own.other_view),
            probes=tuple(
                Probe(one.title, self._guarded(one.choices), partial(self.apply, one)) for one in own.probes
            ),
            people=replace(own.people, **self._guarded_fields(own.people)),
            breakdown=replace(own.breakdown, **self._guarded_fields(own.breakdown)),
        )
        for name, one in own.sets.items():
            for question in one.questions:
                self._require_repeatable(TrialId(own.name, own.version, name, 0, 0, question))

    def make(self, key: TrialId, prompts: Prompts) -> Trial:
        with self.explaining(self._own.make):
            trial = self._own.make(key, prompts)
            named = (str(key), key.task, key.set, key.question)
            if (
                not isinstance(trial, Trial)
                or (trial.trial_id, trial.task, trial.set, trial.question) != named
            ):
                raise VptError("make must return the trial that its key names. Return Trial.of(key, ...).")
            trial = checked_trial(trial)
        return self._recorded(trial)

    def picture(self, scene: Scene) -> bytes:
        return self._png(json.dumps(scene))

    def predict(self, trial: Trial, name: str) -> Answers:
        if version_in(trial.trial_id) not in (None, self._own.version):
            return stored.stored_answers(trial, name)  # its scene may be of another form
        with self.explaining(self._own.strategies[name].predict):
            answers = self._own.predict(trial, name)
            if not answers or not all(answer in trial.options for answer in answers):
                raise VptError(
                    f"the {name} strategy answers {trial.trial_id} with {answers!r:.80}. "
                    f"Return one or more of its options: {', '.join(trial.options)}."
                )
        return answers

    def apply(self, probe: Probe, trial: Trial, choice: Any, prompts: Prompts) -> tuple[Trial, str]:
        with self.explaining(probe.apply):
            changed, words = probe.apply(trial, choice, prompts)
            changed = checked_trial(changed)
        return self._recorded(changed), words

    def vary(self, variant: Variant, trial: Trial, value: str, prompts: Prompts) -> Trial:
        with self.explaining(variant.apply):
            changed = variant.apply(deepcopy(trial), value, prompts)
            if not isinstance(changed, Trial) or changed.trial_id != trial.trial_id:
                raise VptError("a variant must return its trial, changed. Return replace(trial, ...).")
            changed = checked_trial(changed)
        return self._recorded(changed)

    @contextmanager
    def explaining(self, function: Any = None) -> Iterator[None]:
        """Names the last line of the file that ran, or else the line on which `function` begins."""
        try:
            yield
        except (Exception, SystemExit) as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [frame.lineno for frame in frames if frame.filename == self.file]
            if isinstance(error, SyntaxError) and error.filename == self.file:
                lines.append(error.lineno)
            if not lines and (code := getattr(function, "__code__", None)) and code.co_filename == self.file:
                lines.append(code.co_firstlineno)
            where = f"{self.file}, line {lines[-1]}" if lines else self.file
            if isinstance(error, VptError):
                raise VptError(f"{where}: {error}") from None
            cause = traceback.format_exception_only(error)[-1].strip().removesuffix(".")
            raise VptError(f"{where}: {cause}. Correct the file.") from None

    def _run(self, taken: Sequence[str]) -> Task:
        try:
            source = Path(self.file).read_bytes()
        except OSError as error:
            raise VptError(f"Cannot read {self.file}: {error.strerror}. Check the path.") from None
        # Not imported, since Python's cache of compiled files can miss a quick edit.
        module = sys.modules["vpt_task_file"] = ModuleType("vpt_task_file")
        module.__file__ = str(Path(self.file).resolve())
        with self.explaining():
            exec(compile(source, self.file, "exec"), vars(module))
            if not isinstance(task := getattr(module, "TASK", None), Task):
                raise VptError("it declares no task. End it with TASK = Task(...), as docs/tasks.md shows.")
        try:
            check_task(task, taken)
        except (VptError, TypeError, AttributeError) as error:
            line = source.count(b"\n", 0, max(0, source.rfind(b"\nTASK") + 1)) + 1
            raise VptError(f"{self.file}, line {line}: {error}") from None
        return task

    def _draw(self, scene: str) -> bytes:
        with self._drawing, self.explaining(self._own.picture):  # a run has threads, which pyplot can't bear
            drawn = self._own.picture(json.loads(scene))
            if not isinstance(drawn, Image.Image | bytes):
                raise VptError(f"picture returned {drawn!r:.40}. Return a Pillow image.")
            image = (Image.open(io.BytesIO(drawn)) if isinstance(drawn, bytes) else drawn).convert("RGBA")
        return png.encode(Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB"))

    def _recorded(self, trial: Trial) -> Trial:
        """With what must outlast the file. A picture is named by its pixels, so that repeats share a name."""
        conditions = trial.conditions | {DECLARATION: stored.declaration_of(self.task, trial)}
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
            with self.explaining(self._own.make):
                raise VptError(
                    f"{key} came out differently when it was made again. In make, take every random choice "
                    "from Random(key.stimulus), and in picture make none."
                )

    def _guarded(self, function: Callable[..., Any] | None) -> Any:
        return function and self.explaining(function)(function)

    def _guarded_fields(self, part: Any) -> dict[str, Any]:
        return {name: self._guarded(value) for name, value in vars(part).items() if callable(value)}
