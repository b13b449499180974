import csv

import pytest
from PIL import Image

from vpt.errors import VptError
from vpt.explorer import contact_sheet
from vpt.explorer.saving import save_csv, save_sheet


def test_the_csv_has_every_trial_and_no_formula(table, tmp_path):
    with save_csv(table[table.model == "patchy"], tmp_path).open(encoding="utf-8", newline="") as file:
        right, failed, formula, screen = csv.DictReader(file)
    assert (formula["reply"], formula["reasoning"]) == ("'=1+1", "'@SUM(A1)\nsecond line")
    assert (right["correct"], failed["correct"], screen["screen"]) == ("True", "", "True")


def test_saving_again_overwrites_nothing(table, tmp_path):
    one, two = (save_sheet(table[table.model == "patchy"][:count], tmp_path) for count in (1, 4))
    assert Image.open(one).height < Image.open(two).height


def test_a_sheet_of_too_many_spans_the_selection(table):
    spaced, chosen = (contact_sheet(rows, most=3) for rows in (table[:9], table.iloc[[0, 4, 8]]))
    below_title = (0, 34, *chosen.size)
    assert spaced.crop(below_title) == chosen.crop(below_title) and spaced != chosen


def test_a_sheet_does_not_depend_on_a_participants_code(crowd):
    person = crowd[crowd.source == "human"][:1]
    renamed = person.assign(model="human:other", model_name="human:other", participant="other")
    assert contact_sheet(person) == contact_sheet(renamed)


def test_a_sheet_takes_any_reply(table):
    awkward = table[:1].assign(reply="$\\frac{$ 左 \x00" + "long" * 1000)
    assert contact_sheet(awkward).height < 1.5 * contact_sheet(table[:1]).height


def test_wide_letters_do_not_run_off_the_sheet(table):
    sheet = contact_sheet(table[:1].assign(reply="WWW " * 100))
    assert sheet.crop((sheet.width - 12, 0, *sheet.size)).getextrema() == ((255, 255),) * 3


def test_bad_input_names_the_fix(table, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(VptError, match="Choose another folder"):
        save_csv(table, tmp_path / "file")
    with pytest.raises(VptError, match="no trials"):
        contact_sheet(table[:0])
