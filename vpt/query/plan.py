"""Which trials a command wants from which model, and which of them the store still lacks."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from filelock import FileLock

from vpt import tasks
from vpt.query.models import Model
from vpt.query.resume import Resume
from vpt.query.tool_loop import AMPLE_TOKENS, needs_room
from vpt.results.reply import Reply
from vpt.results.run import Result, Run, short_hash
from vpt.results.stimulus_folder import is_unedited
from vpt.results.store import Pending, Store, worth_asking
from vpt.tasks.prompts import Prompts, changed_in_use
from vpt.tasks.trial import Choices, Trial, TrialId, twin_of, variant_in, variant_name, version_in
from vpt.tasks.variants import offers

# Our own trials are made only when needed, so that memory does not grow with a run.
TrialOrId = TrialId | Trial
_RunKey = tuple[str, int | None, Choices]  # a task, its version and a variant: the trials that share a run


def id_of(item: TrialOrId) -> str:
    return item.trial_id if isinstance(item, Trial) else str(item)


def _run_key(item: TrialOrId) -> _RunKey:
    if isinstance(item, Trial):
        return item.task, version_in(item.trial_id), variant_in(item.trial_id)
    return item.task, item.version, item.variant


class Plan:
    """`stimuli` names the folder that the items come from, unless they are our own trials."""

    def __init__(
        self,
        model: Model,
        items: Sequence[TrialOrId],
        store: Store,
        prompts: Prompts,
        *,
        label: str = "",
        stimuli: str = "",
        dry_run: bool = False,
    ) -> None:
        self.model, self.items, self.store = model, items, store
        self._prompts, self._label, self._is_dry_run = prompts, label, dry_run
        self._stimuli = stimuli if any(isinstance(item, Trial) for item in items) else ""
        self.runs: dict[_RunKey, Run] = {}
        self._donors: dict[_RunKey, Run | None] = {}
        self.notes: list[str] = []
        self.already_stored = 0

    def find_runs(
        self, same_model: bool = False, select: Callable[..., Sequence[TrialOrId]] | None = None
    ) -> None:
        """Finds or names the runs. With `select`, a run stays on the version of the task that it began on."""
        with self.store.transaction("DEFERRED" if self._is_dry_run else "IMMEDIATE"):
            resume = Resume(self.store, same_model)
            if select and (versions := self._earlier_versions(resume)):
                self.items = select(versions)
            wanted = self._wanted_runs()
            self.runs = dict(zip(wanted, resume.named(list(wanted.values())), strict=True)) if wanted else {}
            self._donors = {key: resume.donor(run) for key, run in self.runs.items()}
            self.notes += resume.notes
            if not self._is_dry_run:
                resume.save(self.runs.values())

    @contextmanager
    def lock(self, shard: str | None = None) -> Iterator[None]:
        """Two commands that share a run take turns, or they would both pay for it."""
        with ExitStack() as locks:
            for run_id in sorted({run.id for run in self.runs.values()}):
                locks.enter_context(
                    FileLock(self.store.file.with_name(f".lock-{short_hash(f'{run_id} {shard}')}"))
                )
            yield

    def run_of(self, item: TrialOrId) -> Run:
        return self.runs[_run_key(item)]

    def trial(self, item: TrialOrId) -> Trial:
        return item if isinstance(item, Trial) else tasks.make_trial(item, self._prompts)

    def reply(self, item: TrialOrId) -> Reply | None:
        return self.store.reply(self.run_of(item), self.trial(item))

    def missing(self, items: Sequence[TrialOrId]) -> list[TrialOrId]:
        """Those still to ask: begun trials first, and failed ones last so that they hold up no others."""
        stored, begun = self._rows("results", "screen, text IS NULL"), self._rows("pending", "turns != '[]'")
        missing = []
        for item in items:
            key = self.run_of(item).id, id_of(item)
            is_screen, has_failed = stored.get(key, (False, False))
            # A trial once picked for being hard is reached in its turn, so a run cut short stays balanced.
            if key not in stored or self.worth_asking(self.reply(item)) or is_screen:
                missing.append((has_failed, not any(begun.get(key, ())), item))
            else:
                self.already_stored += 1
        return [item for *_, item in sorted(missing, key=lambda entry: entry[:2])]

    def start(self, item: TrialOrId) -> Pending | None:
        """Where the trial has got to, or None if it turns out to have its reply."""
        run, trial = self.run_of(item), self.trial(item)
        with self.store.transaction("DEFERRED"):
            reply, pending = self.store.reply(run, trial), self.store.pending(run.id, trial.trial_id)
        if not self._is_dry_run and (reply or pending):
            self.store.count_as_balanced(run, trial)
        if self.worth_asking(reply) and (copy := self._copy(item, trial)):
            reply = copy
            if not self._is_dry_run:
                self.store.add([Result(run, trial, copy, copied=True)])
        if not self.worth_asking(reply):
            self.already_stored += 1
            return None
        fresh = Pending(run, trial, [], self._limit_after(reply))
        if not pending or pending.trial.digest() != trial.digest():
            return fresh
        has_room = self.model.may_raise_limit and pending.max_tokens == AMPLE_TOKENS
        limit = AMPLE_TOKENS if has_room else fresh.max_tokens
        return fresh._replace(turns=pending.turns, max_tokens=limit, batch=pending.batch)

    def worth_asking(self, stored: Reply | None) -> bool:
        return worth_asking(stored, self._limit_after(stored))

    def costs(self, items: Sequence[TrialOrId]) -> dict[tuple[str, str], float]:
        """All that was paid for each of these trials: replies, replaced replies, lost calls and turns."""
        costs = {(self.run_of(item).id, id_of(item)): 0.0 for item in items}
        for run in self.runs.values():
            for trial_id, cost in self._payments(run):
                if cost and (run.id, trial_id) in costs:
                    costs[run.id, trial_id] += cost
        return costs

    def _payments(self, run: Run) -> Iterator[tuple[str, float | None]]:
        for table in ("results", "set_aside"):
            calls = self.store.rows_of(run, table, "cost, input_tokens, output_tokens")
            for trial_id, cost, *tokens in calls:
                if cost is None and self.model.price and None not in tokens:
                    cost = self.model.price.of(*tokens)  # it was stored before it had a price
                yield trial_id, cost
        with self.store.reading():
            for trial_id, turns in self.store.rows_of(run, "pending", "turns"):
                yield trial_id, sum(turn.get("cost") or 0 for turn in json.loads(turns))

    def _rows(self, table: str, columns: str) -> dict[tuple[str, str], list]:
        rows = ((run, row) for run in self.runs.values() for row in self.store.rows_of(run, table, columns))
        return {(run.id, trial_id): values for run, (trial_id, *values) in rows}

    def _limit_after(self, stored: Reply | None) -> int | None:
        needs_more = self.model.may_raise_limit and stored and needs_room(stored)
        return AMPLE_TOKENS if needs_more else self.model.max_tokens

    def _copy(self, item: TrialOrId, trial: Trial) -> Reply | None:
        """Another run's reply to the same request, as where a variant or a folder leaves a trial alone."""
        if not (donor := self._donors[_run_key(item)]):
            return None
        run, twin = self.run_of(item), trial
        if donor.stimuli != run.stimuli:
            if not is_unedited(trial, self._prompts):
                return None
            twin = tasks.make_trial(trial.trial_id, self._prompts)
        elif donor.variant != run.variant:
            twin = tasks.make_trial(twin_of(trial.trial_id), self._prompts)
            # A variant that changes a picture also changes its name.
            if (trial.system, trial.prompt, trial.file_name) != (twin.system, twin.prompt, twin.file_name):
                return None
        reply = self.store.reply(donor, twin)
        if reply is None or self.worth_asking(reply):
            return None
        return replace(reply, cost=0.0) if reply.cost or self.model.price else reply  # it is paid for there

    def _wanted_runs(self) -> dict[_RunKey, Run]:
        model, runs = self.model, {}
        for key in dict.fromkeys(map(_run_key, self.items)):
            task, version, variant = key
            options = model.settings(task)
            runs[key] = Run(
                model.name,
                model.source,
                options,
                prompts=changed_in_use(self._prompts, task, options.get("protocol"), variant),
                stimuli=self._stimuli,
                variant=variant_name(variant),
                label=self._label,
                code=model.code,
                task=task,
                task_version=version,
            )
        return runs

    def _earlier_versions(self, resume: Resume) -> dict[str, int]:
        earlier = {}
        for (name, _, variant), run in self._wanted_runs().items():
            task, version = tasks.get(name), resume.begun_version(run)
            if version and version in [old.version for old in task.earlier if offers(old, variant)]:
                earlier[name] = version
                self.notes.append(
                    f"This run began on version {version} of the {name} task, and goes on with it. "
                    f"For the newest, add --task-version {task.version}."
                )
        return earlier
