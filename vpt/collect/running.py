"""`run`: put a model through trials, asking only what its results folder lacks."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from tqdm.auto import tqdm

from vpt import tasks
from vpt.collect import live
from vpt.collect.arguments import check_arguments
from vpt.collect.batch import write_request_files
from vpt.collect.batch_api import run_batches
from vpt.collect.estimate import estimate
from vpt.collect.in_process import ask_in_process
from vpt.collect.plan import HARD, Item, Plan, shard_of
from vpt.collect.rounds import Rounds, ask_in_rounds, estimate_rounds, refuse
from vpt.collect.summary import Summary
from vpt.errors import VptError
from vpt.query.function import Question
from vpt.query.hosted import Hosted
from vpt.query.models import open_given
from vpt.query.options import Options, require_count, require_number
from vpt.query.resume import Resume
from vpt.results.stimulus_folder import read_folder
from vpt.results.store import FILE_NAME, Store
from vpt.tasks import variants
from vpt.tasks.prompts import load_prompts


def run(
    model: str | Callable[[Question], str],
    *,
    name: str | None = None,
    label: str | None = None,
    same_model: bool = False,
    task: tasks.TaskOrFile | Sequence[tasks.TaskOrFile] | None = None,
    preset: str | Rounds = "quick",
    seed: int = 0,
    limit: int | None = None,
    sets: str | Sequence[str] | None = None,
    questions: str | Sequence[str] | None = None,
    variant: variants.Given = None,
    task_version: int | None = None,
    results: str | Path = "results",
    stimuli: str | Path | None = None,
    prompts: str | Path | None = None,
    shard: str | None = None,
    concurrency: int = 8,
    max_cost: float | None = None,
    dry_run: bool = False,
    batch: bool = False,
    write_requests: str | Path | None = None,
    progress: bool | None = None,
    **options: Any,
) -> Summary:
    """Asks `model` the trials that `results` has no reply to, and stores each reply as it arrives.

    `model` is a model's name, or a function, which needs a `name`. A function is given one object with
    `trial_id`, `image` (a Pillow image, or None), `system`, `prompt` and `options`, and returns its reply.

    The other arguments are the flags of `vpt run`; `options` are label, base_url, api_key_env, api, protocol,
    max_tokens, temperature, reasoning_effort, extra_body, price, timeout and server_name. `progress` None
    shows a bar on a terminal or in a notebook. Print the summary; its `complete` says whether every
    trial has a reply. What stops a run raises VptError.
    The preset "adaptive" asks until the verdict is settled, and prints that.
    """
    check_arguments(dict(locals()))
    require_count("--concurrency", concurrency)
    require_number("--max-cost", max_cost, 0)
    require_count("--limit", limit)
    wording, stimuli_name = load_prompts(prompts), ""
    names = tasks.load_named(task)
    chosen: dict[str, Any] = {"sets": sets, "limit": limit, "questions": questions, "variant": variant}

    rounds = preset if isinstance(preset, Rounds) else None
    if rounds:
        refuse(batch=batch, write_requests=write_requests, shard=shard, stimuli=stimuli)

    def whole(version: int | dict[str, int] | None) -> Sequence[Item]:
        if isinstance(preset, Rounds):
            return preset.at_most(names, seed, version=version, **chosen)
        return tasks.select(names, preset, seed, version=version, **chosen)

    def select(version: int | dict[str, int] | None) -> Sequence[Item]:
        return shard_of(whole(version), shard)

    found: Sequence[Item]
    if stimuli is None:
        if not names and isinstance(model, str) and model.startswith("strategy:"):
            names = _tasks_with(model.removeprefix("strategy:"), sets, questions, variant, task_version)
            if rounds:  # as for any other model
                names = [name for name in names if tasks.get(name).screen] or names
        found = whole(task_version)
    else:
        stimuli_name, found = read_folder(Path(stimuli), wording, names, version=task_version, **chosen)
    notes = []
    if limit and limit > len(found) and isinstance(preset, str):
        notes.append(_beyond_limit(limit, len(found), preset if stimuli is None else None))
    asked_sets = {item.set for item in found}
    if unasked := [name for name in tasks.as_list(sets) if name not in asked_sets]:
        notes.append(
            f"Nothing of {', '.join(unasked)} is asked: --preset, --question or --limit leaves it out."
        )
    if write_requests:
        options["api"] = options.get("api") or "chat"  # vLLM's batch runner takes no other
    asked, label = open_given(model, name, label, Options(**options), wording)
    plan = Plan(
        asked, shard_of(found, shard), wording, stimuli_name, bool(rounds) or preset == "screen", label
    )
    _check_money(plan, max_cost, batch or bool(write_requests), options.get("extra_body") or {})
    if batch and asked.price:
        asked.price = asked.price.halved()

    def summary() -> Summary:
        if rounds and (dry_run or plan.summary.verdict):  # no accuracy is shown
            plan.summary.notes.remove(HARD)
        elif rounds:
            notes.append("The findings are not settled. `vpt diagnose` gives the verdict so far.")
        plan.summary.notes += notes
        return plan.summary

    def resume(store: Store) -> None:
        with store.transaction("DEFERRED" if dry_run else "IMMEDIATE"):
            stored = Resume(store, same_model)
            if stimuli is None and task_version is None:
                plan.go_on(stored, select)
            plan.name_runs(stored, save=not dry_run)

    folder = Path(results)
    has_store = folder.is_file() or (folder / FILE_NAME).exists()
    if dry_run:
        with Store(folder if has_store else None) as kept:
            resume(kept)
            if rounds:
                plan.summary.estimate = estimate_rounds(rounds, plan, kept)
            else:
                plan.summary.estimate = estimate(plan, plan.missing(kept) if kept else plan.items, kept)
        return summary()
    if isinstance(asked, Hosted) and not has_store and not write_requests:
        asked.service.require_key()  # before a folder is made
    with Store(folder, create=True) as store:
        resume(store)
        try:
            if write_requests:
                write_request_files(plan, store, Path(write_requests))
            elif batch:
                run_batches(plan, store, max_cost)
            else:
                # Two runs at once would each spend the whole cap, so capped runs of one model take turns.
                with nullcontext() if max_cost is None else store.claims.hold(f"cap on {asked.name} {shard}"):
                    ask_now(plan, store, progress, int(concurrency), max_cost, notes, rounds)
        except (VptError, KeyboardInterrupt) as stop:
            if plan.summary.replies:
                stop.add_note(str(summary()))
            raise
    return summary()


def ask_now(
    plan: Plan,
    store: Store,
    progress: bool | None,
    concurrency: int,
    max_cost: float | None,
    notes: Sequence[str] = (),
    rounds: Rounds | None = None,
) -> None:
    missing = plan.items if rounds else plan.missing(store)
    hidden = None if progress is None else not progress
    total = None if rounds else len(plan.items)
    done = len(plan.items) - len(missing)
    with tqdm(total=total, initial=done, unit="trial", leave=False, disable=hidden) as bar:
        for note in [*plan.summary.notes, *notes] if not bar.disable else []:
            bar.write(note)  # while there is still time to stop

        def ask(items: Sequence[Item]) -> None:
            if isinstance(plan.model, Hosted):
                live.ask_hosted(plan, items, store, bar, concurrency, max_cost)
            else:
                ask_in_process(plan, items, store, bar)

        if rounds:
            ask_in_rounds(rounds, plan, store, lambda: ask(plan.missing(store)))
        else:
            ask(missing)


def _tasks_with(
    strategy: str,
    sets: str | Sequence[str] | None,
    questions: str | Sequence[str] | None,
    variant: variants.Given,
    version: int | None,
) -> list[str]:
    """Of the tasks that a run would ask, those that have the strategy."""
    usual = tasks.select(None, "smoke", 0, None, sets, questions=questions, variant=variant, version=version)
    having = [name for name in tasks.TASKS if strategy in tasks.strategies(name)]
    return [name for name in having if any(key.task == name for key in usual)]


def _beyond_limit(limit: int, found: int, preset: str | None) -> str:
    beyond = f"--limit {limit:,} is more than the {found:,} trials"
    if preset is None:
        return f"{beyond} that the stimulus folder has."
    larger = "" if preset == "paper" else "--preset paper, or "
    return f"{beyond} that the {preset} preset has. For more, use {larger}another --seed."


def _check_money(plan: Plan, max_cost: float | None, batched: bool, extra_body: dict[str, Any]) -> None:
    unbounded = {"max_tokens", "max_completion_tokens", "max_output_tokens", "n"} & set(extra_body)
    if max_cost is not None and unbounded:
        raise VptError(
            f"--max-cost cannot hold if --extra-body sets {min(unbounded)}. Use --max-tokens instead."
        )
    if batched and not isinstance(plan.model, Hosted):
        raise VptError(f"{plan.model.name} runs in this process, so it takes no batches. Run it without.")
    if max_cost is not None and plan.model.price is None:
        raise VptError(
            f"--max-cost needs the price of {plan.model.name}, which is not known. Give it in dollars per "
            "million tokens with --price INPUT,OUTPUT."
        )
