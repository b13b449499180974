"""The words around a figure or table: its title, and where its numbers came from."""

import re
from collections.abc import Iterator

import pandas as pd

from vpt.analysis.display import display_name, ordered
from vpt.errors import VptError

MOST_NAMED = 8  # models in a caption


def title_of(name: str) -> str:
    """`prunty_fig02` is "Prunty et al., Figure 2", and `prunty_table11_measured` adds ": measured"."""
    if not re.fullmatch(r"[A-Za-z0-9][\w-]*", name, re.ASCII):
        raise VptError(f"{name!r} cannot name a figure or table. Use letters, digits and underscores.")
    if found := re.fullmatch(r"(prunty|leonard)_(fig|table)0*(\d+[a-z]?)(?:_(.+))?", name):
        author, kind, number, rest = found.groups()
        title = f"{author.title()} et al., {'Figure' if kind == 'fig' else 'Table'} {number}"
        return f"{title}: {rest.replace('_', ' ')}" if rest else title
    return name.replace("_", " ").capitalize()


def source_of(*sources: pd.DataFrame | str) -> str:
    """Who answered these trials, and how many: "measured from A (96 trials)". Text is passed on as it is."""
    parts: list[str] = []
    for source in sources:
        parts += [source] if isinstance(source, str) else _who_answered(source)
    return "; ".join(parts) or "no trials"


def _who_answered(trials: pd.DataFrame) -> Iterator[str]:
    sizes = trials.loc[trials["source"] == "measured", "model"].astype(str).value_counts()
    if len(sizes) > MOST_NAMED:
        models = trials.loc[trials["source"] == "measured"].get("model_name", sizes.index).nunique()
        arms = f" in {len(sizes)} arms" if models < len(sizes) else ""
        yield f"measured from {models} model{'s' * (models > 1)}{arms} ({count_trials(sizes.sum())})"
    elif len(sizes):
        named = (f"{display_name(model)} ({count_trials(sizes[model])})" for model in ordered(sizes.index))
        yield f"measured from {', '.join(named)}"
    if people := (trials["source"] == "human").sum():
        yield f"measured from people ({count_trials(people)})"
    simulated = trials[trials["source"] == "simulated"].drop_duplicates(["model", "trial_id"])
    if len(simulated):
        yield f"simulated strategies ({count_trials(len(simulated))} in all)"


def count_trials(count: int) -> str:
    return "1 trial" if count == 1 else f"{count:,} trials"


def with_source(caption: str, source: str) -> str:
    return f"{caption} Source: {source.removesuffix('.')}." if source else caption
