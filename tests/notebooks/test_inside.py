"""Notebook 13, and the functions that look inside a model."""

import subprocess
import sys

import numpy as np
import pytest

import vpt
from tests import tiny_models
from vpt import tasks
from vpt.paths import NOTEBOOKS

NOTEBOOK = NOTEBOOKS / "13_inside.ipynb"
TRIALS = [
    tasks.make_trial(key) for key in tasks.select("rotating", sets="test_2", questions="spatial", limit=3)
]


@tiny_models.needs_torch
def test_it_finds_the_layer_after_which_the_heading_is_wiped(run_notebook, float32, tmp_path):
    model = f"local:{tiny_models.llava(tmp_path / 'wiped', wiped_after=2)}"
    ran = run_notebook(NOTEBOOK, draw=["inside_swaps"], model=model, pictures=100, pairs=2, every=1)
    spans = ran.names["spans"].loc[model, "Heading"]
    assert spans[["first", "last"]].to_dict("split")["data"] == [[0, 2], [1, 2]]  # the image; the last token
    assert ran.shown[-1].endswith("does not see the heading at the place where it answers.")


@tiny_models.needs_torch
def test_activations_are_the_models_own_hidden_states_and_resume_from_a_cache(
    tiny, float32, tmp_path, monkeypatch
):
    import transformers

    from tests.query.test_local import plain_inputs

    found = vpt.activations(f"local:{tiny}", TRIALS, cache=tmp_path)
    model, inputs = (
        transformers.AutoModelForImageTextToText.from_pretrained(tiny),
        plain_inputs(tiny, TRIALS[2]),
    )
    states = [state[0].detach().numpy() for state in model(**inputs, output_hidden_states=True).hidden_states]
    is_image = (inputs["input_ids"][0] == model.config.image_token_id).numpy()
    assert list(found) == [
        "image tokens",
        *(f"{name} {n}" for name in ("image", "last token") for n in range(3)),
    ]
    assert np.allclose(found["image tokens"][2], states[0][is_image].ravel(), atol=1e-3)
    assert np.allclose(found["image 1"][2], states[1][is_image].mean(0), atol=1e-3)
    assert np.allclose(found["last token 1"][2], states[1][-1], atol=1e-3)

    monkeypatch.delattr(transformers.AutoModelForImageTextToText.__mro__[1], "from_pretrained")
    again = vpt.activations(f"local:{tiny}", [trial.trial_id for trial in TRIALS[::-1]], cache=tmp_path)
    assert (again["last token 2"][::-1] == found["last token 2"]).all()


@tiny_models.needs_torch
def test_a_swap_has_the_effects_that_a_decoder_must_give(tiny, float32):
    twins = [f"{trial.trial_id}--mirrored-on" for trial in TRIALS[:2]]
    table = vpt.activation_swaps(f"local:{tiny}", TRIALS[:2], twins, every=1)
    change = table.pivot_table("change", "trial_id", ["tokens", "layer"])
    whole = table.groupby("trial_id").whole.first()
    assert (whole.abs() > 1e-3).all()
    assert np.allclose(change["image", 0], whole, atol=1e-4)  # it is then shown the mirror image
    assert np.allclose(change["before the image"], 0, atol=1e-5)
    assert np.allclose(change[[("image", 2), ("last token", 0)]], 0, atol=1e-5)
    assert (change["last token", 2].abs() > 1e-4).all()


@tiny_models.needs_torch
def test_what_cannot_be_looked_into_is_refused(tiny, monkeypatch):
    import transformers

    with pytest.raises(vpt.VptError, match="Give local:NAME"):
        vpt.activations("gpt-4o", TRIALS)
    with pytest.raises(vpt.VptError, match="each with a picture"):
        vpt.activations(f"local:{tiny}", tasks.select("director", limit=2))
    with pytest.raises(vpt.VptError, match="must be another option"):
        vpt.activation_swaps(f"local:{tiny}", TRIALS, TRIALS)
    monkeypatch.setattr(transformers.PreTrainedModel, "get_decoder", lambda model: model.lm_head)
    with pytest.raises(vpt.VptError, match=r"Cannot look inside .*idefics3"):
        vpt.activations(f"local:{tiny}", TRIALS)


def test_the_controls_are_drawn_beside_the_read_outs(run_notebook):
    ran = run_notebook(NOTEBOOK, draw=["inside_read_outs"])
    assert [sum(len(line.get_xdata()) > 1 for line in ax.lines) for ax in ran.axes("inside_read_outs")] == [
        5
    ] * 6


def test_the_shipped_tables_and_the_packages_names_need_no_torch():
    program = """
import sys
class NoTorch:
    def find_spec(name, *_):
        if name in ("torch", "transformers"):
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, NoTorch)
import vpt
from vpt import *
assert len(vpt.analysis.recorded_table("inside_swaps"))
try:
    vpt.activations("local", ["rotating-v1-test_2-s0-00000-spatial"])
except vpt.VptError as error:
    print(error)
"""
    assert "EXTRAS=local" in subprocess.check_output([sys.executable, "-c", program], text=True)
