"""A few trials as a plain picture, which shows wherever a notebook is read, with or without a kernel."""

import base64
import io
from pathlib import Path

import pandas as pd
from IPython.display import display

from vpt.explorer.saving import contact_sheet


def gallery(trials: pd.DataFrame, title: str, stimuli: str | Path | None = None, most: int = 4) -> None:
    display({"text/plain": f"{title}: {len(trials):,}"}, raw=True)
    if len(trials):
        file = io.BytesIO()
        contact_sheet(trials, stimuli, most, columns=2).save(file, "JPEG", quality=80, optimize=True)
        picture = base64.b64encode(file.getvalue()).decode()
        display({"image/jpeg": picture, "text/plain": "<contact sheet>"}, raw=True)
