"""Checks each statement of the verdicts on responders that nobody wrote, by counting their answers.

    python -m benchmarks.check_verdicts [--swap]

A count that a verdict quotes must be exact. Any other statement allows a range of shares, and is false if
the 99.9% interval of the counted share lies wholly outside it. Networks are counted on fresh trials. A
statement that this file cannot read is false too. It shares no code with the fit.
"""

import argparse
import re
import sys
from itertools import pairwise

import pandas as pd
from scipy.stats import fisher_exact

from benchmarks import real_responders
from benchmarks.counting import (
    Faults,
    baseline,
    counted,
    interval,
    named,
    parts,
    picked,
    quoted,
    within,
    worse,
)
from benchmarks.geometry import apart
from benchmarks.real_responders import Responder

# These follow from what the statements mean. Do not tune them.
ABOUT = 0.1  # the slack around what a finding's interval implies
SAME_CELL = 1e-4  # the p value at which a cell differs from its fresh count. There are hundreds of cells.
GOOD, PASSABLE, OVERALL, NO_BETTER = 0.875, 0.75, 0.85, 0.15
# The heading that each finding says it answers for, given the true one; None where it does not say.
BELIEVED = {
    "egocentric": lambda angle: 0,
    "mirror": lambda angle: None if apart(angle) == 90 else 180 * (apart(angle) > 90),
    "flips_when_faced": lambda angle: 0 if apart(angle) <= 135 else 180 if apart(angle) >= 165 else None,
    "back_to_front": lambda angle: angle + 180,
    "snaps_heading": lambda angle: None if angle % 90 == 45 else 90 * round(angle / 90),
    "wrong_way": lambda angle: -angle,
    "inverts_symbol": lambda angle: 180,
}


def check_level(level: dict, asked: pd.DataFrame, truth: pd.DataFrame) -> Faults:
    name = level["level"]
    asked, truth = (one[(one["level"] == name) | (one["demand"] == name.lower())] for one in (asked, truth))
    yield from quoted(level, asked["right"])
    yield from within("right on", truth["right"], level["lower"], level["upper"])
    allowed = {"pass": (PASSABLE, 1), "fail": (0, GOOD), "open": (0, 1)}[level["outcome"]]
    yield from within("right on", truth["right"], *allowed)


def check_word(word: str, tests: pd.DataFrame) -> Faults:
    levels = dict(list(tests.groupby("level")))
    if word == "yes":
        yield from within("right on", tests["right"], OVERALL)
        for name, rows in levels.items():
            for where, part in parts(rows, None):
                yield from within(f"{name}, {where}: right on", part["right"], PASSABLE)
    elif word == "no":
        yield from within("right on", tests["right"], 0, baseline(tests) + NO_BETTER)
        for name, rows in levels.items():
            yield from within(f"{name}: right on", rows["right"], 0, 0.8)
    elif word == "partly":
        if not any(rows["right"].mean() > baseline(rows) for rows in levels.values()):
            yield "no level is above its baseline"
        if all(part["right"].mean() >= GOOD for _, rows in tests.groupby("label") for _, part in parts(rows)):
            yield "it falls short nowhere"


def check_headline(text: str, asked: pd.DataFrame, truth: pd.DataFrame) -> Faults:
    score, lower, upper, ignoring = (int(number) / 100 for number in re.findall(r"\d+", text)[:4])
    by_question = asked.groupby("label")["right"].mean().mean()  # as the papers weigh them
    if max(abs(score - by_question), abs(ignoring - baseline(asked))) > 0.0051:
        yield f"it was right on {counted(asked['right'])}, and the baseline is {baseline(asked):.1%}"
    yield from within("right on", truth["right"], lower - 0.005, upper + 0.005)
    if "Most replies name no option" in text:
        yield from within("no answer on", truth["answer"] == "", 0.5)


def check_cell(cell: dict, words: str, asked: pd.DataFrame, truth: pd.DataFrame) -> Faults:
    own = (named(rows, cell["question"]) for rows in (asked, truth))
    then, now = (rows.loc[picked(rows, words), "right"] for rows in own)
    yield from quoted(cell, then)
    if fisher_exact([[one.sum(), (~one).sum()] for one in (then, now)]).pvalue < SAME_CELL:
        yield f"right on {counted(now)} fresh trials"


def check_note(note: str, asked: pd.DataFrame, truth: pd.DataFrame) -> Faults:
    controls, fresh_controls = (rows[rows["skill"] != ""] for rows in (asked, truth))
    if found := re.fullmatch(r"On (.+) it errs most (.+): (.+) right, against (.+) elsewhere\.", note):
        then, now = named(asked, found[1]), named(truth, found[1])
        inside = picked(then, found[2])
        if (counts := (counted(then["right"][inside]), counted(then["right"][~inside]))) != found.groups()[
            2:
        ]:
            yield f"the counts were {counts}"
        for label, rows in now.groupby("label"):
            there, rest = rows[picked(rows, found[2])], rows[~picked(rows, found[2])]
            yield from worse(there, rest)
            for where, part in parts(rest, None):
                yield from within(f"{label}, {where}: right on", part["right"], there["right"].mean() - ABOUT)
    elif note.startswith("Controls: "):
        yield from [] if counted(controls["right"]) in note else [f"right on {counted(controls['right'])}"]
        for skill, rows in fresh_controls.groupby("skill"):
            yield from within(f"{skill}:", rows["right"], controls["right"].mean() - 2 * ABOUT)
    elif note.startswith(("It may not see the scene", "On the controls it")):
        for skill, count in re.findall(r"(?:fails to|,) ([^,]+?) \((.+?) right\)", note):
            then, now = (rows.loc[rows["skill"] == skill, "right"] for rows in (controls, fresh_controls))
            yield from [] if count == counted(then) else [f"{skill}: {counted(then)}"]
            yield from within(f"{skill}:", now, 0, PASSABLE)
    elif "replies name no option" in note:
        yield from [] if note.startswith(counted(asked["answer"] == "")) else ["the count was another"]
    elif note.startswith("No control was asked"):
        yield from [f"{len(controls)} were"] if len(controls) else []
    else:
        yield "this check cannot read it"


def check_answers(rows: pd.DataFrame, least: float, most: float, others: float) -> Faults:
    """It gives the `prediction` that often, in every part, and not as one who errs anywhere would."""
    rows = rows.dropna(subset="prediction")
    rows = rows.assign(does=rows["answer"] == rows["prediction"])
    is_telling = rows["prediction"] != rows["target"]
    telling, rest = rows[is_telling], rows[~is_telling]
    for where, part in parts(telling, "prediction"):
        yield from within(f"{where}: does so on", part["does"], least - ABOUT, most + others + ABOUT)
    for where, part in parts(rest, None):
        yield from within(f"{where}, where that would be right: does so on", part["does"], least - ABOUT)
    slips = interval(~rest["right"])[0] / (1 / rows["chance"].mean() - 1)
    yield from within(
        "beyond its slips elsewhere, does so on", telling["does"], least + slips - others - ABOUT
    )
    yield from ["no trial could show it"] if telling.empty else []


def check_guess(rows: pd.DataFrame, least: float, most: float, others: float) -> Faults:
    misses = 1 - rows["chance"].mean()
    for where, part in parts(rows):
        fewest, at_most = least * misses, min(most * misses + others, 1 - least * (1 - misses))
        yield from within(f"{where}: wrong on", ~part["right"], fewest - ABOUT, at_most + ABOUT)


def check_question(finding: dict, rows: pd.DataFrame, others: float) -> Faults:
    """One finding on one question. The `others` there may account for that share of further errors."""
    name, does, least, most = (finding[key] for key in ("name", "does", "lower", "upper"))
    if name in BELIEVED:
        headings = [BELIEVED[name](angle) for angle in rows["angle"]]
        said = [None if one is None else view(one) for one, view in zip(headings, rows["view"], strict=True)]
        yield from check_answers(rows.assign(prediction=said), least, most, others)
    elif name == "fixed_answer":
        words = re.search(r"\((.+)\)", does)[1].split(", ")
        given = rows[rows["answer"].isin(words) | ("..." in words) & (rows["answer"] != "")]
        favourites = given.groupby("options")["answer"].agg(lambda answers: answers.mode()[0]).to_dict()
        yield from check_answers(
            rows.assign(prediction=rows["options"].map(favourites.get)), least, most, others
        )
    elif name == "declines":
        yield from within("no answer on", rows["answer"] == "", least, most)
    elif name == "guess" and "side-on" not in does:
        yield from check_guess(rows, least, most, others)
    elif name == "noisy_heading":
        turns = rows[["view", "angle", "target"]].itertuples(index=False)
        is_close = [{view(angle - 22.5), view(angle + 22.5)} != {target} for view, angle, target in turns]
        for where, part in parts(rows[is_close], None):
            yield from within(f"{where}, on close calls: wrong on", ~part["right"], least / 2 - ABOUT)
        for where, part in parts(rows):
            yield from within(f"{where}: wrong on", ~part["right"], 0, most + others + ABOUT)
    elif name in ("guess", "blind_spot", "falls_with_angle", "misreads_tilted"):
        yield from check_region(finding, rows, others)
    else:
        yield "this check cannot read it"


def check_region(finding: dict, rows: pd.DataFrame, others: float) -> Faults:
    """A finding that it fails at some headings and not at others, where it guesses or does worse."""
    name, least, most = finding["name"], finding["lower"], finding["upper"]
    side = 90 if re.search("faces (left|right)|$", finding["does"])[1] == "right" else 270
    lean = apart(apart(rows["tilt"].astype(float)), 90)
    inside, outside = {
        "guess": (apart(rows["turn"], 90) < 45, apart(rows["turn"], 90) >= 45),
        "blind_spot": (apart(rows["angle"], side) <= 45, apart(rows["angle"], -side) <= 45),
        "falls_with_angle": (rows["turn"] >= 135, rows["turn"] <= 45),
        "misreads_tilted": (lean < 40, lean > 65),
    }[name]
    yield from worse(rows[inside], rows[outside])
    yield from within("wrong on", ~rows["right"], least / 2 - ABOUT, most + others + ABOUT)
    if name == "guess":
        yield from check_guess(
            rows[inside], *(min(1, size / inside.mean()) for size in (least, most)), others
        )
    if name != "falls_with_angle":
        yield from within("where it should not fail, right on", rows["right"][outside], GOOD - others - ABOUT)
        return
    for start in (45, 90, 135):
        nearer, further = (rows["right"][rows["turn"].between(low, low + 45)] for low in (start - 45, start))
        yield from within(f"beyond {start}° it recovers to", further, 0, interval(nearer)[1] + ABOUT)


def check_finding(finding: dict, findings: list[dict], truth: pd.DataFrame) -> Faults:
    questions = named(truth, finding["place"]).groupby("label")
    yield from [] if len(questions) == len(finding["where"]) else ["this check cannot read its place"]
    for label, rows in questions:
        beside = [one for one in findings if label in set(named(truth, one["place"])["label"])]
        others = sum(one["upper"] for one in beside if one is not finding)
        yield from (f"{label}, {fault}" for fault in check_question(finding, rows, others))


def statements(responder: Responder) -> list[tuple[str, list[str]]]:
    """Each statement, with the counts that contradict it. Advice and `unknown` state nothing."""
    _, verdict, asked, truth = responder
    tests = [rows[rows["level"] != "Control"] for rows in (asked, truth)]
    checks = [(verdict["headline"], check_headline(verdict["headline"], *tests))]
    if (word := verdict["takes_perspective"]) != "unknown":
        checks.append((word.upper(), check_word(word, tests[1])))
    for level in verdict["levels"]:
        text = "{level}: {outcome}, {accuracy:.0%} ({lower:.0%} to {upper:.0%})".format(**level)
        checks.append((text, check_level(level, *tests)))
    is_unfolded = any((cell["angle"] or 0) > 180 for cell in verdict["cells"])
    for cell in verdict["cells"]:
        words = cell["condition"] + " clockwise" * is_unfolded
        text = f"{cell['question']}, {words}: {cell['accuracy']:.0%} of {cell['n']}"
        checks.append((text, check_cell(cell, words, asked, truth)))
    checks += [(one["text"], check_finding(one, verdict["findings"], truth)) for one in verdict["findings"]]
    notes = [note for note in verdict["notes"] if not note.startswith(("--set", "No simple account"))]
    checks += [(note, check_note(note, asked, truth)) for note in notes]
    return [(text, list(faults)) for text, faults in checks]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--swap", action="store_true", help="check each network by the next one's fresh answers"
    )
    responders = list(real_responders.networks())
    if parser.parse_args().swap:
        pairs = pairwise(responders)
        responders = [
            one._replace(truth=other.truth) for one, other in pairs if len(one.truth) == len(other.truth)
        ]
    else:
        responders += [*real_responders.published(), *real_responders.recorded()]
        folder = real_responders.ROOT.parent / "shared/outside/leonard_murray"
        responders += real_responders.llava(folder) if folder.exists() else []
    total = wrong = 0
    for responder in responders:
        checked, verdict = statements(responder), responder.verdict
        false = [(text, faults) for text, faults in checked if faults]
        total, wrong = total + len(checked), wrong + len(false)
        names = ", ".join(one["name"] for one in verdict["findings"]) or "no finding"
        print(
            f"{responder.name}: {verdict['takes_perspective']}; {names}; {len(false)} false of {len(checked)}"
        )
        for text, faults in false:
            print(f"  FALSE: {text}", *faults[:4], sep="\n    ")
    explained = sum(bool(one.verdict["findings"]) for one in responders)
    print(
        f"{wrong} of {total} statements are false. {explained} of {len(responders)} verdicts have a finding."
    )
    sys.exit(wrong > 0)


if __name__ == "__main__":
    main()
