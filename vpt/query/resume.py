"""Finds the stored runs that a command goes on with, and names those that are new."""

from collections.abc import Collection
from dataclasses import replace

from vpt.errors import VptError
from vpt.results.names import differences, free_id, free_name, is_same_model, is_same_run, plain_run
from vpt.results.run import Run
from vpt.results.store import Store


class Resume:
    """Works on a copy of the store's runs, so that a dry run changes nothing. `save` writes the changes."""

    def __init__(self, store: Store, same_model: bool = False) -> None:
        self._store, self._same_model = store, same_model
        self.notes: list[str] = []
        # A run that has only failed, perhaps for a mistyped address, holds no name.
        self._runs = {key: run for key, run in store.runs.items() if store.has_begun(key)}

    def begun_version(self, wanted: Run) -> int | None:
        """The version of the task on which this run began, or else a run that it pairs with."""
        wanted = self._as_stored_function(wanted)
        plain = replace(wanted.plain(), task_version=None)
        kin = [run for run in self._runs.values() if replace(run.plain(), task_version=None).asks_as(plain)]
        kin.sort(key=lambda run: (run.label != wanted.label, run.variant != wanted.variant))
        return kin[0].task_version if kin else None

    def named(self, wanted: list[Run]) -> list[Run]:
        """Each wanted run as it is stored, or with the name and id that it will be stored under."""
        wanted = [self._as_stored_function(run) for run in wanted]
        for run in wanted:
            self._require_same_code(run)
            self._take_template_hash(run)
        if wanted[0].label:
            self._require_free(wanted)
            self._rename_unlabelled(wanted)
        else:
            wanted = self._under_their_label(wanted)
        runs = list(self._runs.values())
        for run in wanted:
            stored = self._find(run)
            runs.append(stored or replace(run, name=free_name(run, runs), id=free_id(run, runs)))
        return runs[-len(wanted) :]

    def donor(self, run: Run) -> Run | None:
        """The run whose replies `run` may copy, where a trial is the very same request."""
        runs = self._runs.values()
        same = [other for other in runs if other.asks_as(run) and not is_same_run(other, run)]
        if run.label and same and not any(other.label for other in same):
            return same[0]  # a second label is a repeat, or other weights behind the same address
        donor = self._find(replace(run, stimuli="")) if run.stimuli else plain_run(run, runs)
        return donor if donor and run.label in ("", donor.label) else None

    def save(self, named: Collection[Run]) -> None:
        for key, stored in list(self._store.runs.items()):
            if key in self._runs and self._runs[key] != stored:
                self._store.update_run(key, self._runs[key])
            elif key not in self._runs and any(
                run.name == stored.name or run.id == stored.id for run in named
            ):
                self._store.remove_run(key, keep_bills=True)

    def _find(self, wanted: Run) -> Run | None:
        return next(
            (run for run in self._runs.values() if run.asks_as(wanted) and run.label == wanted.label), None
        )

    def _as_stored_function(self, wanted: Run) -> Run:
        """`--label X` on the command line and `name="X"` in Python are one run."""
        for run in self._runs.values():
            is_namesake = (wanted.label or wanted.model) == (run.label or run.model)
            are_functions = wanted.is_function and run.is_function
            if is_namesake and are_functions and (self._same_model or is_same_model(run, wanted)):
                return replace(wanted, model=run.model, label=run.label)
        return wanted

    def _require_same_code(self, wanted: Run) -> None:
        for key, run in self._runs.items():
            goes_on = run.label == wanted.label or (self._same_model and "" in (wanted.label, run.label))
            if wanted.code and run.model == wanted.model and goes_on:
                if run.code not in ("", wanted.code) and not self._same_model:
                    raise VptError(
                        f"The function has changed since {run.name!r} was stored. Give it a new name or "
                        "label; or start again after `vpt runs remove`; or, if the edit changes no answer, "
                        "go on with --same-model (in Python, same_model=True)."
                    )
                self._runs[key] = replace(run, code=wanted.code)

    def _take_template_hash(self, wanted: Run) -> None:
        """A model folder that was stored with no hash of its chat template takes the first that it meets."""
        weights, _, template = str(wanted.options.get("revision")).partition("+")
        earlier = replace(wanted, options=wanted.options | {"revision": weights})
        for key, run in self._runs.items():
            if template and run.asks_as(earlier):
                self._runs[key] = replace(run, options=wanted.options, model_version="")

    def _under_their_label(self, wanted: list[Run]) -> list[Run]:
        """A command with no label goes on under the one that its settings were given."""
        new = [run for run in wanted if not self._find(run)]
        fitting = (other.label for other in self._runs.values() if any(map(other.asks_as, new)))
        labels = [
            label
            for label in dict.fromkeys(fitting)
            if not any(self._clash(replace(run, label=label)) for run in new)
        ]
        if len(labels) > 1:
            raise VptError(
                f"{wanted[0].model} has these settings under several labels ({', '.join(labels)}). "
                "Say which to go on with, or give a new one, with --label."
            )
        if labels:
            self.notes.append(
                f"These settings are labelled {labels[0]}, so the run goes on under that label."
            )
        return [replace(run, label=labels[0]) if labels and run in new else run for run in wanted]

    def _require_free(self, wanted: list[Run]) -> None:
        for run in wanted:
            if clash := self._clash(run):
                raise VptError(f"The label {run.label!r} is taken by {clash}. Choose another --label.")

    def _clash(self, wanted: Run) -> str:
        """What holds the label with another model or other settings, if anything does."""
        if self._find(wanted):
            return ""
        holders = [run for run in self._runs.values() if wanted.label in (run.label, run.name)]
        if holders and all(run.variant not in ("", wanted.variant) for run in holders):
            return f"a run with the variant {holders[0].variant}"
        for run in holders:
            if not is_same_model(run, wanted):
                return f"a run of {run.model}"
            if run.address != wanted.address:
                return "a run on another server"
            if run.variant in ("", wanted.variant) and (unlike := differences(run, wanted)):
                return f"a run with {', '.join(unlike)}"
        return ""

    def _rename_unlabelled(self, wanted: list[Run]) -> None:
        """The label renames a run that has these settings on every task that both have."""
        label = wanted[0].label
        for run in wanted:
            if self._find(run) or not (unlabelled := self._find(replace(run, label=""))):
                continue
            moving = {key: one for key, one in self._runs.items() if one.name == unlabelled.name}
            staying = [one for key, one in self._runs.items() if key not in moving]
            taken = [one for one in staying if one.label == label] + [
                one for one in wanted if not any(map(one.asks_as, moving.values()))
            ]
            if not any(
                (one.task, one.variant) == (other.task, other.variant)
                for one in moving.values()
                for other in taken
            ):
                name = free_name(run, staying)
                self._runs |= {key: replace(one, name=name, label=label) for key, one in moving.items()}
                self.notes.append(f"The run {unlabelled.name} is now called {name}.")
