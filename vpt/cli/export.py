"""`vpt export`."""

import argparse
import sys

from vpt.cli.flags import add_results_flag


def add_arguments(sub: argparse.ArgumentParser) -> None:
    add_results_flag(sub)


def main(args: argparse.Namespace) -> None:
    from vpt.results.export import export

    export(args.results, sys.stdout)
    sys.stdout.flush()
