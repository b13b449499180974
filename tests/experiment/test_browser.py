import json
import re
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import cycle
from pathlib import Path
from statistics import median
from urllib.parse import quote, unquote

import pytest

import vpt
from tests.experiment.player import KEYS, LAPTOP, PHONE, Player
from vpt import tasks
from vpt.experiment import build_site
from vpt.results.importers import import_files
from vpt.results.importers.participant import read_participant
from vpt.tasks.avatar import scene as avatar

# Between the recorded time and the test's own clock. One trial may meet a busy processor; most must not.
WORST_MS, TYPICAL_MS = 100, 10
NASTY = '<img src=x onerror="throw 1">é$名😀'

pytestmark = pytest.mark.filterwarnings("ignore:No consent text", "ignore:.*held a site")


@pytest.fixture
def small_site(tmp_path, jspsych):
    options = {"sets": "test_3", "limit": 3, "practice": 0, "fixation_ms": 0, "deadline_ms": 0}
    return partial(build_site, "rotating", tmp_path / "site", jspsych=jspsych, **options)


@pytest.fixture(scope="module")
def first_tab(browser, tmp_path_factory):
    """Keeps one window open for all the tests, since opening one costs more than a short sitting."""
    (blank := tmp_path_factory.mktemp("blank") / "index.html").touch()
    with browser.new_context(viewport=LAPTOP) as window:
        tab = window.new_page()
        tab.goto(blank.as_uri())
        yield tab


@pytest.fixture
def context(first_tab):
    yield first_tab.context
    for tab in first_tab.context.pages[1:]:
        tab.close()
    first_tab.evaluate("localStorage.clear()")  # all files share it


@pytest.fixture
def visit(context):
    """Opens a site in a new tab. No tab may end the test with a script error."""
    players = []

    def visit(site, code=None, context=context):
        players.append(Player(context, site.page.parent))
        players[-1].open(site.page.as_uri() + (f"?participant={code}" if code else ""))
        return players[-1]

    yield visit
    assert [error for player in players for error in player.errors] == []


def answers_in(file):
    return [result.reply.text for result in read_participant(file)]


@pytest.mark.parametrize(
    ("task", "options"),
    [
        ("rotating", {"sets": ["test_2", "test_3"], "limit": 6, "deadline_ms": 0}),
        ("director", {"limit": 5, "break_every": 2}),
        ("avatar", {"sets": ["six_nine"], "limit": 4, "picture_ms": 400, "deadline_ms": 2000, "practice": 0}),
    ],
)
def test_a_sitting_is_imported_with_its_answers_and_delays(task, options, context, jspsych, tmp_path):
    options = {"seed": 3, "practice": 1, "fixation_ms": 50} | options
    site = build_site(task, tmp_path / "site", jspsych=jspsych, **options)
    asked = [tasks.make_trial(key) for key in tasks.select(task, "smoke", 3, sets=options.get("sets"))]
    asked = [trial for trial in asked if trial.file_name][: options["limit"]]
    pictures = {trial.trial_id: tasks.picture(trial) for trial in asked}
    player = Player(context, site.page.parent)
    assert "PLACEHOLDER" in player.open(f"{site.page.as_uri()}?PROLIFIC_PID=p17&STUDY_ID=private")["text"]
    player.press("I agree", "instructions")

    given, interrupted, plan = {}, None, cycle([(True, 0), (False, 150), (True, 300), (None, 0)])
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
            assert 400 - WORST_MS < clock["hidden"] < clock["lasted"] and clock["lasted"] > 2000 - WORST_MS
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
    player = Player(context, site.page.parent)
    player.page.add_init_script(
        """for (const area of ["localStorage", "sessionStorage"])
        Object.defineProperty(window, area, { get() { throw new DOMException("", "SecurityError") } })"""
    )
    player.open(site.page.as_uri() + "?participant=7")
    assert "do not reload" in player.press("I agree")["text"]
    player.finish()
    assert len(list(read_participant(player.save(tmp_path / "7.json")))) == 1 and player.errors == []

    site = small_site(sets="test_1", limit=64)
    player.open(site.page.as_uri())
    orders = player.page.evaluate("[1, 2].map(() => newSitting('x', jsPsych.randomization.shuffle).order)")
    assert sorted(orders[0]) != sorted(orders[1])
    trials = site.study.trials()
    for block in orders[0]:
        for stretch in (block[:16], block[16:]):
            octants = sorted(trials[name].conditions["angle"] // 45 for name in stretch)
            assert octants == sorted([*range(8)] * 2)


def test_a_code_is_typed_and_found_again_and_not_passed_to_the_next_person(small_site, visit):
    site = small_site(limit=2)
    player = visit(site)
    keys = player.page.keyboard
    keys.press("Enter")
    assert player.stays()
    keys.type("p0xx")
    keys.down("Backspace")
    keys.down("Backspace")  # held, which must still repeat
    keys.up("Backspace")
    assert "code: p07." in player.type_code("7", "consent")["text"]
    player.press("That is not me", "code")
    player.type_code("p01", "consent")
    player.press("I agree")
    player.give(1)

    player.open()
    player.press("That is not me", "code")
    keys.type("P01")
    keys.down("Enter")
    assert "p01 has done 1 of 2" in player.next("resume")["text"]
    keys.down("Enter")
    keys.up("Enter")
    assert player.stays()

    assert player.open(f"{site.page.as_uri()}?participant=P01")["name"] == "resume"
    player.finish()
    player.press("Start a new sitting")
    player.press("Erase and start", "code")
    assert player.open()["name"] == "code"
    assert "code: p02." in player.type_code("p02", "consent")["text"]


def test_an_older_tab_loses_no_answer(small_site, visit, tmp_path):
    site = small_site(limit=4)
    unagreed, older = visit(site, "p1"), visit(site, "p1")
    older.press("I agree")
    given = older.give(1)
    newer = visit(site, "p1")
    given += newer.give(2, choice=-1)

    older.answer(next(iter(older.screen["keys"])))
    assert older.screen["name"] == "elsewhere"
    assert "3 of 4" in unagreed.press("I agree", "resume")["text"]
    assert "3 of 4" in older.press("Use this tab instead", "resume")["text"]
    given += older.give(1)
    assert answers_in(older.save(tmp_path / "p1.json")) == given

    # A tab left at the last screen can't erase the next sitting under that code.
    older.press("Start a new sitting", "erase")
    unagreed.open()
    unagreed.press("Start a new sitting")
    unagreed.press("Erase and start", "code")
    newer.step()
    assert newer.screen["name"] == "elsewhere" and newer.page.evaluate("localStorage.length") == 0
    unagreed.type_code("p1", "consent")
    unagreed.press("I agree")
    unagreed.give(1)
    older.press("Erase and start", "elsewhere")
    assert "1 of 4" in older.press("Use this tab instead", "resume")["text"]


def test_a_double_click_or_a_held_key_ends_one_screen(small_site, visit):
    player = visit(small_site(practice=1), "p1")
    mouse, keys = player.page.mouse, player.page.keyboard
    # Every screen's first button is in one place, where a second click is sure to land on it.
    player.page.add_style_tag(content=".jspsych-btn:first-child { position: fixed; left: 0; bottom: 0 }")
    place = player.aim_at("I agree")
    mouse.click(*place)
    player.next("instructions")
    mouse.down(click_count=2)
    mouse.up(click_count=2)
    assert player.stays()

    keys.down("Enter")
    player.next("block")
    keys.down("Enter")
    keys.up("Enter")
    assert player.stays()

    player.finish(until="feedback")
    keys.down("Space")
    player.next("ready")
    keys.down("Space")
    keys.up("Space")
    assert player.stays()

    player.finish()
    # Two taps that the browser does not count as a pair, timed so that a busy machine can't part them.
    (x, y), now = player.aim_at("Download the file again"), time.time()
    device = player.page.context.new_cdp_session(player.page)
    for after in (0, 0.2, 1):
        for kind in ("mousePressed", "mouseReleased"):
            tap = {"x": x, "y": y, "button": "left", "clickCount": 1, "timestamp": now + after}
            device.send("Input.dispatchMouseEvent", {"type": kind, **tap})
        assert player.stays() if after == 0.2 else player.next("end")


def test_a_phone_is_told_of_the_keyboard_before_consent(jspsych, browser, visit, tmp_path):
    options = {"limit": 1, "practice": 1, "fixation_ms": 0, "deadline_ms": 0}
    site = build_site("director", tmp_path, jspsych=jspsych, **options)
    with browser.new_context(viewport=PHONE, is_mobile=True, has_touch=True) as phone:
        player = visit(site, "p1", phone)
        assert "needs a computer with a keyboard" in player.screen["text"]
        player.page.touchscreen.tap(PHONE["width"] / 2, PHONE["height"] / 2)
        assert player.stays() and player.page.evaluate("localStorage.length + sessionStorage.length") == 0
        assert "You will need a keyboard" in player.go_on()["text"]  # so this one has a keyboard after all
        player.press("I agree")
        player.finish(until="ready")
        player.finish(until="stimulus")
        player.answer("D4")
        assert answers_in(player.save(tmp_path / "p1.json")) == ["D4"]


def test_an_unfinished_sitting_is_downloaded_and_the_debriefs_link_opens(small_site, server, visit, tmp_path):
    link = f"http://127.0.0.1:{server.server_port}/experiment.css?cc=C1&by=o'x"
    (tmp_path / "debrief.txt").write_text(f'Go to ({link}). Not javascript:alert(1), nor "{link}"onclick=x')
    player = visit(small_site(break_every=1, debrief=tmp_path / "debrief.txt"), "p1")
    player.press("I agree")
    player.give(1)
    assert "just downloaded" in player.press("Download my answers so far", "break")["text"]
    files = [player.save(tmp_path / "1.json")]
    player.give(1)
    player.open()
    player.press("Download my answers so far", "resume")
    files.append(player.save(tmp_path / "2.json", count=2))
    player.finish()
    files.append(player.save(tmp_path / "3.json", count=3))
    assert ["unfinished" in one.suggested_filename for one in player.downloads] == [True, True, False]
    assert [answers_in(file) for file in files] == [answers_in(files[2])[:count] for count in (1, 2, 3)]
    import_files(files, tmp_path / "results")
    assert list(vpt.load_results(tmp_path / "results").model) == ["human:p1"] * 3

    assert player.page.get_by_role("link").all_inner_texts() == [link, link]
    with player.page.context.expect_page() as opened:
        player.page.get_by_role("link").first.click()
    assert unquote(opened.value.url) == link and player.stays()


def test_the_avatars_practice_shows_no_scored_picture(jspsych, visit, tmp_path):
    timing = {"fixation_ms": 0, "picture_ms": 0, "deadline_ms": 0}
    site = build_site("avatar", tmp_path, sets="m_w", limit=16, practice=2, jspsych=jspsych, **timing)
    player = visit(site, "p1")
    player.press("I agree")
    player.finish(until="ready")
    shown = {player.record(place).get("picture") for place in range(player.place + 1)} - {None}
    scored = {file.read_bytes() for file in avatar.PICTURES.glob("*.jpg")}
    assert len(shown) == 2 and not {(tmp_path / name).read_bytes() for name in shown} & scored


def test_rotating_practice_rewards_both_readings_of_a_symbol(small_site, visit):
    player = visit(small_site(sets="test_2", questions="visual", limit=1, practice=4), "p1")
    player.press("I agree")
    right = []
    for _ in range(4):
        player.give(1)
        told = re.search(r"The answer is (.)", player.screen["text"])
        right.append(told[1] if told else next(iter(player.screen["keys"])))
    assert len(set(right) & set("9wud")) == len(set(right) & set("6mnp")) == 2


@pytest.mark.parametrize("name", ["explained", "inferred"])
def test_someone_who_returns_to_the_director_reads_its_rules_again(name, jspsych, visit, tmp_path):
    options = {"sets": name, "limit": 2, "practice": 0, "fixation_ms": 0, "deadline_ms": 0}
    player = visit(build_site("director", tmp_path, jspsych=jspsych, **options), "p1")
    rules = player.press("I agree", "instructions")["text"]
    player.finish(until="stimulus")
    player.answer("A1")
    player.open()
    assert player.press("Go on", "instructions")["text"] == rules
    told = "“from your point of view”, never pick an item that they cannot see" in rules
    assert told == ("cannot see" in rules) == (name == "explained")


def test_letter_keys_answer_on_any_layout(small_site, visit, tmp_path):
    russian = [("KeyF", "а", "F"), ("KeyG", "п", "G"), ("KeyH", "р", "H"), ("KeyJ", "о", "J")]
    # The same key again, in Hindi, and Dvorak's H, which is where a US keyboard has J.
    presses = [*russian, ("KeyJ", "र", "J"), ("KeyJ", "h", "H")]
    player = visit(small_site(limit=len(presses)), "p1")
    player.press("I agree")
    player.finish(until="stimulus")
    keyboard, meant = player.page.context.new_cdp_session(player.page), []
    for code, key, cap in presses:
        meant += [answer for answer, shown in player.screen["keys"].items() if shown == cap]
        for kind in ("keyDown", "keyUp"):
            keyboard.send("Input.dispatchKeyEvent", {"type": kind, "code": code, "key": key})
        assert not player.stays()
        player.next()
    assert answers_in(player.save(tmp_path / "p1.json")) == meant


def test_a_sitting_begun_under_the_release_goes_on_after_a_rebuild(jspsych, visit, tmp_path):
    kept = json.loads((Path(__file__).parent / "release_a7c8c4d_sitting.json").read_text())
    (tmp_path / "study.js").write_text(kept["study.js"])
    options = {"limit": 3, "practice": 0, "fixation_ms": 0, "deadline_ms": 0}
    site = build_site("director", tmp_path, jspsych=jspsych, **options)
    player = visit(site)
    player.page.evaluate("kept => Object.assign(localStorage, kept)", kept["localStorage"])
    assert "p1 has done 2 of 3" in player.type_code("P1", "resume")["text"]
    player.finish()
    assert answers_in(player.save(tmp_path / "p1.json")) == ["B2", "C3", "A1"]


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


@pytest.fixture
def server(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Jatos, directory=tmp_path / "site")) as server:
        server.down, server.received = False, []
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


def test_jatos_gets_the_answers_and_a_failure_loses_none(small_site, server, context, tmp_path):
    site = small_site(break_every=2)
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
    player.page.mouse.click(*player.aim_at("End the study"))
    player.page.wait_for_url("**/publix/run/end")
    assert player.page.evaluate("localStorage.length") == 0 and player.errors == []
    assert [len(json.loads(body)["responses"]) for body in server.received] == [2, 3]
    assert downloaded.strip() == server.received[-1]
    (tmp_path / "export.txt").write_bytes(b"\n".join(server.received))
    import_files([tmp_path / "export.txt"], tmp_path / "results")
    assert list(vpt.load_results(tmp_path / "results").model) == ["human:p9"] * 3


def test_a_jatos_that_never_answers_leaves_a_way_to_save_the_file(small_site, server, browser, tmp_path):
    site = small_site(limit=1)
    with browser.new_context(viewport=LAPTOP) as window:  # its own, since the clock is the whole window's
        window.clock.install()
        window.route("**/resultData", lambda route: None)
        player = Player(window, site.page.parent)
        player.open(f"http://127.0.0.1:{server.server_port}/publix/run/component/start")
        player.press("I agree")
        player.finish(until="stimulus")
        answer, cap = next(iter(player.screen["keys"].items()))
        with player.page.expect_request("**/resultData"):
            player.page.keyboard.press(KEYS.get(cap, cap))
        window.clock.run_for(30_000)
        assert player.page.inner_text("h1") == "Your answers were not sent"
        player.next("unsent")
        player.press("Download the file", "unsent")
        assert answers_in(player.save(tmp_path / "1.json")) == [answer]

        # Nor does it answer after a reload, so jatos.js never starts the page or gives the code.
        silent = JATOS_JS + b"jatos.onLoad = () => {};"
        window.route("**/jatos.js", lambda route: route.fulfill(body=silent))
        player.page.reload()
        window.clock.run_for(30_000)
        player.place = -1
        player.next("code")
        with player.page.expect_request("**/resultData"):
            player.page.keyboard.type("p9\n")
        window.clock.run_for(30_000)
        player.next("unsent")
        player.press("Download the file", "unsent")
        assert answers_in(player.save(tmp_path / "2.json", count=2)) == [answer] and player.errors == []
