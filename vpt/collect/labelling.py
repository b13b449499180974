"""Keeps a label to one model and its settings, and warns before any stored arm changes its name."""

from collections.abc import Iterable
from typing import Any

from vpt import tasks
from vpt.collect.plan import Plan, id_of
from vpt.errors import VptError
from vpt.results.arms import hand_over, stored_arms
from vpt.results.labels import Arm, names_of
from vpt.results.store import Run, Store
from vpt.tasks.trial import variant_name

_OF_THE_TRIALS = ("prompts", "stimuli", "variant")  # the settings that do not come from the model


class Labelling:
    """A plan's arms, beside the stored ones that share its model's name or its label."""

    def __init__(self, plan: Plan, store: Store) -> None:
        self._plan, self._store = plan, store
        self._runs = store.all_runs()
        self._planned = _planned(plan)
        self._runs |= {run.id: run for run in self._planned.values()}
        self._label = label_of(plan)
        self._stored = self._read()
        self.name = self._label  # what the results call a labelled plan

    def label_in_use(self) -> str | None:
        """For a plan with no label: the one that its settings were given, so that nothing is paid twice."""
        stored = {(arm.run, arm.task) for arm in self._stored}
        if self._label or any((arm.run, arm.task) in stored for arm in self._planned):
            return None
        fitting = []
        for label in dict.fromkeys(filter(None, (self._runs[arm.run].label for arm in self._stored))):
            held = self._under(label)
            twins = {(run.with_label(label).id, arm.task) for arm, run in self._planned.items()}
            if twins & stored and not any(self._clash(arm, label, held) for arm in self._planned):
                fitting.append(label)
        if len(fitting) > 1:
            raise VptError(
                f"{self._plan.model.name} has these settings under several labels ({', '.join(fitting)}). "
                "Say which to go on with, or give a new one, with --label."
            )
        return fitting[0] if fitting else None

    def settle(self) -> list[str]:
        """Refuses a label that is taken, gives it the replies already paid for, and says what changes."""
        before = names_of(self._stored, self._runs)
        notes = []
        if self._label:
            self._require_free(self._label, before)
            notes = self._take_stored_replies()
            self._stored = self._read()
        after = names_of([*self._stored, *self._planned], self._runs)
        own_names = {after[arm] for arm in self._planned}
        self.name = own_names.pop() if self._label and len(own_names) == 1 else self._label
        answered = self._with_replies(arm for arm in before if after.get(arm, before[arm]) != before[arm])
        for old, new in dict.fromkeys((before[arm], after[arm]) for arm in answered):
            advice = "Give each arm a --label, which never changes; its stored replies are not asked again."
            notes.append(f"This run renames {old} to {new} in the results. {advice}")
        return notes

    def _read(self) -> list[Arm]:
        def is_kin(run: Run) -> bool:
            return run.model == self._plan.model.name or self._label in (run.label or "", run.model)

        return stored_arms(self._store, [key for key, run in self._runs.items() if is_kin(run)])

    def _under(self, label: str | None) -> list[Arm]:
        return [arm for arm in self._stored if self._runs[arm.run].label == label]

    def _with_replies(self, arms: Iterable[Arm]) -> list[Arm]:
        return [arm for arm in arms if self._store.has_reply(arm.run, arm.task)]

    def _require_free(self, label: str, names: dict[Arm, str]) -> None:
        held = self._under(label)
        for arm in self._planned:
            if clash := self._clash(arm, label, held):
                raise VptError(
                    f"The label {label!r} already names {self._runs[held[0].run].model} with {clash}. "
                    "Choose another --label, or go back to what it names."
                )
        own = {run.with_label(None).id for run in self._planned.values()}
        planned_tasks = {arm.task for arm in self._planned}
        for arm in self._under(None):
            same_model = self._runs[arm.run].model == self._plan.model.name
            if names[arm] == label and arm.run not in own and (arm.task in planned_tasks or not same_model):
                raise VptError(f"Other results in this folder are called {label!r}. Choose another --label.")

    def _clash(self, arm: Arm, label: str, held: list[Arm]) -> str:
        """How the arm differs from what the label names, if it does. A plain label may have variants."""
        run = self._planned[arm].with_label(label)
        if any(other._replace(model_version="") == arm._replace(run=run.id) for other in held):
            return ""
        is_plain = any(not other.variant for other in held)
        if is_plain and arm.variant and not any(other.task == arm.task for other in held):
            return f"no variant, and has no plain {arm.task} run for this one to join"
        for other in held:
            theirs = self._runs[other.run]
            if (theirs.model, theirs.source) != (run.model, run.source):
                return f"its own replies, not those of {run.model}"
            if not is_plain and other.variant != arm.variant:
                return f"the variant {variant_name(other.variant)}"
            if other.task == arm.task and other.variant in ((), arm.variant):
                if other.task_version != arm.task_version:
                    return f"version {other.task_version} of the {arm.task} task"
                # A variant may use prompts that the plain trials do not.
                same = other.variant == arm.variant
                ours = run.settings if same else _as_plain(run.settings)
                if differing := _differing(theirs.settings, ours):
                    return differing
            elif other.task in tasks.TASKS:  # whose paper may have settings of its own
                ours = self._plan.model.settings(other.task) | {"label": label}
                if differing := _differing(_without(theirs.settings, _OF_THE_TRIALS), ours):
                    return differing
        return ""

    def _take_stored_replies(self) -> list[str]:
        """A flag may change one task and not another, whose replies two arms then share: those are copied."""
        unlabelled = [arm for arm in self._under(None) if self._runs[arm.run].model == self._plan.model.name]
        counts = {}
        for arm in (*self._planned, *self._under(self._label)):
            rivals = {other.run for other in unlabelled if _are_rivals(arm, other, self._runs)}
            counts[arm] = len(rivals | {self._runs[arm.run].with_label(None).id})
        stored = {(arm.run, arm.task) for arm in unlabelled}
        replies = {True: 0, False: 0}
        with self._store.transaction():
            for arm, run in self._planned.items():
                if (run.with_label(None).id, arm.task) in stored:
                    shared = counts[arm] < max(counts.values())
                    replies[shared] += hand_over(self._store, run.with_label(None), run, arm, keep=shared)
        stem = f"stored replies of {self._plan.model.name} with these settings"
        notes = [f"{replies[False]:,} {stem} now have the label {self._label}."] if replies[False] else []
        if replies[True]:
            notes.append(f"{replies[True]:,} {stem} count for {self._label}, and for the unlabelled arm too.")
        return notes


def label_of(plan: Plan) -> str | None:
    return plan.run_of(plan.items[0]).label if plan.items else None


def _planned(plan: Plan) -> dict[Arm, Run]:
    examples = {}
    for item in plan.items:
        run = plan.run_of(item)
        examples[run.id, item.task] = (run, item)
    return {Arm.of(run.id, item.task, "", id_of(item)): run for run, item in examples.values()}


def _are_rivals(arm: Arm, other: Arm, runs: dict[str, Run]) -> bool:
    same_stimuli = runs[arm.run].settings.get("stimuli") == runs[other.run].settings.get("stimuli")
    return same_stimuli and (arm.task, arm.variant) == (other.task, other.variant)


def _as_plain(settings: dict[str, Any]) -> dict[str, Any]:
    prompts = {
        name: text for name, text in settings.get("prompts", {}).items() if not name.startswith("steps.")
    }
    return _without(settings, ("variant", "prompts")) | ({"prompts": prompts} if prompts else {})


def _without(settings: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if name not in names}


def _differing(stored: dict[str, Any], wanted: dict[str, Any]) -> str:
    """The stored settings that differ, in words."""

    def told(name: str) -> str:
        if name not in stored:
            return f"no {name}"
        return f"other {name}" if isinstance(stored[name], dict) else f"{name}={stored[name]}"

    return ", ".join(
        told(name) for name in sorted({*stored, *wanted}) if stored.get(name) != wanted.get(name)
    )
