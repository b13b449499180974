"""The terminal, a notebook and each page give a verdict in the same words."""

import html
from random import Random

import pytest

import vpt
from tests.make import make_results
from vpt import tasks
from vpt.analysis.diagnosis.text import for_page
from vpt.report import Outputs, outputs
from vpt.report.latex import escape
from vpt.report.page import render


@pytest.fixture(scope="module")
def verdicts(tmp_path_factory):
    def reply(trial):
        return tasks.sample(trial, "egocentric" if Random(trial.trial_id).random() < 0.7 else "perspective")

    folder = tmp_path_factory.mktemp("private_folder")
    make_results(folder, "<i>m", tasks.select("rotating", sets="test_2", limit=96), reply)
    return vpt.diagnose(folder)


@pytest.mark.parametrize("template", ["report.html.jinja", "study.html.jinja", "study.tex.jinja"])
def test_a_page_has_the_terminals_words_and_no_path(verdicts, template, tmp_path, monkeypatch):
    shown = []
    monkeypatch.setattr(outputs, "display", lambda bundle, raw: shown.append(bundle["text/plain"]))
    Outputs(tmp_path, "Mine").verdicts(verdicts)
    page, words = render([tmp_path], template=template), for_page(verdicts.iloc[0])
    (finding,) = words["findings"]
    folder = finding["pointer"].partition("(")[2].partition(",")[0]
    assert "private_folder" in folder and "private_folder" not in page
    assert shown == [str(verdicts).replace(folder, "trials")]
    sentences = [words["heading"], words["headline"], words["levels"], finding["text"], *words["notes"]]
    if ".tex" in template:
        assert all(escape(sentence) in page for sentence in sentences)
    else:
        sentences += [finding["pointer"].replace(folder, "trials"), *words["table"][1]]
        assert all(sentence in html.unescape(page) for sentence in sentences) and "<i>m" not in page
