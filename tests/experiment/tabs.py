"""Chromium over its own protocol. Playwright tells every page that it is in view, so it can't hide one."""

import json
import subprocess
from contextlib import contextmanager
from itertools import count

from tests.experiment.player import KEYS, LAPTOP, NEXT, WATCH

# Chromium reads commands from descriptor 3, and replies on 4.
PIPES = ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh"]
FLAGS = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking", "--no-first-run"]
# The address bar's pop-ups are web pages too, which each window would load.
FLAGS += ["--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,PreloadTopChromeWebUI"]
VISIBILITY = """(state) => new Promise((resolve, fail) => {
  const check = () => document.visibilityState === state && resolve();
  document.addEventListener("visibilitychange", check);
  setTimeout(fail, 60000, `The tab never became ${state}`);
  check();
})"""


@contextmanager
def launch(chromium, profile):
    """Gives a function that sends one command and returns its result."""
    command = [*PIPES, chromium, *FLAGS, "--remote-debugging-pipe", f"--user-data-dir={profile}"]
    numbers = count(1)
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:

        def receive():
            message = bytearray()
            while (byte := process.stdout.read(1)) != b"\0":
                assert byte, "Chromium has ended"
                message += byte
            return json.loads(message)

        def send(method, session=None, **params):
            message = {"id": next(numbers), "method": method, "params": params}
            process.stdin.write(json.dumps(message | ({"sessionId": session} if session else {})).encode())
            process.stdin.write(b"\0")
            process.stdin.flush()
            while (reply := receive()).get("id") != message["id"]:
                pass
            assert "error" not in reply, reply
            return reply["result"]

        yield send  # Chromium ends when its pipe closes


class Tab:
    def __init__(self, send, address):
        self.browser, self.place = send, -1
        self.other = send("Target.createTarget", url="about:blank")["targetId"]
        self.target = send("Target.createTarget", url="about:blank")["targetId"]
        self.session = send("Target.attachToTarget", targetId=self.target, flatten=True)["sessionId"]
        self.send("Page.enable")
        self.send("Emulation.setDeviceMetricsOverride", **LAPTOP, deviceScaleFactor=1, mobile=False)
        self.send("Page.addScriptToEvaluateOnNewDocument", source=WATCH)
        self.send("Page.navigate", url=address)
        self.next("consent")

    def send(self, method, **params):
        return self.browser(method, self.session, **params)

    def call(self, function, argument=None):
        expression = f"({function})({json.dumps(argument)})"
        reply = self.send("Runtime.evaluate", expression=expression, awaitPromise=True, returnByValue=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def next(self, expected):
        """The next screen but a fixation cross."""
        self.place, self.screen, overflowing = self.call(NEXT, self.place + 1)
        assert (self.screen["name"], overflowing) == (expected, [])
        return self.screen

    def hide(self):
        self.browser("Target.activateTarget", targetId=self.other)
        self.call(VISIBILITY, "hidden")

    def show(self):
        self.browser("Target.activateTarget", targetId=self.target)
        self.call(VISIBILITY, "visible")

    def press(self, key):
        for kind in ("keyDown", "keyUp"):
            self.send("Input.dispatchKeyEvent", type=kind, key=key)

    def click(self):
        """Clicks the first button."""
        self.call("() => document.querySelector('button').click()")

    def answer(self):
        """Gives the first answer offered, and returns it."""
        if not self.screen["keys"]:
            self.click()
            return "A1"
        answer, cap = next(iter(self.screen["keys"].items()))
        self.press(KEYS.get(cap, cap))
        return answer
