import json
import zlib
from dataclasses import replace
from types import SimpleNamespace

import pytest

import vpt
from vpt.analysis import people_trials
from vpt.errors import VptError
from vpt.results.importers import import_files
from vpt.results.importers.participant import read_participant, sitting_warnings
from vpt.results.run import Run
from vpt.results.study import Study, fingerprint
from vpt.results.table import results_table
from vpt.tasks.avatar import scene as avatar

STUDY = Study("avatar", avatar.VERSION, "quick", 0, 4, ["left_right"], {}, 500, 2000, 3000)
NAMES = list(STUDY.trials())
_LATER = STUDY.described | {"version": 99}
LATER = SimpleNamespace(described=_LATER, id=fingerprint(_LATER))
ROWS = [[NAMES[2], "LEFT", 812, 1], [NAMES[0], None, None, 1], [NAMES[1], "RIGHT", 640, 2]]


def sitting(rows=ROWS, study=STUDY, name="0a1b2c3d", code="p1"):
    """A file as docs/experiment.md describes it. test_browser.py reads those that a browser writes."""
    signed = json.dumps([study.id, code, name, rows], separators=(",", ":"))
    responses = [dict(zip(("trial", "answer", "ms", "showings"), row, strict=True)) for row in rows]
    header = {"format": "vpt-experiment", "format_version": 1, "study": study.described}
    body = {"participant": code, "sitting": name, "responses": responses}
    return json.dumps(header | body | {"checksum": f"{zlib.crc32(signed.encode()):08x}"})


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "p1.json").write_text(text, encoding)
    return list(read_participant(tmp_path / "p1.json"))


def test_answers_and_time_outs_are_read_however_the_file_is_laid_out(tmp_path):
    results = read(tmp_path, sitting())
    assert [(r.trial.trial_id[-13:-8], r.reply.text, r.reply.seconds, r.reply.ending) for r in results] == [
        ("00002", "LEFT", 0.812, ""),
        ("00000", None, None, "timeout"),
        ("00001", "RIGHT", 0.64, ""),
    ]
    run = results[0].run
    assert (run.model, run.source, run.settings["picture_ms"]) == ("human:p1", "human", 2000)
    assert read(tmp_path, json.dumps([json.loads(sitting())], indent=2, sort_keys=True), "utf-16") == results


def test_a_second_sitting_stays_apart_and_a_second_import_adds_nothing(tmp_path):
    (file := tmp_path / "export.txt").write_text("\r\n".join([sitting(), "", sitting(name="ffff0000")]))
    for _ in range(2):
        import_files([file], tmp_path / "results")
    assert vpt.load_results(tmp_path / "results").model.value_counts().to_dict() == {
        "human:p1": 3,
        "human:p1 (sitting=ffff0000)": 3,
    }


def test_only_a_second_sitting_of_the_same_task_is_warned_of():
    def run(code, task, name):
        return Run(f"human:{code}", "human", {"sitting": name}, task=task)

    first = [run("p1", "avatar", "01"), run("p2", "avatar", "02")]
    again, other_task = run("P1", "avatar", "03"), run("P1", "mine", "03")
    assert len(list(sitting_warnings([*first, again], [again]))) == 1
    assert not list(sitting_warnings([*first, other_task], [other_task]))


def test_a_labs_own_wording_is_kept(tmp_path):
    study = replace(STUDY, prompts={"avatar.left_right": "Où est le cube ?"})
    (result,) = read(tmp_path, sitting([[next(iter(study.trials())), "LEFT", 700, 1]], study))
    assert result.trial.prompt == "Où est le cube ?" and result.run.settings["prompts"] == study.prompts


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (sitting().replace("812", "612"), "checksum"),
        (sitting().replace('"RIGHT"', '"LEFT"'), "checksum"),
        (sitting().replace('"p1"', '"p2"'), "checksum"),
        (sitting().replace('"seed": 0', '"seed": 1'), "checksum"),
        (sitting()[:-40], "cut short"),
        (sitting().replace('"sitting"', '"session"'), "it has no sitting"),
        (sitting().replace('"avatar"', '"AVATAR"'), "checksum"),
        (sitting().replace('"responses": [', '"responses": [7, '), "usual shape"),
        (sitting().replace('"format_version": 1', '"format_version": 2'), "Upgrade vpt"),
        ('{"rt": 3}', "not a participant's file"),
        (sitting(study=LATER), "avatar task has no version 99"),
        (sitting(ROWS + ROWS[:1]), "response 4 repeats a trial"),
        (sitting([[NAMES[0], "UP", 500, 1]]), "does not offer"),
        (sitting([[NAMES[0], "LEFT", -5, 1]]), "must be a whole number"),
    ],
    ids=lambda value: value if len(value) < 40 else "",
)
def test_a_bad_sitting_refuses_the_whole_file(text, cause, tmp_path):
    (file := tmp_path / "export.txt").write_text(f"{sitting()}\n{text}")
    with pytest.raises(VptError, match=f"line 2: .*{cause}"):
        read_participant(file)


def test_two_sittings_under_one_code_are_one_person_in_every_table(tmp_path):
    rows = [[name, "LEFT", 500, 1] for name in NAMES]
    files = [sitting(rows), sitting(rows, name="ffff0000"), sitting(rows, name="ffff0001", code="P1")]
    table = results_table(read(tmp_path, "\n".join(files)))
    assert list(table.participant) == ["p1"] * 12 and set(people_trials(table).number) == {1}
