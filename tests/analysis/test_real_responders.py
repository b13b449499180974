"""Verdicts on responders that nobody wrote, held against counts by benchmarks/check_verdicts.py."""

import pytest

from benchmarks import real_responders
from benchmarks.check_verdicts import statements


@pytest.fixture(scope="module")
def networks():
    return {one.verdict["model"]: one for one in real_responders.networks()}


@pytest.fixture(scope="module")
def llava(shared):
    return list(real_responders.llava(shared("outside/leonard_murray")))


def false_statements(responders):
    return [(one.name, text, faults) for one in responders for text, faults in statements(one) if faults]


def test_nothing_false_is_said_of_the_networks(networks):
    assert len(networks) >= 8
    assert false_statements(networks.values()) == []


def test_nothing_false_is_said_of_gpt_4o_or_the_recorded_models():
    responders = [*real_responders.published(), *real_responders.recorded()]
    assert false_statements(responders) == []
    assert sum(bool(one.verdict["findings"]) for one in responders) > len(responders) / 2


def test_nothing_false_is_said_of_llava(llava):
    assert false_statements(llava) == []


@pytest.mark.parametrize("file", ["avatar_ids.csv", "own_ids.csv"])
def test_tuned_llava_is_said_to_err_side_on(llava, file):
    (verdict,) = [one.verdict for one in llava if one.name == f"llava13b-coco in {file}"]
    said = [*verdict["notes"], *(finding["text"] for finding in verdict["findings"])]
    assert any("side-on" in sentence for sentence in said), said


def test_the_check_refuses_a_verdict_on_another_network(networks):
    swapped = networks["away"]._replace(truth=networks["all"].truth)
    false = [text for text, faults in statements(swapped) if faults]
    verdict = swapped.verdict
    assert {verdict["headline"], *(finding["text"] for finding in verdict["findings"])} <= set(false)
    assert any(text.startswith("Level 2: fail") for text in false)
