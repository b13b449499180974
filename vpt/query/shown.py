"""A trial's picture as pixels, for a model that runs in this process."""

import io
import json
from collections.abc import Callable
from functools import lru_cache

from PIL import Image

from vpt import tasks
from vpt.tasks.trial import Scene, Trial


def image_of(trial: Trial) -> Image.Image | None:
    """The pixels of `tasks.picture`, in RGB, and the caller's to change."""
    if draw := _own_drawing(trial):
        return _drawn(draw, json.dumps(trial.scene)).copy()
    file = tasks.picture(trial)
    return None if file is None else Image.open(io.BytesIO(file)).convert("RGB")


def _own_drawing(trial: Trial) -> Callable[[Scene], Image.Image] | None:
    """A built-in task's `draw` saves making a file and reading it, which is most of a trial's time."""
    if trial.picture_file or not trial.file_name or trial.task not in tasks.TASKS:
        return None
    module = tasks.task_module(trial.task)
    drawn_as_today = tasks.maker_of(trial).picture is module.TASK.picture
    return getattr(module, "draw", None) if drawn_as_today else None


@lru_cache(maxsize=4)  # a scene's questions come close together
def _drawn(draw: Callable[[Scene], Image.Image], scene: str) -> Image.Image:
    return draw(json.loads(scene))
