"""The same trials for people: a jsPsych site that asks them."""

from vpt.experiment.site import build_site

__all__ = ["build_site"]
