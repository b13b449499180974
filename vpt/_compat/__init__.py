"""Keeps earlier releases' import paths working. Nothing else in the package uses them."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

from vpt.lazy import on_first_use

# A path leads to the module's new home or, if its names have changed too, to a wrapper in this folder.
OLD_PATHS = {
    "vpt.analysis.avatar": "vpt._compat.avatar",
    "vpt.analysis.curves": "vpt._compat.curves",
    "vpt.analysis.data": "vpt._compat.data",
    "vpt.analysis.diagnosis_check": "vpt.analysis.diagnosis.check",
    "vpt.analysis.diagnosis_controls": "vpt._compat.diagnosis_controls",
    "vpt.analysis.diagnosis_design": "vpt.analysis.diagnosis.design",
    "vpt.analysis.diagnosis_figures": "vpt._compat.diagnosis_figures",
    "vpt.analysis.diagnosis_fit": "vpt.analysis.diagnosis.fit",
    "vpt.analysis.diagnosis_predictions": "vpt.analysis.diagnosis.predicted",
    "vpt.analysis.diagnosis_published": "vpt.analysis.diagnosis.published",
    "vpt.analysis.diagnosis_verdict": "vpt.analysis.diagnosis.wording",
    "vpt.analysis.director": "vpt._compat.director",
    "vpt.analysis.director_figures": "vpt._compat.director_figures",
    "vpt.analysis.mixture": "vpt.analysis.diagnosis.mixture",
    "vpt.analysis.outputs": "vpt.report.outputs",
    "vpt.analysis.people": "vpt._compat.people",
    "vpt.analysis.people_figures": "vpt._compat.people_figures",
    "vpt.analysis.report": "vpt.report.page",
    "vpt.analysis.rotating": "vpt._compat.rotating",
    "vpt.analysis.rotating_figures": "vpt._compat.rotating_figures",
    "vpt.analysis.style": "vpt._compat.style",
    "vpt.analysis.tables": "vpt.report.tables",
    "vpt.experiment.participant": "vpt.formats.importers.participant",
    "vpt.experiment.study": "vpt.formats.study",
    "vpt.reproduce": "vpt.report.notebooks",
    "vpt.results.batch": "vpt.collect.batch",
    "vpt.results.batch_api": "vpt.collect.batch_api",
    "vpt.results.collect": "vpt.collect.running",
    "vpt.results.estimate": "vpt.collect.estimate",
    "vpt.results.export": "vpt.formats.export",
    "vpt.results.importers": "vpt.formats.importers",
    "vpt.results.importers.cells": "vpt.formats.importers.cells",
    "vpt.results.importers.inspect_logs": "vpt.formats.importers.inspect_logs",
    "vpt.results.importers.prunty": "vpt.formats.importers.prunty",
    "vpt.results.importers.replies": "vpt.formats.importers.replies",
    "vpt.results.importers.stored": "vpt.formats.importers.stored",
    "vpt.results.live": "vpt.collect.live",
    "vpt.results.plan": "vpt.collect.plan",
    "vpt.results.summary": "vpt.collect.summary",
    "vpt.tasks.avatar_plan": "vpt.tasks.avatar.plan",
    "vpt.tasks.director_items": "vpt.tasks.director.items",
    "vpt.tasks.director_picture": "vpt.tasks.director.drawing",
    "vpt.tasks.director_shelf": "vpt.tasks.director.shelf",
    "vpt.tasks.folder": "vpt.formats.folder",
    "vpt.tasks.leonard": "vpt.formats.leonard",
    "vpt.tasks.rotating_picture": "vpt.tasks.rotating.drawing",
}
# Names that have left a module which is still there.
OLD_NAMES = {
    "vpt.report.outputs": {"source_of": "vpt.report.captions"},
    "vpt.results.table": {"load_results": "vpt.formats.loading"},
    "vpt.tasks.trial": {"Task": "vpt.tasks.declaration"},
}


class WithOldNames(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        vars(module)["__getattr__"] = on_first_use(module.__name__, OLD_NAMES[module.__name__])


class OldPaths(MetaPathFinder, Loader):
    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if name in OLD_NAMES and (found := PathFinder.find_spec(name, path)) and found.origin:
            found.loader = WithOldNames(name, found.origin)
            return found
        return ModuleSpec(name, self) if name in OLD_PATHS else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(OLD_PATHS[module.__name__])


def install() -> None:
    sys.meta_path.insert(0, OldPaths())
