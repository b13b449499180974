"""`vpt reproduce`."""

import argparse
from pathlib import Path

from vpt import tasks
from vpt.cli.flags import RESULTS
from vpt.errors import require_choice


def add_arguments(sub: argparse.ArgumentParser) -> None:
    sub.add_argument("--model", action="append", default=[], help="ask this model first; may be repeated")
    sub.add_argument("--preset", help="how much to ask it (default: smoke; less for a local model)")
    sub.add_argument("--seed", type=int, help="default: 0, or 1 for a model whose seed 0 replies are shipped")
    sub.add_argument(
        "--results", type=Path, metavar="DIR", help="a results folder or an exported CSV (default: results)"
    )
    sub.add_argument(
        "--only", action="append", metavar="GLOB", help="add only these models, or People; may be repeated"
    )
    sub.add_argument("--out", type=Path, default=Path("figures"), metavar="DIR", help="default: figures")
    sub.add_argument(
        "--scoring", choices=["careful", "exact"], default="careful", help="exact is the paper's"
    )


def main(args: argparse.Namespace) -> int:
    from vpt.analysis.gathering import RECORDED
    from vpt.query.models import DEFAULT_LOCAL
    from vpt.query.run import run
    from vpt.report.build import reproduce
    from vpt.results.store import FILE_NAME

    require_choice("preset", args.preset or "smoke", tasks.PRESETS)
    args.out.mkdir(parents=True, exist_ok=True)  # a bad path should fail before any call is paid for
    folder, complete = args.results or RESULTS, True
    for model in args.model:
        model = f"local:{DEFAULT_LOCAL}" if model == "local" else model
        # The shipped recordings already answer seed 0.
        seed = int(model in RECORDED) if args.seed is None else args.seed
        sampled = model.startswith("local:") and not args.preset
        for task in tasks.TASKS if sampled else [None]:
            limit = tasks.get(task).local_sample if task else None
            summary = run(
                model, task=task, limit=limit, preset=args.preset or "smoke", seed=seed, results=folder
            )
            print(summary, flush=True)
            complete &= summary.complete
    has_results = bool(args.results) or (folder / FILE_NAME).exists()
    print(f"Wrote {reproduce(folder if has_results else None, args.out, args.scoring, args.only)}")
    return 0 if complete else 1
