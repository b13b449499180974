"""The words around a figure or table: its title, and where its numbers came from."""

import re
from collections.abc import Iterator

import pandas as pd

from vpt.analysis.display import display_name, ordered

MOST_NAMED = 8  # models in a caption


def file_name(name: str) -> str:
    """Spells a name so that it can be a file's, since a task or a set may be called anything."""
    return re.sub(r"\W", lambda found: f"-{ord(found[0]):x}", name.replace(" ", "_"), flags=re.ASCII)


def title_of(name: str) -> str:
    """`prunty_fig02` is "Prunty et al., Figure 2", and `prunty_table11_measured` adds ": measured"."""
    if found := re.fullmatch(r"(prunty|leonard)_(fig|table)0*(\d+[a-z]?)(?:_(.+))?", name):
        author, kind, number, rest = found.groups()
        title = f"{author.title()} et al., {'Figure' if kind == 'fig' else 'Table'} {number}"
        return f"{title}: {rest.replace('_', ' ')}" if rest else title
    return name.replace("_", " ").capitalize()


def source_of(*sources: pd.DataFrame | str) -> str:
    """Says who answered, and how much: "measured from A (96 trials)". Text is passed on as it is.

    Give the table that is drawn, such as one from `vpt.accuracy` or `vpt.score`, or else the trials.
    """
    parts: list[str] = []
    for source in sources:
        parts += [source] if isinstance(source, str) else _who_answered(source)
    return "; ".join(parts) or "no trials"


def _who_answered(table: pd.DataFrame) -> Iterator[str]:
    counts = table.filter(["total"] if "trial_id" in table else ["total", "pairs", "n", "replies"])
    trials = counts.iloc[:, 0] if len(counts.columns) else pd.Series(1, table.index)
    if "source" not in table:
        yield f"{count_trials(trials.sum())} of several responders, pooled"
        return
    measured = (table["source"] == "measured").to_numpy()
    sizes = trials[measured].groupby(table["model"].astype(str).to_numpy()[measured]).sum()
    if len(sizes) > MOST_NAMED:
        yield f"measured from {len(sizes)} runs ({count_trials(sizes.sum())})"
    elif len(sizes):
        named = (f"{display_name(model)} ({count_trials(sizes[model])})" for model in ordered(sizes.index))
        yield f"measured from {', '.join(named)}"
    if people := trials[(table["source"] == "human").to_numpy()].sum():
        yield f"measured from people ({count_trials(people)})"
    if simulated := trials[(table["source"] == "simulated").to_numpy()].sum():
        yield f"simulated strategies ({count_trials(simulated)} in all)"


def count_trials(count: float) -> str:
    return "1 trial" if count == 1 else f"{count:,.0f} trials"


def with_source(caption: str, source: str) -> str:
    return f"{caption} Source: {source.removesuffix('.')}." if source else caption
