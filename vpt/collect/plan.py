"""Which trials a run wants from which model, and which of them the store still lacks."""

import json
import re
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from vpt import tasks
from vpt.collect.summary import Summary
from vpt.errors import VptError
from vpt.query.models import Model
from vpt.query.resume import Resume
from vpt.query.room import limit_after
from vpt.results.reply import Reply
from vpt.results.screening import screen_only
from vpt.results.stimulus_folder import PICTURE_CHANGES, is_unedited
from vpt.results.store import Pending, Result, Run, Store, worth_asking
from vpt.tasks.prompts import Prompts, changed_in_use
from vpt.tasks.trial import Choices, Trial, TrialId, twin_of, variant_in, variant_name, version_in
from vpt.tasks.variants import offers

Item = TrialId | Trial  # our own trials are made only when needed, so that memory does not grow with a run
HARD = "This preset picks hard trials: this accuracy is not the paper's."
_SHARED = "Trials that are left as they were take the replies of the plain run, and are not paid for again."


def id_of(item: Item) -> str:
    return item.trial_id if isinstance(item, Trial) else str(item)


class _Kind(NamedTuple):
    """Trials that share a run."""

    task: str
    outside: bool
    variant: Choices
    version: int | None


def _kind_of(item: Item) -> _Kind:
    if isinstance(item, Trial):
        return _Kind(item.task, True, variant_in(item.trial_id), version_in(item.trial_id))
    return _Kind(item.task, False, item.variant, item.version)


class Plan:
    def __init__(
        self,
        model: Model,
        items: Sequence[Item],
        prompts: Prompts,
        stimuli: str = "",
        screen: bool = False,
        label: str = "",
    ) -> None:
        self.model, self._all_screen, self._label = model, screen, label
        self._screen_ids = screen_only(map(id_of, items)) if stimuli else set()
        self._prompts, self._stimuli, self._lock = prompts, stimuli, threading.Lock()
        self._notes = [HARD] if screen or self._screen_ids else []
        if changed := sum(isinstance(one, Trial) and PICTURE_CHANGES in one.conditions for one in items):
            self._notes.append(
                f"{changed:,} pictures are sent as a viewer shows them: upright, and on a plain ground if "
                "transparent, which hides a mark of that colour. See the column picture_changes."
            )
        self._take(items)

    def _take(self, items: Sequence[Item]) -> None:
        self.items = items
        self._runs = {kind: self._run(kind) for kind in dict.fromkeys(map(_kind_of, items))}
        self._donors: dict[_Kind, Run | None] = {}
        self._start_counting()

    def _start_counting(self) -> None:
        name = " and ".join(dict.fromkeys(run.name for run in self._runs.values())) or self.model.name
        self.summary = Summary(name, self.model.source, len(self.items), notes=list(self._notes))
        self.summary.requested = getattr(self.model, "requested", "")
        self.costs: list[float] = []  # of the trials that earlier calls have answered or started
        if self.model.price is not None:
            self.summary.cost = 0.0

    def go_on(self, resume: Resume, select: Callable[..., Sequence[Item]]) -> None:
        """Selects again, from the version of each task on which this run, or one it pairs with, began."""
        earlier = {}
        for kind, run in self._runs.items():
            task, version = tasks.get(kind.task), resume.begun_version(run)
            if version in [old.version for old in task.earlier if offers(old, kind.variant)]:
                earlier[task.name] = version
                self._notes.append(
                    f"This run began on version {version} of the {task.name} task, and goes on with it. "
                    f"For the newest, add --task-version {task.version}."
                )
        if earlier:
            self._take(select(version=earlier))

    def name_runs(self, resume: Resume, save: bool) -> None:
        if self._runs:
            self._runs = dict(zip(self._runs, resume.named(list(self._runs.values())), strict=True))
        self._donors = {kind: resume.donor(run) for kind, run in self._runs.items()}
        self._notes += resume.notes
        self._start_counting()
        if save:
            resume.save(self._runs.values())

    def run_of(self, item: Item) -> Run:
        return self._runs[_kind_of(item)]

    def trial(self, item: Item) -> Trial:
        return item if isinstance(item, Trial) else tasks.make_trial(item, self._prompts)

    def missing(self, store: Store) -> list[Item]:
        """The trials still to visit. Those already done are counted into the summary."""
        self._start_counting()
        self.summary.results = str(store.file.parent)
        runs = {run.id: run for run in self._runs.values()}
        stored = {
            key: dict(store.execute("SELECT trial_id, screen FROM results WHERE run = ?", key))
            for key in runs
        }
        started = {key: pending_costs(store, run) for key, run in runs.items()}
        query = "SELECT trial_id, total(cost) FROM set_aside WHERE run = ? GROUP BY trial_id"
        aside = {key: dict(store.execute(query, key)) for key in runs}
        missing, failed = [], []
        for item in self.items:
            run, trial_id = self.run_of(item), id_of(item)
            if trial_id in started[run.id]:
                self.costs.append(started[run.id][trial_id])
            if trial_id in stored[run.id]:
                trial, reply = self._stored(item, store)
                if reply is None or reply.text is None:
                    self.summary.cost = (
                        (self.summary.cost or 0) + aside[run.id][trial_id]
                        if trial_id in aside[run.id]
                        else self.summary.cost
                    )
                    failed.append(item)
                    continue
                reply, again = self._priced(reply), self.worth_asking(reply)
                self.costs.append(reply.cost or 0)
                set_aside = aside[run.id].get(trial_id, 0)
                if wasted := set_aside + ((reply.cost or 0) if again else 0):
                    self.costs.append(set_aside)
                    self.summary.cost = (self.summary.cost or 0) + wasted
                # What only `screen` has asked is visited in its turn, so that a run cut short stays balanced.
                in_turn = stored[run.id][trial_id] and not self._is_screen(item)
                if not in_turn and not again:
                    self._count(trial, reply, stored=True)
                    continue
            missing.append(item)
        self._mention_namesake_stimuli(stored)
        return missing + failed  # last, so that trials which can never succeed hold up no others

    def count_failures(self, missing: Sequence[Item], store: Store) -> None:
        """For batches, whose failures reach the store without passing through `finish`."""
        for item in missing:
            if (reply := store.reply(self.run_of(item), trial := self.trial(item))) and reply.text is None:
                self._count(trial, reply, stored=False)

    def start(self, item: Item, store: Store | None) -> Pending | None:
        """Where the trial has got to, or None if it turns out to have its reply."""
        return self._start(item, store, may_write=False)

    def _start(self, item: Item, store: Store | None, may_write: bool) -> Pending | None:
        run, trial = self.run_of(item), self.trial(item)
        fresh = Pending(run, trial, [], self.model.max_tokens, self._is_screen(item))
        if store is None:
            return fresh
        with store.transaction("DEFERRED"):
            reply, pending = store.reply(run, trial), store.pending(run.id, trial.trial_id)
        fresh = fresh._replace(max_tokens=self._limit_after(reply))
        if self.worth_asking(reply) and (shared := self._plain_reply(item, store)):
            reply = shared
            if may_write:
                store.add([Result(run, trial, shared, fresh.screen, copied=True)])
        if reply and not self.worth_asking(reply):
            self._count(trial, reply, stored=True)
            return None
        if pending and pending.trial.digest() == trial.digest():
            return fresh._replace(turns=pending.turns, batch=pending.batch)
        return fresh

    def visit(self, item: Item, store: Store) -> Pending | None:
        """`start`, for a run that may write."""
        pending = self._start(item, store, may_write=True)
        if not self._is_screen(item) and (pending is None or pending.batch):
            store.count_as_balanced(self.run_of(item), self.trial(item))
        return pending

    def finish(self, pending: Pending, reply: Reply, store: Store) -> None:
        store.add([Result(pending.run, pending.trial, reply, pending.screen)])
        self._count(pending.trial, reply, stored=False)

    def worth_asking(self, stored: Reply | None) -> bool:
        return worth_asking(stored, self._limit_after(stored))

    def _limit_after(self, stored: Reply | None) -> int | None:
        return limit_after(stored, self.model.max_tokens, self.model.is_users_limit)

    def _is_screen(self, item: Item) -> bool:
        return self._all_screen or id_of(item) in self._screen_ids

    def _plain_reply(self, item: Item, store: Store) -> Reply | None:
        """The plain run's reply to a trial that a folder or a variant leaves alone. Its cost stays there."""
        kind = _kind_of(item)
        if not (plain := self._donors.get(kind)):
            return None
        plain_id = id_of(item) if plain.variant == self.run_of(item).variant else twin_of(id_of(item))
        if not store.execute("SELECT 1 FROM results WHERE run = ? AND trial_id = ?", plain.id, plain_id):
            return None
        trial, is_same = self.trial(item), plain.asks_as(self.run_of(item))
        twin = trial if is_same else tasks.make_trial(plain_id, self._prompts)
        if not is_same and not (
            is_unedited(trial, self._prompts) if kind.outside else _shown(trial) == _shown(twin)
        ):
            return None
        reply = store.reply(plain, twin)
        if reply is None or self.worth_asking(reply):
            return None
        with self._lock:
            if _SHARED not in self.summary.notes:
                self.summary.notes.append(_SHARED)
        return replace(reply, cost=0.0) if self._priced(reply).cost else reply

    def _stored(self, item: Item, store: Store) -> tuple[Trial, Reply | None]:
        trial = self.trial(item)
        try:
            return trial, store.reply(self.run_of(item), trial)
        except VptError as error:
            if isinstance(item, Trial) or item.task in tasks.TASKS:
                raise
            raise VptError(
                f"{error} If you have edited the task, raise its version to get new ids."
            ) from None

    def _priced(self, reply: Reply) -> Reply:
        """A reply that was stored before its price was given still cost something."""
        if reply.cost is not None or not self.model.price or reply.input_tokens is None:
            return reply
        tokens = reply.input_tokens, reply.output_tokens or 0, reply.cached_tokens or 0
        return replace(reply, cost=self.model.price.of(*tokens))

    def _count(self, trial: Trial, reply: Reply, stored: bool) -> None:
        with self._lock:
            self.summary.count(trial, reply, self._is_screen(trial))
            self.summary.already_stored += stored

    def _run(self, kind: _Kind) -> Run:
        settings: dict[str, Any] = self.model.settings(kind.task)
        further: dict[str, Any] = {
            "prompts": changed_in_use(self._prompts, kind.task, settings.get("protocol"), kind.variant),
            "stimuli": self._stimuli if kind.outside else "",
            "variant": variant_name(kind.variant),
        }
        further |= {"label": self._label, "code": getattr(self.model, "code", "")}
        stored = {"task": kind.task, "task_version": kind.version}
        return Run.from_settings(self.model.name, self.model.source, settings | further, **stored)

    def _mention_namesake_stimuli(self, stored: dict[str, dict[str, int]]) -> None:
        named = {item.trial_id for item in self.items if isinstance(item, Trial)}
        outside = [run for kind, run in self._runs.items() if kind.outside]
        if any(named.isdisjoint(stored[run.id]) and stored[run.id] for run in outside):
            self.summary.notes.append(
                "Other trials are stored under this stimulus folder's name, and will be pooled with these. "
                "If they are a different set, rename this folder or use another results folder."
            )


def _shown(trial: Trial) -> tuple[str, str, str]:
    """A variant that changes a picture also changes its name."""
    return trial.system, trial.prompt, trial.file_name


def pending_costs(store: Store, run: Run) -> dict[str, float]:
    with store.reading():
        begun = {
            trial_id: json.loads(turns)
            for trial_id, turns in store.execute("SELECT trial_id, turns FROM pending WHERE run = ?", run.id)
        }
        return {
            trial_id: sum(turn.get("cost") or 0 for turn in turns)
            for trial_id, turns in begun.items()
            if turns
        }


def shard_of(items: Sequence[Item], shard: str | None) -> Sequence[Item]:
    """Shard 0 is shard N, so that an array numbered from 0 or from 1 covers everything once."""
    if not shard:
        return items
    found = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", shard)
    share, shares = map(int, found.groups()) if found else (0, 0)
    if not shares or share > shares:
        raise VptError(
            f"Cannot read the shard {json.dumps(shard)}. Write I/N, with I from 1 to N, such as 2/8."
        )
    return items[(share - 1) % shares :: shares]
