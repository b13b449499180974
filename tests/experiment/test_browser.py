import json
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import cycle
from statistics import median
from urllib.parse import quote

import pytest

import vpt
from tests.experiment.player import Player
from vpt import tasks
from vpt.experiment import build_site
from vpt.formats.importers import import_files
from vpt.formats.importers.participant import read_participant

# Between the recorded time and the test's own clock. One trial may meet a busy processor; most must not.
WORST_MS, TYPICAL_MS = 100, 10
NASTY = '<img src=x onerror="throw 1">é$名😀'

pytestmark = pytest.mark.filterwarnings("ignore:No consent text")


@pytest.fixture
def small_site(tmp_path, jspsych):
    options = {"sets": "test_3", "limit": 3, "practice": 0, "fixation_ms": 0, "deadline_ms": 0}
    return partial(build_site, "rotating", tmp_path / "site", jspsych=jspsych, **options)


@pytest.mark.parametrize(
    ("task", "options"),
    [
        ("rotating", {"sets": ["test_2", "test_3"], "limit": 6, "deadline_ms": 0}),
        ("director", {"limit": 5, "break_every": 2}),
        ("avatar", {"sets": ["six_nine"], "limit": 4, "picture_ms": 400}),
    ],
)
def test_a_sitting_is_imported_with_its_answers_and_delays(task, options, context, jspsych, tmp_path):
    site = build_site(task, tmp_path / "site", jspsych=jspsych, seed=3, practice=1, fixation_ms=50, **options)
    asked = [tasks.make_trial(key) for key in tasks.select(task, "smoke", 3, sets=options.get("sets"))]
    asked = [trial for trial in asked if trial.file_name][: options["limit"]]
    pictures = {trial.trial_id: tasks.picture(trial) for trial in asked}
    player = Player(context, site.page.parent)
    assert "PLACEHOLDER" in player.open(f"{site.page.as_uri()}?PROLIFIC_PID=p17&STUDY_ID=private")["text"]
    player.press("I agree", "instructions")

    given, interrupted, plan = {}, None, cycle([(True, 0), (False, 300), (True, 600), (None, 0)])
    while player.screen["name"] != "end":
        if player.screen["name"] != "stimulus":
            player.go_on()
            continue
        shown = [
            t
            for t in asked
            if pictures[t.trial_id] == player.picture() and player.screen["question"] in t.prompt
        ]
        if not shown:
            player.answer(next(iter(player.screen["keys"]), "A1"))
            assert player.screen["name"] == "feedback"
            continue
        (trial,) = shown
        if len(given) == 1 and not interrupted:
            interrupted = trial.trial_id
            assert f"1 of {len(asked)}" in player.open()["text"]
            continue
        assert trial.trial_id not in given
        assert float(player.screen["progress"][:-1]) == pytest.approx(100 * len(given) / len(asked), abs=0.01)
        right, delay = next(plan)
        wrong = [option for option in trial.options if option != trial.target][-1]
        answer = None if right is None and task == "avatar" else trial.target if right else wrong
        given[trial.trial_id] = answer, bool(right), delay, player.answer(answer, delay)
        assert player.screen["name"] != "feedback"

    file = player.save(tmp_path / "p17.json")
    import_files([file], tmp_path / "results")
    table = vpt.load_results(tmp_path / "results").set_index("trial_id")
    assert list(table.index) == list(given) and len(given) == len(asked)
    assert set(table.model) == {"human:p17"} and set(table.source) == {"human"}
    errors = []
    for trial_id, (answer, right, delay, clock) in given.items():
        row = table.loc[trial_id]
        assert json.loads(row.transcript)["showings"] == 1 + (trial_id == interrupted)
        if task == "avatar":  # timers can run late on a busy machine, but never early
            assert 400 - WORST_MS < clock["hidden"] < clock["lasted"] and clock["lasted"] > 3000 - WORST_MS
        if answer is None:
            assert (row.status, row.ending) == ("failed", "timeout")
            continue
        assert (row.answer, row.correct) == (answer, right) and clock["delay"] >= delay
        errors.append(abs(1000 * row.seconds - clock["delay"]))
    print(f"{task}: recorded times are within {max(errors):.1f} ms of the test's clock")
    assert max(errors) < WORST_MS and median(errors) < TYPICAL_MS
    assert file.read_text().count("\n") == 1 and "private" not in file.read_text()
    assert player.errors == []
    assert all(url.startswith((site.page.parent.as_uri(), "data:", "blob:")) for url in player.requests)


def test_two_people_share_a_computer_and_their_text_stays_text(small_site, context, tmp_path):
    (tmp_path / "consent.txt").write_text(f"</script>{NASTY}\n\n" + "A long form.\n\n" * 60, "utf-16")
    site = small_site(consent=tmp_path / "consent.txt", debrief=tmp_path / "consent.txt")
    player = Player(context, site.page.parent)
    player.open(site.page.as_uri() + "?PROLIFIC_PID={{%PROLIFIC_PID%}}")
    assert f"</script>{NASTY}" in player.type_code("unwilling", "consent")["text"]
    player.press("I do not agree", "declined")
    assert player.page.evaluate("localStorage.length + sessionStorage.length") == 0

    player.open()
    player.type_code(NASTY, "consent")
    player.press("I agree")
    player.finish(until="stimulus")
    first = list(player.screen["keys"])[-1]
    player.answer(first)
    assert f"{NASTY} has done 1 of 3" in player.open()["text"]

    player.press("That is not me", "code")
    player.open(f"{site.page.as_uri()}?participant={quote(NASTY)}")
    player.press("That is not me", "code")
    player.type_code("second", "consent")
    player.press("I agree")
    assert "second has done 0 of 3" in player.open()["text"]  # though the address still names the first
    player.finish()
    second = player.save(tmp_path / "second.json")
    assert player.open()["name"] == "end"
    assert player.save(tmp_path / "again.json", count=2).read_text() == second.read_text()
    player.press("Start a new sitting", "erase")
    player.press("Erase and start", "code")

    player.type_code(NASTY, "resume")
    player.finish()
    results = list(read_participant(player.save(tmp_path / "first.json", count=3)))
    assert [result.run.model for result in results] == [f"human:{NASTY}"] * 3
    assert results[0].reply.text == first
    assert [result.run.model for result in read_participant(second)] == ["human:second"] * 3
    assert player.errors == []


def test_blocked_storage_is_survived_and_each_sitting_is_shuffled(small_site, context, tmp_path):
    site = small_site(limit=1)
    context.add_init_script(
        """for (const area of ["localStorage", "sessionStorage"])
        Object.defineProperty(window, area, { get() { throw new DOMException("", "SecurityError") } })"""
    )
    player = Player(context, site.page.parent)
    player.open(site.page.as_uri() + "?participant=7")
    assert "do not reload" in player.press("I agree")["text"]
    player.finish()
    assert len(list(read_participant(player.save(tmp_path / "7.json")))) == 1 and player.errors == []

    site = small_site(sets="test_1", limit=64)
    player = Player(context, site.page.parent)
    player.open(site.page.as_uri())
    orders = player.page.evaluate("[1, 2].map(() => newSitting('x', jsPsych.randomization.shuffle).order)")
    assert sorted(orders[0]) != sorted(orders[1])
    trials = site.study.trials()
    for block in orders[0]:
        for stretch in (block[:16], block[16:]):
            octants = sorted(trials[name].conditions["angle"] // 45 for name in stretch)
            assert octants == sorted([*range(8)] * 2)


JATOS_JS = b"""var jatos = {
  onLoad: (start) => setTimeout(() => { jatos.urlQueryParameters = { PROLIFIC_PID: "p9" }; start(); }),
  submitResultData: (body) =>
    fetch("resultData", { method: "PUT", body }).then((reply) => reply.ok || Promise.reject(reply.status)),
  endStudy: () => (location.href = "../end"),
};"""


class Jatos(SimpleHTTPRequestHandler):
    """A stand-in with JATOS's addresses, and the four members of its jatos.js that the page uses."""

    def do_GET(self):
        name = self.path.removeprefix("/publix/run/").removeprefix("component/")
        self.path = "/index.html" if name == "start" else f"/{name}"
        self.reply(200, JATOS_JS) if name in ("jatos.js", "end") else super().do_GET()

    def do_PUT(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if not self.server.down:
            self.server.received.append(body)
        self.reply(503 if self.server.down else 200, b"")

    def reply(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def test_jatos_gets_the_answers_and_a_failure_loses_none(small_site, context, tmp_path):
    site = small_site(break_every=2)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Jatos, directory=site.page.parent)) as server:
        server.down, server.received = False, []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        player = Player(context, site.page.parent)
        player.open(f"http://127.0.0.1:{server.server_port}/publix/run/component/start")
        player.press("I agree")
        with player.page.expect_response("**/resultData"):
            player.finish(until="break")
        server.down = True
        player.finish(until="unsent")
        player.press("Download the file", "unsent")
        server.down = False
        player.press("Try again", "end")
        downloaded = player.save(tmp_path / "p9.json").read_bytes()
        player.page.get_by_role("button", name="End the study").click()
        player.page.wait_for_url("**/publix/run/end")
        server.shutdown()
    assert player.page.evaluate("localStorage.length") == 0 and player.errors == []
    assert [len(json.loads(body)["responses"]) for body in server.received] == [2, 3]
    assert downloaded.strip() == server.received[-1]
    (tmp_path / "export.txt").write_bytes(b"\n".join(server.received))
    import_files([tmp_path / "export.txt"], tmp_path / "results")
    assert list(vpt.load_results(tmp_path / "results").model) == ["human:p9"] * 3
