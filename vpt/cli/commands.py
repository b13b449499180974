"""What each command does. Each imports what it needs when it runs, so that the others start quickly."""

import json
import shlex
import sys
import warnings
from argparse import Namespace
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import vpt
from vpt import tasks
from vpt.errors import VptError, require_choice
from vpt.results.study import sets_for_people
from vpt.tasks import choosing

if TYPE_CHECKING:
    import pandas as pd

RESULTS = Path("results")


def reproduce(args: Namespace) -> int:
    from vpt.analysis.gathering import RECORDED
    from vpt.query.models import DEFAULT_LOCAL
    from vpt.results.store import FILE_NAME

    folder, preset, complete = args.results or RESULTS, args.preset or "smoke", True
    require_choice("preset", preset, tasks.PRESETS)
    args.out.mkdir(parents=True, exist_ok=True)  # a bad path should fail before any call is paid for
    for model in args.model:
        model = f"local:{DEFAULT_LOCAL}" if model == "local" else model
        seed = int(model in RECORDED) if args.seed is None else args.seed  # the recordings answer seed 0
        sampled = model.startswith("local:") and not args.preset
        for task in tasks.TASKS if sampled else [None]:
            limit = tasks.get(task).local_sample if task else None
            summary = vpt.run(model, task=task, limit=limit, preset=preset, seed=seed, results=folder)
            print(summary, flush=True)
            complete &= summary.complete
    results = folder if args.results or (folder / FILE_NAME).exists() else None
    print(f"Wrote {vpt.report.reproduce(results, args.out, args.scoring, args.only)}")
    return 0 if complete else 1


def stimuli(args: Namespace) -> None:
    from vpt.results.stimulus_folder import METADATA, METADATA_AS_JSON, write_folder
    from vpt.results.training import TEST_SEED, for_training, write_training
    from vpt.tasks.prompts import load_prompts

    lmms, is_training = args.format == "lmms-eval", args.format == "trl"
    if args.no_images and (lmms or is_training):
        raise VptError(f"{args.format} needs the pictures. Leave out --no-images.")
    default_seed = 1 if is_training else TEST_SEED
    seeds, prompts = args.seed or [default_seed], load_prompts(args.prompts)
    if is_training and TEST_SEED in seeds:
        raise VptError(f"Seed {TEST_SEED} is the tests', so it is never trained on. Give another --seed.")
    tasks.require_limit(args.limit)
    keys = _select(args, tasks.load_named(args.task), seed=seeds)
    if is_training:
        count = write_training(_chosen(keys, prompts, args, keep=for_training), args.out)
    else:
        if args.where:
            keys = [tasks.TrialId.parse(trial.trial_id) for trial in _chosen(keys, prompts, args)]
        keys = keys[: args.limit]
        write_folder(keys, prompts, args.out, images=not args.no_images, lmms=lmms)
        count = len(keys)
    print(f"Wrote {count:,} trials to {args.out / (METADATA_AS_JSON if is_training else METADATA)}")
    if is_training:
        print("It leaves out text trials, and every scene that the test seed has, so all the avatar task.")
    if args.limit and count < args.limit:
        more = "another --seed" if args.preset == "paper" else "--preset paper, or another --seed"
        print(
            f"--limit {args.limit:,} is beyond the {args.preset} preset, which has {count:,} such "
            f"trials. For more, use {more}."
        )
    if lmms:
        print(
            f"Next: lmms-eval --include_path {shlex.quote(str(args.out))} --tasks vpt --model MODEL "
            "--log_samples --output_path logs\nThen: vpt import logs"
        )


def run(args: Namespace) -> int:
    summary = vpt.run(**vars(args) | {"seed": args.seed or 0})
    print(summary)
    return 0 if summary.complete or args.dry_run or args.write_requests else 1


def runs(args: Namespace) -> None:
    import pandas as pd

    from vpt.results.loading import open_results
    from vpt.results.manage import list_runs, remove_run, rename_run

    if args.action == "rename":
        rename_run(args.results, args.old, args.new)
        print(f"{args.old} is now {args.new}.")
    elif args.action == "remove":
        replies = remove_run(args.results, args.name, confirmed=args.yes)
        print(f"Removed {args.name} and its {replies:,} replies.")
    else:
        with open_results(args.results) as store:
            listed = list_runs(store)
        if args.json or not listed:
            print(json.dumps(listed, indent=1) if args.json else "There are no runs.")
            return
        table = pd.DataFrame(listed).drop(columns="settings").astype({"cost": float})
        table["tasks"] = table["tasks"].str.join(", ")
        print(table.to_string(index=False, na_rep="-", float_format="${:,.4f}".format))


def export(args: Namespace) -> None:
    from vpt.results.export import export

    export(args.results, sys.stdout)


def import_(args: Namespace) -> None:
    from vpt.query.batch_files import import_output
    from vpt.results.importers import import_files

    tasks.load_named(args.task)
    print(import_files(args.files, args.results, args.model, stimuli=args.stimuli, take_batch=import_output))


def score(args: Namespace) -> None:
    from vpt.analysis.score import card

    table = vpt.score(**_flags(args, without=["json"]))
    if args.json:
        _print_json(_rows(table), table.attrs["notes"])
    else:
        print(card(table))


def compare(args: Namespace) -> int:
    from vpt.cli import comparison

    table = vpt.compare(**_flags(args, without=["json"]))
    rows, keys = _rows(table), list(table.columns[: table.columns.get_loc("pairs")])
    notes = [*table.attrs["notes"], *comparison.on_changed(rows, keys)]
    if args.fail_if_worse is not None:
        notes += comparison.gate(rows, keys, args.b, args.fail_if_worse)
    if args.json:
        _print_json(rows, notes)
    else:
        print(*comparison.table(rows, keys, args.a, args.b), *notes, sep="\n")
    return int(any(row.get("fails") for row in rows))


def diagnose(args: Namespace) -> None:
    from vpt.analysis.diagnosis.diagnose import findings_table
    from vpt.results.csv_io import defuse

    if not (args.results or args.published or RESULTS.exists()):
        # Only a person at a bare command gets the example: a script must not take it for its own results.
        if any(vars(args).values()):
            raise VptError("There are no results here. Collect some with `vpt run`, or try `--published`.")
        note = "There are no results here yet, so this is the verdict on a published model.\n"
        print(note, file=sys.stderr)
        args.published = True
    results = args.results or RESULTS
    verdicts = vpt.diagnose(results, model=args.model, task=args.task, published=args.published)
    if args.csv:
        table = findings_table(verdicts).map(lambda cell: defuse(cell) if isinstance(cell, str) else cell)
        table.to_csv(sys.stdout, index=False, lineterminator="\n")
    else:
        print(json.dumps(verdicts.to_dict("records"), indent=2, allow_nan=False) if args.json else verdicts)


def report(args: Namespace) -> None:
    print(f"Wrote {vpt.report(**vars(args))}")


def experiment(args: Namespace) -> None:
    from vpt.experiment.site import NO_CONSENT, build_site

    named = tasks.load_named(args.task)
    known = {task: sets_for_people(tasks.get(task)) for task in named or tasks.TASKS}
    for name in args.sets or ():
        require_choice("set for people", name, [choice for sets in known.values() for choice in sets])
    keys, options = _select(args, named), _flags(args, without=["task", "out"])
    options["seed"] = args.seed or 0
    for task in dict.fromkeys(key.task for key in keys):
        asked = {key.question for key in keys if key.task == task}
        options["sets"] = [name for name in args.sets or () if name in known[task]]
        options["questions"] = [name for name in args.questions or () if name in asked]
        with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
            warnings.filterwarnings("ignore", NO_CONSENT)  # said once, below
            site = build_site(task, args.out / task if len(known) > 1 else args.out, **options)
        short = f" (all that the {args.preset} preset has)" if site.trials < (args.limit or 0) else ""
        print(f"{task}: {site.trials:,} trials{short}. Open {site.page}")
        if args.task_version is None and site.study.version != tasks.get(task).version:
            print(
                f"It stays on version {site.study.version} of the task, so that sittings already begun go "
                f"on. For the newest, give --task-version {tasks.get(task).version}."
            )
        for warning in caught:
            print(f"Warning: {warning.message}", file=sys.stderr)
    if args.consent is None:
        print(f"Warning: {NO_CONSENT}", file=sys.stderr)


def _chosen(
    keys: list[tasks.TrialId], prompts: Mapping[str, str], args: Namespace, keep: Callable = iter
) -> Iterable[tasks.Trial]:
    """Makes the trials that pass `--where` and `keep`. A bar counts up to any `--limit`, or else all keys."""
    from tqdm.auto import tqdm

    bar = partial(tqdm, unit="trial", disable=None, leave=False)

    def kept(keys: Iterable[tasks.TrialId]) -> Iterable[tasks.Trial]:
        made = (tasks.make_trial(key, prompts) for key in keys)
        return keep(choosing.where(made, args.where) if args.where else made)

    if args.limit:
        return bar(islice(kept(keys), args.limit), total=min(args.limit, len(keys)))
    return kept(bar(keys))


def _select(args: Namespace, named: list[str], **more: Any) -> list[tasks.TrialId]:
    """Gives the trials of these tasks that the flags choose."""
    chosen = {"sets": args.sets, "questions": args.questions, "variant": args.variant}
    return tasks.select(named, args.preset, version=args.task_version, **chosen, **more)


def _flags(args: Namespace, without: list[str]) -> dict[str, Any]:
    return {name: value for name, value in vars(args).items() if name not in without}


def _rows(table: "pd.DataFrame") -> list[Any]:
    """Lists a frame's rows, with None for what is missing."""
    return table.astype(object).where(table.notna(), None).to_dict("records")


def _print_json(rows: list[dict[str, Any]], notes: list[str]) -> None:
    print(json.dumps(rows, indent=1, allow_nan=False))
    for note in notes:
        print(note, file=sys.stderr)
