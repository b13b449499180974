"""`vpt import` on participants' files."""

import pytest

from tests.experiment.test_participant import sitting
from vpt import VptError, load_results
from vpt.results.importers import import_files


@pytest.fixture
def inbox(tmp_path):
    (tmp_path / "inbox/monday").mkdir(parents=True)
    (tmp_path / "inbox/monday/a.json").write_text(sitting(code="p1"))
    (tmp_path / "inbox/b.JSON").write_text(sitting(code="p2"))
    (tmp_path / "inbox/._b.json").write_bytes(b"\0\5\26\7")  # as macOS leaves
    (tmp_path / "inbox/notes.txt").write_text("p2 came late")
    return tmp_path / "inbox"


def test_a_folder_is_taken_and_each_file_is_counted(inbox, tmp_path):
    said = import_files([inbox], tmp_path).splitlines()
    assert len(said) == 2 and all("3 added" in line and "1 without a reply" in line for line in said)
    assert sorted(load_results(tmp_path).participant) == ["p1"] * 3 + ["p2"] * 3


def test_a_second_sitting_is_warned_of_though_the_first_came_in_earlier(inbox, tmp_path):
    import_files([inbox], tmp_path)
    (tmp_path / "again.json").write_text(sitting(code="P1", name="ffffffff"))
    said = import_files([tmp_path / "again.json"], tmp_path)
    assert "Warning: 'p1' has 2 sittings of the avatar task (0a1b2c3d, ffffffff)" in said
    assert "Warning" not in import_files([inbox / "b.JSON"], tmp_path)


@pytest.mark.parametrize(("kept", "cause"), [(-30, "get it again"), (0, "is empty")])
def test_a_file_that_was_cut_off_stops_the_import(kept, cause, inbox, tmp_path):
    (inbox / "c.json").write_text(sitting(code="p3")[:kept])
    with pytest.raises(VptError, match=rf"c\.json.*{cause}"):
        import_files([inbox], tmp_path / "results")
