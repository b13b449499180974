"""Picks and counts answers for check_verdicts.py, in the tables of real_responders.py."""

import math
import re
from collections.abc import Iterator

import pandas as pd

from benchmarks.geometry import apart

Z = 3.29  # for 99.9% intervals
Faults = Iterator[str]  # the counts that contradict a statement


def interval(marks: pd.Series) -> tuple[float, float]:
    """Wilson's."""
    count, total = marks.sum(), len(marks)
    spread = Z * math.sqrt(count * (total - count) / max(total, 1) + Z**2 / 4)
    return (count + Z**2 / 2 - spread) / (total + Z**2), (count + Z**2 / 2 + spread) / (total + Z**2)


def counted(marks: pd.Series) -> str:
    return f"{marks.sum():,} of {len(marks):,}"


def within(what: str, marks: pd.Series, least: float = 0, most: float = 1) -> Faults:
    lower, upper = interval(marks)
    if len(marks) and (upper < least - 1e-9 or lower > most + 1e-9):
        yield f"{what} {counted(marks)}, not {max(least, 0):.0%} to {min(most, 1):.0%}"


def quoted(stated: dict, marks: pd.Series) -> Faults:
    if stated["n"] != len(marks) or abs(stated["accuracy"] - marks.mean()) > 1e-6:
        yield f"it was right on {counted(marks)}"


def worse(inside: pd.DataFrame, outside: pd.DataFrame) -> Faults:
    if not inside["right"].mean() < outside["right"].mean():
        yield f"right there on {counted(inside['right'])}, and elsewhere on {counted(outside['right'])}"


def parts(rows: pd.DataFrame, by: str | None = "target") -> Iterator[tuple[str, pd.DataFrame]]:
    """The rows as a whole, in each range of headings, and for each value of `by`."""
    yield "in all", rows
    for start, part in rows.groupby(rows["turn"].clip(upper=179) // 45 * 45):
        yield f"turned {start:g}–{start + 45:g}° either way", part
    for start, part in rows.groupby(rows["angle"].astype(float) // 45 * 45):
        yield f"at {start:g}–{start + 45:g}° clockwise", part
    for value, part in rows.groupby(by) if by else ():
        yield f"where the {by} is {value}", part


def picked(rows: pd.DataFrame, words: str) -> pd.Series:
    """The trials that a table's column or a note's "when ..." means. A column's bin lacks its lower edge."""
    numbers = [float(one) for one in re.findall(r"\d+", words)]
    if answer := re.search(r"answer is (.+)", words):
        return rows["target"] == answer[1]
    if "side-on" in words:
        return apart(rows["turn"], 90) <= (0 if "exactly" in words else numbers[0] if numbers else 45)
    if "up or down" in words:
        return apart(rows["turn"], 90) >= 45
    if "a corner" in words:
        return (rows["angle"] % 90).between(25, 65)
    if not numbers:
        return rows["demand"] == words
    low, high = 0 if "or less" in words else numbers[0], 180 if "or more" in words else numbers[-1]
    is_open = "–" in words and low > 0
    if "clockwise" in words:
        inside = (rows["angle"] - low) % 360 <= (high - low) % 360
        inside &= (rows["angle"] > 0) | (not is_open)
        return inside & (rows["angle"] != low) if is_open else inside
    return rows["turn"].between(low, high, "right" if is_open else "both")


def named(rows: pd.DataFrame, place: str) -> pd.DataFrame:
    """The questions that a place such as "Level 2 (left/right, 6/9)" names."""
    has_all_tests = place.startswith("every ") or rows["label"].nunique() == 1
    is_named = rows["label"].isin(re.split(r" \(|\) and |\)|, |: ", place))
    return rows[is_named | (has_all_tests & (rows["level"] != "Control"))]


def baseline(rows: pd.DataFrame) -> float:
    return max(rows["own_view_scores"].mean(), rows["chance"].mean())
