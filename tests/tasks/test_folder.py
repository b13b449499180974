"""Stimulus folders, ours and other people's, and replacement prompts."""

import json

import pandas as pd
import pytest
from PIL import Image

import vpt
from tests.server import Server
from vpt.cli import main
from vpt.tasks.prompts import load_prompts

HEADER = "file_name,prompt,options,target\n"


@pytest.fixture
def theirs(tmp_path):
    (folder := tmp_path / "cats").mkdir()
    Image.new("RGB", (40, 30), "red").save(folder / "a.jpg")
    (folder / "metadata.csv").write_text(HEADER + "a.jpg,Is it red?,Yes|No,yes\n" * 2)
    return folder


def test_our_own_folder_shares_its_replies_with_the_preset(tmp_path):
    assert main(f"stimuli --preset smoke --limit 30 --out {tmp_path}/stimuli".split()) == 0
    metadata = pd.read_csv(tmp_path / "stimuli/metadata.csv")
    assert metadata.task.value_counts().to_dict() == {"rotating": 10, "director": 10, "avatar": 10}
    with Server() as server:
        vpt.run("m", stimuli=tmp_path / "stimuli", base_url=server.url, results=tmp_path / "r")
        vpt.run("m", preset="smoke", limit=30, base_url=server.url, results=tmp_path / "r")
    assert len(server.calls) == 30
    assert set(vpt.load_results(tmp_path / "r").trial_id) == set(metadata.trial_id)


def test_an_edited_picture_is_no_longer_our_trial(tmp_path):
    main(f"stimuli --task rotating --limit 3 --out {tmp_path}/mine".split())
    Image.new("RGB", (9, 9)).save(tmp_path / "mine/rotating-v1-control_2-s0-00000.png")
    vpt.run("strategy:mirror", stimuli=tmp_path / "mine", results=tmp_path / "r")
    assert vpt.load_results(tmp_path / "r").stimuli.value_counts().to_dict() == {"mine": 3}


def test_four_columns_are_enough_and_a_changed_picture_is_asked_again(theirs, tmp_path):
    with Server(lambda body: "Yes.") as server:
        for _ in range(2):
            assert vpt.run("m", stimuli=theirs, base_url=server.url, results=tmp_path).complete
        assert len(server.calls) == 2  # the second row is a repeat
        Image.new("RGB", (40, 30), "pink").save(theirs / "a.jpg")
        vpt.run("m", stimuli=theirs, base_url=server.url, results=tmp_path)
    assert len(server.calls) == 4
    assert "data:image/jpeg" in json.dumps(server.calls[0])
    assert vpt.load_results(tmp_path).correct.all()


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("b.jpg,Red?,Yes|No,Yes", "is missing"),
        ("metadata.csv,Red?,Yes|No,Yes", "not a whole PNG"),
        ("../cats/a.jpg,Red?,Yes|No,Yes", "outside the folder"),
        (",Red?,Yes|No,Yes", "file_name is empty"),
        ("a.jpg,,Yes|No,Yes", "prompt is empty"),
        ("a.jpg,Red?,Yes,Yes", "two or more"),
        ("a.jpg,Red?,Yes|No,Maybe", "not among the options"),
    ],
)
def test_a_bad_row_is_refused_before_anything_is_asked(row, cause, theirs, tmp_path):
    (theirs / "metadata.csv").write_text(f"{HEADER}a.jpg,Red?,Yes|No,Yes\n{row}\n")
    with pytest.raises(vpt.VptError, match=f"line 3: .*{cause}"):
        vpt.run("strategy:guess", stimuli=theirs, results=tmp_path / "r")
    assert not (tmp_path / "r").exists()


def test_writing_does_not_overwrite_other_peoples_stimuli(theirs):
    assert main(["stimuli", "--limit", "1", "--out", str(theirs)]) == 1
    assert (theirs / "metadata.csv").read_text().startswith(HEADER)


def stimuli(out, flags="--limit 2"):
    return main(["stimuli", "--task", "rotating", "--format", "lmms-eval", "--out", str(out), *flags.split()])


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.mark.parametrize("has_checksums", [True, False])
@pytest.mark.parametrize("edited", ["*.png", "metadata.csv", "vpt.yaml"])
def test_writing_does_not_undo_an_edit(edited, has_checksums, tmp_path, capsys):
    stimuli(tmp_path)
    file = max(tmp_path.glob(edited))
    if file.suffix == ".png":
        Image.new("RGB", (9, 9)).save(file)
    else:
        file.write_bytes(file.read_bytes().replace(b"person", b"robot").replace(b"1024", b"4096"))
    if not has_checksums:
        (tmp_path / ".vpt-checksums").unlink(missing_ok=True)
    before = contents(tmp_path)
    assert stimuli(tmp_path) == 1
    assert f"{file} is edited" in capsys.readouterr().err
    assert stimuli(tmp_path, "--limit 3 --seed 1") == 1
    assert contents(tmp_path) == before


def test_an_unedited_folder_can_be_written_again(tmp_path):
    (tmp_path / "p.toml").write_text('rotating.system = "Look."')
    assert stimuli(tmp_path) == 0
    (tmp_path / ".vpt-checksums").unlink()
    for flags in ("--limit 2", f"--limit 1 --prompts {tmp_path}/p.toml", "--limit 1 --seed 1", "--limit 3"):
        assert stimuli(tmp_path, flags) == 0
    assert len(pd.read_csv(tmp_path / "metadata.csv")) == 3


def test_leonards_folder_is_taken_as_it_is(shared, tmp_path):
    assert vpt.run("strategy:egocentric", stimuli=shared("outside/leonard/images"), results=tmp_path).complete
    table = vpt.load_results(tmp_path)
    assert (len(table), set(table.stimuli)) == (64, {"leonard-2024"})
    assert table[table.angle == 0].correct.all()
    assert not table[table.angle == 180].correct.any()


def test_a_replacement_prompt_may_hold_braces(tmp_path):
    (file := tmp_path / "p.json").write_text(json.dumps({"rotating.test_3.visuospatial": '{side}? {"a": 1}'}))
    main(f"stimuli --set test_3 --limit 1 --no-images --prompts {file} --out {tmp_path}".split())
    row = pd.read_csv(tmp_path / "metadata.csv").iloc[0]
    assert row.prompt.endswith(json.loads(row.scene)["side"] + '? {"a": 1}')
    assert not list(tmp_path.glob("*.png"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('rotating.sytem = "Hello"', "Did you mean 'rotating.system'"),
        ('rotating.test_3.visuospatial = "Which?"', "must contain {side}"),
        ('rotating.test_2.visual = "Which? {option}"', "nothing fills in"),
        ("rotating.system = 3", "must be text"),
        ("rotating.system: Hello", "not valid TOML"),
        ("", "holds no prompts"),
        ('rotating.test_2.spatial = ""', "spatial is empty"),
        ('{"avatar": {"m_w": " \\n"}}', "m_w is empty"),
        ("a = " + "[" * 5000, "not valid TOML or JSON"),
        ("a = " + "{a = " * 5000, "not valid TOML or JSON"),
        (f"[{'a.' * 2000}a]", "not valid TOML or JSON"),
        ('{"a":' * 5000, "not valid TOML or JSON"),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_prompts_file_says_why(text, cause, tmp_path):
    (file := tmp_path / "p.toml").write_text(text)
    with pytest.raises(vpt.VptError, match=cause):
        load_prompts(file)


def test_a_prompts_file_must_be_utf_8(tmp_path):
    with pytest.raises(vpt.VptError, match="Cannot read"):
        load_prompts(file := tmp_path / "p.toml")
    file.write_text('rotating.system = "Où ?"\r\n', "utf-8-sig")
    assert load_prompts(file)["rotating.system"] == "Où ?"
    file.write_text('rotating.system = "Où ?"', "cp1252")
    with pytest.raises(vpt.VptError, match="Save it as UTF-8"):
        load_prompts(file)


def test_a_system_prompt_can_be_taken_away(tmp_path):
    (file := tmp_path / "p.toml").write_text('rotating.system = ""')
    assert load_prompts(file)["rotating.system"] == ""


def test_prompts_cannot_be_recorded_as_replaced_when_the_folder_has_its_own(tmp_path):
    (file := tmp_path / "p.toml").write_text('rotating.system = "Be brief."')
    main(f"stimuli --task rotating --limit 1 --out {tmp_path}/old".split())
    with pytest.raises(vpt.VptError, match="holds its own prompts"):
        vpt.run("strategy:guess", stimuli=tmp_path / "old", prompts=file, results=tmp_path)


def test_another_folder_of_the_same_name_is_pointed_out(theirs, tmp_path):
    vpt.run("strategy:guess", stimuli=theirs, results=tmp_path)
    Image.new("RGB", (9, 9)).save(theirs / "a.jpg")
    assert "will be pooled" in str(vpt.run("strategy:guess", stimuli=theirs, results=tmp_path))


def test_angles_are_read_as_spreadsheets_write_them(theirs, tmp_path):
    rows = [f"a.jpg;Red?;Yes|No;Yes;{angle}\n" for angle in ("22,5", "-90", "NA")]
    (theirs / "metadata.csv").write_text("File name;Prompt;Options;Target;Angle\n" + "".join(rows))
    vpt.run("strategy:guess", stimuli=theirs, results=tmp_path)
    assert list(vpt.load_results(tmp_path).angle.fillna(-1)) == [22.5, 270, -1]
