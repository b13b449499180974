"""What notebooks write: the figures' theme, saved figures and tables, and report.html.

Calling the package, as `vpt.report(results, model=..., out=..., width=...)`, reports on your own models.
"""

import sys
from types import ModuleType
from typing import Any

import lazy_loader

from vpt.analysis.ablations import ablations
from vpt.analysis.display import checkpoints
from vpt.analysis.gathering import own_trials
from vpt.report.theme import COLUMN, PAGE, palette, theme  # at once, or `theme` would be the module

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "captions": ["source_of"],
        "marks": ["Curve", "Nudge", "Ribbon", "Rule", "Shade", "degrees", "journal_plot"],
        "build": ["reproduce"],
        "outputs": ["Outputs", "show"],
        "figures": ["sheet"],
    },
)
__all__ += ["COLUMN", "PAGE", "ablations", "checkpoints", "own_trials", "palette", "theme"]


class _CallablePackage(ModuleType):
    """Lets this package and its function `report` share the name `vpt.report`."""

    @property
    def __wrapped__(self) -> Any:  # where `inspect.signature` looks
        from vpt.report.build import report

        return report

    def __call__(self, *args: Any, **options: Any) -> Any:
        return self.__wrapped__(*args, **options)


sys.modules[__name__].__class__ = _CallablePackage
