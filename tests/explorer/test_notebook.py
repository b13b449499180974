"""Notebook 09, edited as a researcher would."""

import pytest

from tests.explorer import lab
from vpt.explorer import contact_sheet
from vpt.paths import NOTEBOOKS


def run(cells, names):
    for cell in cells:
        if cell.cell_type == "code":
            exec(cell.source, names)
    return names


@pytest.fixture(scope="module")
def edited():
    """Runs the notebook with `trials` changed. Gives the explorer, and each gallery's rows."""
    cells = lab.with_parameters(NOTEBOOKS / "09_explorer.ipynb").cells
    after = 1 + next(n for n, cell in enumerate(cells) if "trials = load(" in cell.source)
    loaded = run(cells[:after], {})

    def edit(change):
        galleries = []

        def noting(errors, stimuli, **options):
            galleries.append(errors)
            return contact_sheet(errors, stimuli, **options | {"most": 1})

        names = run(cells[after:], loaded | {"trials": change(loaded["trials"]), "contact_sheet": noting})
        return names["explorer"], galleries

    return edit


def test_each_gallery_has_a_recorded_models_errors_on_our_own_pictures(edited):
    explorer, galleries = edited(lambda trials: trials)
    assert (explorer.filters["set"], explorer.filters["outcome"]) == ("test_2", "wrong")
    assert [errors.set.iloc[0] for errors in galleries] == ["test_2", "explained", "left_right"]
    assert all(errors.recorded.all() and set(errors.stimuli) == {"vpt"} for errors in galleries)


@pytest.mark.parametrize(
    "query",
    ["task == 'director'", "stimuli != 'vpt'", "set == 'control_1'", "model == 'strategy:perspective'"],
)
def test_any_cut_of_the_trials_opens_on_some_of_them(edited, query):
    explorer, _ = edited(lambda trials: trials.query(query))
    assert len(explorer.selection.query(query)) == len(explorer.selection) > 0


def test_it_opens_on_the_users_own_set_whatever_the_model_is_called(edited):
    def with_own_set(trials):
        trials, own = trials.copy(), trials.index[trials.task == "director"][:8]
        trials.loc[own, ["model", "set", "stimuli", "recorded"]] = ["a (recorded)", "mine", "mine", False]
        return trials

    explorer, _ = edited(with_own_set)
    assert [explorer.filters[facet] for facet in ("task", "set", "model")] == [
        "director",
        "mine",
        "a (recorded)",
    ]
