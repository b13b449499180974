"""What `vpt compare` prints. `keys` are the columns that say which trials a row is of."""

from typing import Any

from vpt.analysis.score import aligned

Row = dict[str, Any]


def table(rows: list[Row], keys: list[str], a: str, b: str) -> list[str]:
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
    return [
        f"Accuracy of {b} (B) less that of {a} (A), on the same scenes:",
        *aligned([head, *cells], words=len(keys)),
        "could find: the smallest true difference that these pairs would find 80% of the time, if any.",
        f"needs: the pairs that a difference of {rows[0]['detect']:g} would need (--detect).",
    ]


def on_changed(rows: list[Row], keys: list[str]) -> list[str]:
    """Gives the difference on only the pairs that differ, where a variant leaves some requests the same."""
    return [
        f"{_where(row, keys)}: {row['unchanged']:,} of the {row['pairs']:,} pairs are the same request. On "
        f"the {row['pairs'] - row['unchanged']:,} that changed, B less A is {row['changed_difference']:+.3f} "
        f"({row['changed_lower']:+.3f} to {row['changed_upper']:+.3f}; p {_p(row['changed_p'])})."
        for row in rows
        if row["changed_p"] is not None
    ]


def gate(rows: list[Row], keys: list[str], model: str, margin: float) -> list[str]:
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


def _where(row: Row, keys: list[str]) -> str:
    return " ".join(str(row[key]) for key in keys if row[key] is not None)


def _p(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"
