"""The same trials for people: a jsPsych site that asks them, and a reader of the files that it saves."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from vpt.experiment.site import build_site

__all__ = ["build_site"]


def __getattr__(name: str) -> Any:
    """Imported on first use, so that the command line starts without the drawing libraries."""
    if name != "build_site":
        raise AttributeError(f"module 'vpt.experiment' has no attribute {name!r}")
    from vpt.experiment.site import build_site

    return build_site
