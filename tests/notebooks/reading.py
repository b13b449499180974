"""Reads what a notebook showed and drew."""

import json

from matplotlib.colors import to_hex


def papers_tables(texts):
    return [text for text in texts if text.startswith("Prunty et al., Table") and ": measured." not in text]


def committed(notebook):
    outputs = [
        output for cell in json.loads(notebook.read_bytes())["cells"] for output in cell.get("outputs", [])
    ]
    return ["".join(output.get("data", {}).get("text/plain", "")) for output in outputs]


def table_shown(ran, title):
    (text,) = [text for text in ran.shown if text.startswith(title)]
    return text


def heights(ax):
    """Each curve's values, by its colour."""
    return {
        to_hex(line.get_color()): list(line.get_ydata()) for line in ax.lines if line.get_marker() != "None"
    }


def titles(axes):
    return [" ".join(ax.get_title("left").split()) for ax in axes]
