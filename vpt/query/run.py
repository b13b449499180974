"""`run`: put a model through trials, asking only what its results folder lacks."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tqdm.auto import tqdm

from vpt import tasks
from vpt.errors import VptError
from vpt.query import rounds
from vpt.query.batch import run_batches
from vpt.query.batch_files import write_request_files
from vpt.query.budget import Budget
from vpt.query.estimate import estimate
from vpt.query.function import Function
from vpt.query.hosted import Hosted
from vpt.query.models import Model, StrategyModel, open_given
from vpt.query.options import Options, require_count, require_number
from vpt.query.plan import Plan, TrialOrId, id_of
from vpt.query.summary import Summary, summarise
from vpt.query.workers import open_workers
from vpt.results.stimulus_folder import PICTURE_CHANGES, read_folder
from vpt.results.store import FILE_NAME, Store
from vpt.tasks import variants
from vpt.tasks.prompts import load_prompts


def run(
    model: str | Function,
    *,
    name: str | None = None,
    label: str | None = None,
    same_model: bool = False,
    results: str | Path = "results",
    task: tasks.TaskOrFile | Sequence[tasks.TaskOrFile] | None = None,
    preset: str = "quick",
    seed: int | Sequence[int] = 0,
    limit: int | None = None,
    sets: str | Sequence[str] | None = None,
    questions: str | Sequence[str] | None = None,
    variant: variants.Given = None,
    task_version: int | None = None,
    stimuli: str | Path | None = None,
    prompts: str | Path | None = None,
    shard: str | None = None,
    base_url: str | None = None,
    api_key_env: str | None = None,
    server_name: str | None = None,
    api: str | None = None,
    protocol: str | None = None,
    concurrency: int = 8,
    max_tokens: int | None = None,
    temperature: float | None = None,
    reasoning_effort: str | None = None,
    extra_body: dict[str, Any] | None = None,
    timeout: float = 600,
    price: str | None = None,
    max_cost: float | None = None,
    dry_run: bool = False,
    batch: bool = False,
    write_requests: str | Path | None = None,
    progress: bool | None = None,
) -> Summary:
    """Asks `model` the trials that `results` has no reply to, and stores each reply as it arrives.

    `model` is a model's name, or a function, which needs a `name`. A function is given one object with
    `trial_id`, `image` (a Pillow image, or None), `system`, `prompt` and `options`, and returns its reply,
    or a mapping from options to their probabilities.

    The other arguments are the flags of `vpt run`. `progress` None shows a bar if someone is watching.
    Print the summary; its `complete` says whether every trial has a reply. What stops a run raises VptError.
    The preset "adaptive" asks until the verdict is settled, and prints that.
    """
    require_count("--concurrency", concurrency)
    require_number("--max-cost", max_cost, 0)
    require_count("--limit", limit)
    if is_adaptive := preset == "adaptive":
        rounds.refuse(batch=batch, write_requests=write_requests, shard=shard, stimuli=stimuli)
    wording, names = load_prompts(prompts), tasks.load_named(task)
    chosen: dict[str, Any] = {"sets": sets, "limit": limit, "questions": questions, "variant": variant}
    if not names and not stimuli and isinstance(model, str) and model.startswith("strategy:"):
        names = _tasks_with(model.removeprefix("strategy:"), chosen, task_version, preset)

    def select(version: int | dict[str, int] | None) -> Sequence[TrialOrId]:
        return tasks.select(names, "screen" if is_adaptive else preset, seed, version=version, **chosen)

    folder_name, found = "", select(task_version) if stimuli is None else []
    if stimuli is not None:
        folder_name, found = read_folder(Path(stimuli), wording, names, version=task_version, **chosen)
    options = Options(
        base_url=base_url,
        api_key_env=api_key_env,
        server_name=server_name,
        api=api or ("chat" if write_requests else None),  # vLLM's batch runner takes no other
        protocol=protocol,
        max_tokens=max_tokens,
        temperature=temperature,
        reasoning_effort=reasoning_effort,
        extra_body=extra_body,
        timeout=timeout,
        price=price,
    )
    asked, label = open_given(model, name, label, options, wording)
    _check_money(asked, max_cost, batch or bool(write_requests), extra_body or {})
    if batch and asked.price:
        asked.price = asked.price.halved()
    items = _shard_of(found, shard)
    has_store = Path(results).is_file() or Path(results, FILE_NAME).exists()
    if isinstance(asked, Hosted) and not (has_store or dry_run or write_requests):
        asked.service.require_key()  # before a folder is made
    for task_name in dict.fromkeys(item.task for item in items) if isinstance(asked, StrategyModel) else ():
        asked.settings(task_name)  # likewise, refuses a strategy that the task lacks

    with Store(None if dry_run and not has_store else results, create=not dry_run) as store:
        plan = Plan(asked, items, store, wording, label=label, stimuli=folder_name, dry_run=dry_run)
        is_free_to_choose = stimuli is None and task_version is None
        plan.find_runs(
            same_model, (lambda version: _shard_of(select(version), shard)) if is_free_to_choose else None
        )
        plan.notes += _cautions(
            plan, found, None if is_adaptive else limit, sets, None if stimuli else preset
        )
        if dry_run:
            said = rounds.estimate_rounds(plan) if is_adaptive else estimate(plan, plan.missing(plan.items))
            summary = summarise(plan)
            summary.estimate, summary.notes = said, plan.notes
            return summary
        budget, verdict = Budget(int(concurrency), max_cost), ""
        try:
            with plan.lock(shard):
                if write_requests:
                    write_request_files(plan, Path(write_requests))
                elif batch:
                    run_batches(plan, budget)
                else:
                    verdict = _ask_now(plan, budget, progress, is_adaptive)
        except (VptError, KeyboardInterrupt) as stop:
            if (summary := summarise(plan)).replies or summary.cost:
                stop.add_note(str(summary))
            raise
        summary = summarise(plan)
        summary.verdict = verdict
        return summary


def _ask_now(plan: Plan, budget: Budget, progress: bool | None, is_adaptive: bool) -> str:
    """Asks the plan's trials, and gives the verdict of an adaptive run."""
    total, hidden = None if is_adaptive else len(plan.items), None if progress is None else not progress
    with tqdm(total=total, unit="trial", leave=False, disable=hidden) as bar:
        for note in [] if bar.disable else plan.notes:
            bar.write(note)  # while there is still time to stop
        with open_workers(plan, budget, bar) as workers:
            if is_adaptive:
                return rounds.ask_in_rounds(plan, workers)
            workers.ask(plan.items)
    return ""


def _tasks_with(strategy: str, chosen: dict[str, Any], version: int | None, preset: str) -> list[str]:
    """Of the tasks that a run would ask, those that have the strategy."""
    chosen = chosen | {"limit": None}
    usual = {
        key.task
        for key in tasks.select(
            None, "screen" if preset in ("screen", "adaptive") else "smoke", version=version, **chosen
        )
    }
    return [name for name in tasks.TASKS if name in usual and strategy in tasks.strategies(name)]


def _shard_of(items: Sequence[TrialOrId], shard: str | None) -> Sequence[TrialOrId]:
    """Shard 0 is shard N, so that an array numbered from 0 or from 1 covers everything once."""
    if not shard:
        return items
    found = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", str(shard))
    share, shares = map(int, found.groups()) if found else (0, 0)
    if not shares or share > shares:
        raise VptError(f"Cannot read the shard {shard!r}. Write I/N, with I from 1 to N, such as 2/8.")
    return items[(share - 1) % shares :: shares]


def _cautions(
    plan: Plan,
    found: Sequence[TrialOrId],
    limit: int | None,
    sets: str | Sequence[str] | None,
    preset: str | None,
) -> list[str]:
    """How the run differs from what the user may expect. `preset` is None for a stimulus folder."""
    notes = []
    if limit and limit > len(found):
        larger = "" if preset == "paper" else "--preset paper, or "
        holder = (
            f"{preset} preset has. For more, use {larger}another --seed" if preset else "stimulus folder has"
        )
        notes.append(f"--limit {limit:,} is more than the {len(found):,} trials that the {holder}.")
    if unasked := sorted(set(tasks.as_list(sets)) - {item.set for item in found}):
        notes.append(
            f"Nothing of {', '.join(unasked)} is asked: --preset, --question or --limit leaves it out."
        )
    if changed := sum(PICTURE_CHANGES in getattr(item, "conditions", ()) for item in plan.items):
        notes.append(
            f"{changed:,} pictures are sent as a viewer shows them: upright, and on a plain ground if "
            "transparent, which hides a mark of that colour. See the column picture_changes."
        )
    stored = {
        row[0] for run in plan.runs.values() if run.stimuli for row in plan.store.rows_of(run, "results", "1")
    }
    if stored and stored.isdisjoint(map(id_of, found)):
        notes.append(
            "Other trials are stored under this stimulus folder's name, and will be pooled with these. "
            "If they are a different set, rename this folder or use another results folder."
        )
    if isinstance(plan.model, Hosted):
        notes += dict.fromkeys(note for run in plan.runs.values() for note in plan.model.warnings(run.task))
    return notes


def _check_money(model: Model, max_cost: float | None, batched: bool, extra_body: dict[str, Any]) -> None:
    unbounded = {"max_tokens", "max_completion_tokens", "max_output_tokens", "n"} & set(extra_body)
    if max_cost is not None and unbounded:
        raise VptError(
            f"--max-cost cannot hold if --extra-body sets {min(unbounded)}. Use --max-tokens instead."
        )
    if batched and not isinstance(model, Hosted):
        raise VptError(f"{model.name} runs in this process, so it takes no batches. Run it without.")
    if max_cost is not None and model.price is None:
        raise VptError(
            f"--max-cost needs the price of {model.name}, which is not known. Give it in dollars per "
            "million tokens with --price INPUT,OUTPUT."
        )
