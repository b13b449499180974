"""A verdict in words, to be read in ten seconds, for the terminal, the notebooks and the report."""

import textwrap
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from vpt.analysis.diagnosis.findings import Finding, withheld
from vpt.analysis.diagnosis.levels import PASS, SURELY_ABOVE, Level, Reason
from vpt.analysis.diagnosis.likelihood import AskedQuestion
from vpt.analysis.diagnosis.verdict import Verdict
from vpt.analysis.display import display_name, printable
from vpt.analysis.score import aligned

WIDTH = 110
FEWEST_FOR_A_SHARE = 5  # trials; fewer are shown as a count
KEY = (
    "Brackets hold 95% intervals. A level is open until it clearly passes or fails.\n"
    "A finding's share is of the trials that call for that step."
)
ADVICE: dict[Reason, str] = {
    "no tests": "No test trial has a reply. Ask some.",
    "all failed": "No test trial has a reply. Run it again.",
    "many failed": "Too many calls failed to tell. Run it again to ask them.",
    "invalid": "Most replies name no option. Read some, and change the prompt or --protocol.",
    "too easy": "These trials can be answered without taking the other's view. Ask the plain ones.",
    "few trials": "More trials would settle it: ask more sets, a larger preset or another seed.",
    "few people": "More people would settle it.",
    "few at a turn": "{level} has too few replies with the figure turned {start}° to {end}°. Ask more there.",
}
VerdictRow = Mapping[Any, Any]


def share(right: float, total: int) -> str:
    return f"{right / total:.0%}" if total >= FEWEST_FOR_A_SHARE else f"{round(right)}/{total}"


def _with_interval(accuracy: float, lower: float, upper: float, total: int) -> str:
    return f"{share(accuracy * total, total)} ({100 * lower:.0f}–{100 * upper:.0f})"


def headline(verdict: Verdict) -> str:
    """The score beside its baseline, and what would settle the word if it is `unknown`."""
    if not verdict.tests:
        return _advice(verdict)
    overall = verdict.overall
    score = _with_interval(overall.accuracy, overall.lower, overall.upper, len(overall.rows))
    scores = f"It scores {score}; ignoring the other person would score {overall.baseline:.0%}."
    return f"{scores} {_advice(verdict)}".strip()


def _advice(verdict: Verdict) -> str:
    _, reason, level, turn = verdict.word
    return ADVICE[reason].format(level=level, start=turn, end=turn + 45) if reason else ""


def place(verdict: Verdict, questions: Sequence[AskedQuestion]) -> str:
    """Such as "Level 2 (left/right, 6/9)", or "every test"."""
    if len(verdict.tests) > 1 and set(questions) >= set(verdict.tests):
        controls = [question for question in questions if question.is_control]
        return f"every test and {place(verdict, controls)}" if controls else "every test"
    labels = defaultdict(list)
    for question in questions:
        labels["the controls" if question.is_control else question.level].append(question.label)
    return " and ".join(
        f"{level} ({', '.join(own)})" if level else ", ".join(own) for level, own in labels.items()
    )


def finding_in_words(verdict: Verdict, finding: Finding) -> str:
    size = f"{finding.size:.0%} ({100 * finding.lower:.0f}–{100 * finding.upper:.0f})"
    return f"It {finding.does}: {size} of trials, on {place(verdict, finding.questions)}."


def pointer(filters: VerdictRow, folder: str | None = None) -> str:
    """The line that opens a finding's trials: those in `folder`, or else in a table called `trials`."""
    arguments = [repr(folder) if folder else "trials", *(f"{k}={v!r}" for k, v in filters.items())]
    return f"vpt.explorer.Explorer({', '.join(arguments)})"


def notes(verdict: Verdict) -> list[str]:
    sentences = [*_on_errors(verdict), _on_controls(verdict), *_on_follow_ups(verdict)]
    if invalid := (~verdict.valid).sum():
        sentences.append(f"{invalid:,} of {len(verdict.table):,} replies name no option, and count as wrong.")
    if failed := len(verdict.failed):
        what = "timed out" if verdict.failed["source"].iloc[0] == "human" else "got no reply"
        sentences.append(f"{failed:,} of {failed + len(verdict.table):,} trials {what}, and are not scored.")
    if chosen := verdict.table["screen"].sum():
        sentences.append(
            f"{chosen:,} of its trials were picked for being hard, so do not quote these scores."
        )
    return sentences


def _on_errors(verdict: Verdict) -> Iterator[str]:
    """Where the errors are that no finding explains."""
    by_place = defaultdict(list)
    for cluster in verdict.clusters:
        if cluster.questions[0] in verdict.unexplained:
            by_place[cluster.subset.words].append(cluster)
    for words, clusters in by_place.items():
        questions = [cluster.questions[0] for cluster in clusters]
        inside = np.concatenate([cluster.rows for cluster in clusters])
        outside = np.setdiff1d(np.concatenate([question.rows for question in questions]), inside)
        there, elsewhere = (f"{verdict.right[rows].sum():,} of {len(rows):,}" for rows in (inside, outside))
        where = place(verdict, questions)
        yield f"On {where} it errs most {words}: {there} right, against {elsewhere} elsewhere."
    misfits = [one for one in verdict.unexplained if one in verdict.evidence and one not in verdict.fits]
    if misfits := [one for one in misfits if verdict.right[one.rows].mean() < PASS]:
        yield f"No simple account fits its answers on {place(verdict, misfits).replace('every', 'any')}."


def _on_controls(verdict: Verdict) -> str:
    skills = np.array(verdict.grid.task.skills_tested(verdict.table), object)
    controls = [Level.of(skill, verdict.table[skills == skill]) for skill in dict.fromkeys(skills) if skill]
    passes = verdict.word.value == "yes"
    if not controls:
        return "No control was asked." if passes else "No control was asked, so its errors may be of sight."

    def count(rows: Any) -> str:
        return f"{rows['correct'].sum():,} of {len(rows):,} right"

    poor = [level for level in controls if level.outcome == "fail" and level.accuracy < SURELY_ABOVE]
    if not poor:
        rows = verdict.table[skills != ""]
        others = "" if rows["is_control"].all() else ", with the tests that make no demand"
        return f"Controls{others}: {count(rows)}."
    failings = ", ".join(f"{level.name} ({count(level.rows)})" for level in poor)
    return f"{'On the controls' if passes else 'It may not see the scene:'} it often fails to {failings}."


def _on_follow_ups(verdict: Verdict) -> Iterator[str]:
    sizes = dict.fromkeys(withheld(verdict.grid, list(verdict.fits.values())), 0.0)
    sizes |= {finding.name: finding.size for finding in reversed(verdict.findings)}
    for follow_up in verdict.grid.error_model.follow_ups:
        rows = verdict.table[verdict.table["set"] == follow_up.set]
        if rows.empty and verdict.tests and follow_up.wanted(sizes):
            yield f"--set {follow_up.set} would tell {follow_up.tells}."
        elif len(rows) and follow_up.passed and follow_up.wanted(sizes):
            said = {"pass": follow_up.passed, "fail": follow_up.failed}.get(Level.of("", rows).outcome)
            yield from [said] if said else []


def as_text(verdicts: Sequence[VerdictRow]) -> str:
    blocks = [_block(for_page(verdict)) for verdict in verdicts]
    return "\n\n".join([*blocks, KEY]) if blocks else "There are no replies to diagnose."


def for_page(verdict: VerdictRow) -> dict[str, Any]:
    """The words of a row of `vpt.diagnose`, for the terminal or a page to lay out."""
    name = display_name(verdict["model"]).removesuffix(f" ({verdict['source']})")
    replies = f"{verdict['replies']:,} {'reply' if verdict['replies'] == 1 else 'replies'}"
    levels = [
        f"{one['level']}: {one['outcome']}, "
        f"{_with_interval(one['accuracy'], one['lower'], one['upper'], one['n'])}."
        for one in verdict["levels"]
    ]
    return {
        "heading": f"{name}, {verdict['title']} task ({verdict['source']}, {replies})",
        **{key: verdict[key] for key in ("takes_perspective", "headline", "notes")},
        "levels": " ".join(levels),
        "table": _accuracy_table(verdict["cells"]),
        "findings": [{"text": one["text"], "pointer": one["pointer"]} for one in verdict["findings"]],
    }


def _block(words: VerdictRow) -> str:
    lines = [printable(words["heading"])]
    lines += _filled(f"Takes the other's view: {words['takes_perspective'].upper()}. {words['headline']}")
    lines += _filled(words["levels"])
    lines += [f"  {line}" for line in aligned(words["table"], 1)] if len(words["table"]) > 1 else []
    for finding in words["findings"]:
        lines += _filled(finding["text"], "  - ")
        lines += [f"      {printable(finding['pointer'])}"] if finding["pointer"] else []
    return "\n".join([*lines, *(line for note in words["notes"] for line in _filled(note))])


def _accuracy_table(cells: Sequence[VerdictRow]) -> list[list[str]]:
    """Its first row is the header."""
    columns = list(dict.fromkeys(cell["condition"] for cell in sorted(cells, key=lambda cell: cell["order"])))
    angles = [cell["angle"] for cell in cells if cell["angle"] is not None]
    way = "clockwise" if max(angles, default=0) > 180 else "either way"
    rows = [[f"figure turned {way} by" if angles else "", *columns, "n"]]
    for question in dict.fromkeys(cell["question"] for cell in cells):
        own = {cell["condition"]: cell for cell in cells if cell["question"] == question}
        shares = {name: share(cell["accuracy"] * cell["n"], cell["n"]) for name, cell in own.items()}
        total = sum(cell["n"] for cell in own.values())
        rows.append([question, *(shares.get(name, "") for name in columns), f"{total:,}"])
    return rows


def _filled(text: str, first: str = "  ") -> list[str]:
    return textwrap.wrap(
        printable(text), WIDTH, initial_indent=first, subsequent_indent="    ", break_on_hyphens=False
    )
