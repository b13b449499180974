import json

import pytest

from tests.experiment.tabs import Tab, launch
from vpt.experiment import build_site
from vpt.results.importers.participant import read_participant

pytestmark = pytest.mark.filterwarnings("ignore:No consent text")


@pytest.fixture(scope="module")
def send(chromium, tmp_path_factory):
    with launch(chromium, tmp_path_factory.mktemp("profile")) as send:
        yield send


@pytest.fixture
def begin(send, jspsych, tmp_path):
    """Opens a site, and starts its first trial."""

    def begin(task, **options):
        options = {"limit": 1, "practice": 0, "fixation_ms": 0} | options
        site = build_site(task, tmp_path / "site", jspsych=jspsych, **options)
        tab = Tab(send, f"{site.page.as_uri()}?participant={tmp_path.name}")
        send("Browser.setDownloadBehavior", behavior="deny")
        for screen in ("instructions", "block"):
            tab.click()
            tab.next(screen)
        tab.click()
        return tab

    return begin


def look_away(tab):
    tab.hide()
    paused = tab.next("paused")
    tab.show()
    tab.click()
    return paused


def replies_of(tab, folder):
    (folder / "file.json").write_text(tab.call("(code) => fileText(loadSitting(code))", folder.name))
    return [result.reply for result in read_participant(folder / "file.json")]


def answers_and_showings(replies):
    return [(reply.text, json.loads(reply.transcript)["showings"]) for reply in replies]


@pytest.mark.parametrize(("task", "sets"), [("rotating", "test_3"), ("director", "explained")])
def test_a_hidden_tab_pauses_and_the_trial_is_asked_again(task, sets, begin, tmp_path):
    tab = begin(task, sets=sets, practice=1)
    picture = tab.next("stimulus")["picture"]
    look_away(tab)
    assert tab.next("stimulus")["picture"] == picture
    tab.answer()
    tab.next("feedback")
    tab.hide()  # a screen with no clock just waits
    tab.show()
    tab.press(" ")
    tab.next("ready")
    tab.click()

    picture = tab.next("stimulus")["picture"]
    paused = look_away(tab)
    assert tab.next("stimulus")["picture"] == picture
    answer = tab.answer()
    end = tab.next("end")
    replies = replies_of(tab, tmp_path)
    assert answers_and_showings(replies) == [(answer, 2)]
    assert 1000 * replies[0].seconds < end["onset"] - paused["onset"]  # timed from the second showing


def test_an_avatar_answer_stands_and_the_next_picture_waits_for_the_tab(begin, tmp_path):
    tab = begin("avatar", sets="m_w", limit=2)
    picture = tab.next("stimulus")["picture"]
    look_away(tab)
    assert tab.next("stimulus")["picture"] == picture
    first = tab.answer()
    look_away(tab)  # while the answered trial runs to its deadline
    assert tab.next("stimulus")["picture"] != picture
    second = tab.answer()
    tab.next("end")
    assert answers_and_showings(replies_of(tab, tmp_path)) == [(first, 2), (second, 1)]
