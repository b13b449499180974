"""Flags of the commands that read results."""

import argparse


def add_model_flag(sub: argparse.ArgumentParser) -> None:
    sub.add_argument(
        "--model",
        action="append",
        metavar="GLOB",
        help="only these models, such as 'step-*'; may be repeated",
    )


def add_scoring_flag(sub: argparse.ArgumentParser) -> None:
    sub.add_argument(
        "--scoring", choices=["careful", "exact"], default="careful", help="exact is the paper's"
    )
