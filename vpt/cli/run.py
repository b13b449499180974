"""`vpt run`."""

import argparse
import json
from pathlib import Path
from typing import Any

from vpt.cli.flags import add_results_flag, add_trial_flags
from vpt.tasks import PRESETS


def add_arguments(sub: argparse.ArgumentParser) -> None:
    sub.add_argument(
        "--model",
        required=True,
        help="an OpenAI name; anthropic:NAME, gemini:NAME, openrouter:NAME or ollama:NAME; any name with "
        "--base-url; local[:NAME]; python:MODULE:FUNCTION; or strategy:NAME",
    )
    sub.add_argument(
        "--label", metavar="NAME", help="what results call this model with these settings, for good"
    )
    sub.add_argument("--same-model", action="store_true", help="go on after a harmless edit to a function")
    add_results_flag(sub)
    trials = add_trial_flags(sub, (*PRESETS, "adaptive"))
    trials.add_argument(
        "--stimuli", type=Path, metavar="DIR", help="ask this folder's trials, not a preset's"
    )
    trials.add_argument("--shard", metavar="I/N", help="ask only the Ith of N equal shares")
    _add_asking_flags(sub)


def _add_asking_flags(parser: Any) -> None:
    flag = parser.add_argument_group("asking").add_argument
    flag("--base-url", metavar="URL", help="an OpenAI-compatible server, such as http://localhost:8000/v1")
    flag("--api-key-env", metavar="NAME", help="the environment variable that holds this server's key")
    flag("--server-name", metavar="NAME", help="store this in place of the address, so that shards pool")
    flag("--api", choices=["responses", "chat"], help="default: responses for OpenAI, chat for any other")
    flag("--protocol", choices=["tools", "direct"], help="default: as in the task's paper")
    flag("--concurrency", type=int, default=8, metavar="N", help="calls in flight (default: 8)")
    flag("--max-tokens", type=int, metavar="N", help="the most that one call may generate")
    flag("--temperature", type=float, metavar="T")
    flag("--reasoning-effort", metavar="LEVEL")
    flag("--extra-body", type=_json, metavar="JSON", help="more fields for each request; null drops one")
    flag("--timeout", type=float, default=600, metavar="SECONDS", help="for one call (default: 600)")
    flag = parser.add_argument_group("money").add_argument
    flag("--dry-run", action="store_true", help="print trials, tokens and dollars, and call nothing")
    flag(
        "--max-cost", type=float, metavar="USD", help="the most that these trials may cost, resumes included"
    )
    flag("--price", metavar="IN,OUT", help="dollars per million tokens, for a model whose price is not known")
    flag("--batch", action="store_true", help="use OpenAI's Batch API, at half price")
    flag(
        "--write-requests", type=Path, metavar="DIR", help="write request files for `vllm run-batch` instead"
    )


def _json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise argparse.ArgumentTypeError("""give a JSON object, such as '{"top_p": 0.9}'""") from None


def main(args: argparse.Namespace) -> int:
    from vpt.query.run import run

    summary = run(**{name: value for name, value in vars(args).items() if name != "command"})
    print(summary)
    return 0 if summary.complete or args.dry_run or args.write_requests else 1
