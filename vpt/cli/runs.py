"""`vpt runs`."""

import argparse
import json
from pathlib import Path

from vpt.cli.flags import add_results_flag


def add_arguments(sub: argparse.ArgumentParser) -> None:
    add_results_flag(sub)
    sub.add_argument("--json", action="store_true", help="print an object for each run, with its settings")
    actions = sub.add_subparsers(dest="action", metavar="ACTION")
    rename = actions.add_parser("rename", help="give a run another name")
    rename.add_argument("old", metavar="OLD")
    rename.add_argument("new", metavar="NEW")
    remove = actions.add_parser("remove", help="remove a run and its replies, for good")
    remove.add_argument("name", metavar="NAME")
    remove.add_argument("--yes", action="store_true", help="without this, it only says what would go")
    for action in (rename, remove):
        action.add_argument("--results", type=Path, default=argparse.SUPPRESS, metavar="DIR")


def main(args: argparse.Namespace) -> None:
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
            runs = list_runs(store)
        if args.json or not runs:
            print(json.dumps(runs, indent=1) if args.json else "There are no runs.")
            return
        table = pd.DataFrame(runs).drop(columns="settings").astype({"cost": float})
        table["tasks"] = table["tasks"].str.join(", ")
        print(table.to_string(index=False, na_rep="-", float_format="${:,.4f}".format))
