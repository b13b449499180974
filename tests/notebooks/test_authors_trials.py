"""The authors' Rotating Figure file becomes their figures and tables. This one is made up, in its format:
its answers in each bin are a tenth of the recovered counts, and o3 misreads on right turns first."""

import csv
from random import Random

import pytest
from matplotlib.colors import to_hex

from vpt import fit_glmm
from vpt.analysis import regression_table, rotating_counts
from vpt.analysis.display import PAPER_MODELS
from vpt.cli import main
from vpt.paths import NOTEBOOKS
from vpt.report import palette

ANSWERS = {  # the right one, then a wrong one
    ("control_1", "visual"): ("6", "9"),
    ("control_1", "spatial"): ("left", "right"),
    ("control_2", "visual"): ("blue", "red"),
    ("control_2", "spatial"): ("top", "left"),
    ("level_1", "visual"): ("can see", "cannot see"),
    ("level_1", "spatial"): ("front", "behind"),
    ("level_2", "visual"): ("6", "9"),
    ("level_2", "spatial"): ("left", "right"),
    ("level_3", "visual"): ("6", "9"),
}


def row(name, question, number, angle, model, right):
    target, wrong = ANSWERS[name, question]
    return {
        **{"stimulus_set": name, "question_type": question, "sample_id": f"{name}_{number}_{question}"},
        **{"image_path": f"datasets/{name}/images/{number}.jpg", "filename": f"{name}_{number}.jpg"},
        **{"figure_type": "arrowman_1", "figure_rotation": (90 - angle) % 360, "number_rotation": 0},
        **{"number_position_x": 300, "number_position_y": 150, "number_location_x": "right"},
        **{
            "number_location_y": "top",
            "relative_location": "front",
            "number_appearance_type": "figure_perspective",
        },
        **{"number_appearance": "6", "target": target, "model_answer": target if right else wrong},
        "model": f"openai/{model}",
    }


def made_up_rows(counts):
    random, start = Random(0), 0
    for cell in counts.sort_values(["set", "disparity"]).itertuples():
        name, low = cell.set.replace("test", "level"), int(cell.disparity.partition("–")[0])
        angles = [(low + 1 + place * 44 // cell.total) * (-1) ** place for place in range(cell.total)]
        # Right answers go round the pictures in turn, so that their variance is zero, as in the paper.
        order = [(start + place) % cell.total for place in range(cell.total)]
        start += cell.correct
        if (cell.model, cell.set, cell.question) == ("o3", "test_2", "visual"):
            order.sort(key=lambda place: angles[place] > 0)
        right = set(order[: cell.correct])
        for place, angle in enumerate(angles):
            question = cell.question.replace("visuospatial", "visual")
            yield row(name, question, f"{low}_{place}", angle, cell.model, place in right)
    for name, question in list(ANSWERS)[:4]:
        for model in PAPER_MODELS:
            for number in range(30):
                yield row(name, question, number, number % 360, model, random.random() < 0.8)


def test_their_file_gives_twelve_bins_and_refitted_tables(run_notebook, tmp_path):
    counts = rotating_counts().eval("correct = correct // 10\ntotal = total // 10")
    rows = list(made_up_rows(counts))
    with open(tmp_path / "combined_vpt_task_logs.csv", "w", newline="") as file:
        csv.writer(file).writerows([rows[0], *(one.values() for one in rows)])
    assert main(["import", file.name, "--results", str(tmp_path / "authors")]) == 0

    ran = run_notebook(
        NOTEBOOKS / "03_rotating_tests.ipynb",
        [("limit=4800", "limit=96")],
        ["prunty_fig02"],
        results=str(tmp_path / "authors"),
        scoring="exact",
    )
    test_2, colour = ran.axes("prunty_fig02")[4], palette(["o3"])["o3"].lower()
    (curve,) = [line for line in test_2.lines if to_hex(line.get_color()) == colour]
    accuracy = dict(zip(curve.get_xdata(), curve.get_ydata(), strict=True))
    assert list(accuracy) == list(range(-75, 270, 30)) and accuracy[-75] > accuracy[75] + 0.2

    assert list(ran.names["fits"]) == ["test_1", "test_2", "test_3"]
    for name, fit in ran.names["fits"].items():
        # On the whole counts this refit gives the printed tables, as test_rotating_tables.py checks.
        refit = fit_glmm(fit.formula, counts[counts.set == name], total="total")
        ours, theirs = (regression_table(one).query("panel == 'Coefficient'") for one in (fit, refit))
        assert list(ours.value) == pytest.approx(list(theirs.value), rel=0.01, abs=0.002)
