"""A trial's picture as pixels, for a model that runs in this process."""

import io

from PIL import Image

from vpt import tasks
from vpt.tasks.trial import Trial


def image_of(trial: Trial) -> Image.Image | None:
    file = tasks.picture(trial)
    return None if file is None else Image.open(io.BytesIO(file)).convert("RGB")
