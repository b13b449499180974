"""The same trials for people: a jsPsych site that asks them."""

from vpt.lazy import on_first_use

_HOMES = {"build_site": "vpt.experiment.site"}
__all__ = list(_HOMES)
__getattr__ = on_first_use(__name__, _HOMES)
