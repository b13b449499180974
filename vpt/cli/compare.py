"""`vpt compare`."""

import argparse
import sys
from typing import Any

from vpt.cli.flags import add_results_flag
from vpt.cli.reading import add_by_flag, add_scoring_flag, print_json

Row = dict[str, Any]


def add_arguments(sub: argparse.ArgumentParser) -> None:
    flag = sub.add_argument
    flag("a", metavar="A", help="a model or label, as `vpt score` names it")
    flag("b", metavar="B", help="another; the difference is B less A")
    add_results_flag(sub)
    add_by_flag(sub)
    flag("--task", action="append", metavar="NAME", help="only this task; may be repeated")
    flag("--detect", type=float, metavar="X", help="say how many pairs this difference needs (default: 0.05)")
    flag(
        "--fail-if-worse",
        type=float,
        metavar="X",
        help="exit 1 if B is shown to be worse by more than X, such as 0.02; 2 on too few pairs or an error",
    )
    add_scoring_flag(sub)
    flag("--json", action="store_true", help="print a list, with an object for each row")


def main(args: argparse.Namespace) -> int:
    from vpt.analysis.compare import compare

    options = {name: getattr(args, name) for name in ("by", "task", "detect", "fail_if_worse", "scoring")}
    table = compare(args.a, args.b, args.results, **options)
    rows: list[Any] = table.astype(object).where(table.notna(), None).to_dict("records")
    keys, notes = list(table.columns[: table.columns.get_loc("pairs")]), list(table.attrs["notes"])
    notes += [_on_changed(row, keys) for row in rows if row["changed_p"] is not None]
    if args.fail_if_worse is not None:
        notes += _gate(rows, keys, args.b, args.fail_if_worse)
    if args.json:
        print_json(table)
    else:
        print(f"Accuracy of {args.b} (B) less that of {args.a} (A), on the same scenes:")
        print(_as_text(rows, keys))
    for note in notes:
        print(note, file=sys.stderr if args.json else sys.stdout)
    sys.stdout.flush()  # so that a fault in writing is an error of this command
    return int(any(row.get("fails") for row in rows))


def _as_text(rows: list[Row], keys: list[str]) -> str:
    from vpt.analysis.score import aligned

    head = [*keys, "pairs", "A", "B", "B less A", "95% interval", "p", "could find", "needs"]
    cells = [
        [
            *("-" if row[key] is None else str(row[key]) for key in keys),
            f"{row['pairs']:,}",
            f"{row['accuracy_a']:.3f}",
            f"{row['accuracy_b']:.3f}",
            f"{row['difference']:+.3f}",
            f"{row['lower']:+.3f} to {row['upper']:+.3f}",
            _p(row["p"]),
            "none" if row["detectable"] is None else f"{row['detectable']:.3f}",
            f"{row['pairs_needed']:,}",
        ]
        for row in rows
    ]
    key = [
        "could find: the smallest true difference that these pairs would find 80% of the time.",
        f"needs: the pairs that a difference of {rows[0]['detect']:g} would need (--detect).",
    ]
    return "\n".join([*aligned([head, *cells], words=len(keys)), *key])


def _where(row: Row, keys: list[str]) -> str:
    return " ".join(str(row[key]) for key in keys if row[key] is not None)


def _p(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def _on_changed(row: Row, keys: list[str]) -> str:
    return (
        f"{_where(row, keys)}: {row['unchanged']:,} of the {row['pairs']:,} pairs are the same request. On "
        f"the {row['pairs'] - row['unchanged']:,} that changed, B less A is {row['changed_difference']:+.3f} "
        f"({row['changed_lower']:+.3f} to {row['changed_upper']:+.3f}; p {_p(row['changed_p'])})."
    )


def _gate(rows: list[Row], keys: list[str], model: str, margin: float) -> list[str]:
    corrected = f", allowing for {len(rows)} comparisons" if len(rows) > 2 else ""
    if failing := [row for row in rows if row["fails"]]:
        losses = "; ".join(f"on {_where(row, keys)} by at least {row['worse_by']:.3f}" for row in failing)
        return [f"FAIL: {model} is worse by more than {margin:g}{corrected}: {losses}."]
    weakest = min(rows, key=lambda row: row["lower"])
    lines = [f"PASS: {model} is not shown to be worse by more than {margin:g}{corrected}."]
    if weakest["lower"] < -margin:
        lines.append(
            f"That does not rule it out: on {_where(weakest, keys)} it may be {-weakest['lower']:.3f} worse."
        )
    return lines
