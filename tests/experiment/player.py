"""Takes part in a site as a person would: by what is on the screen, with real key presses and clicks."""

from pathlib import Path
from urllib.parse import unquote

# A laptop's 1366 x 768 screen, less the browser's own bars.
LAPTOP = {"width": 1366, "height": 650}
PHONE = {"width": 390, "height": 664}
KEYS = {"←": "ArrowLeft", "→": "ArrowRight", "↑": "ArrowUp", "↓": "ArrowDown"}

# The test's own clock, apart from jsPsych's: when each screen appears, and the first key or click.
WATCH = """
window.seen = [];
let wake = () => {};
window.screenAt = async (place) => {
  while (!seen[place]) await new Promise((resolve) => (wake = resolve));
  return { ...seen[place], first: null };
};
new MutationObserver(() => {
  const content = document.querySelector("#jspsych-content"), first = content?.firstElementChild;
  const last = seen.at(-1), now = performance.now();
  if (first && first === last?.first && first.style.visibility === "hidden") last.hidden ??= now - last.onset;
  if (!first || first === last?.first || content.classList.length < 3) return;
  if (last) last.lasted = now - last.onset;
  const keys = [...content.querySelectorAll(".legend span")].map((key) => key.textContent.split(/ (.*)/, 2));
  seen.push({
    first, onset: now, name: content.classList[2], text: content.innerText,
    picture: content.querySelector("img")?.getAttribute("src"),
    question: content.querySelector(".question")?.textContent,
    keys: Object.fromEntries(keys.map(([cap, answer]) => [answer, cap])),
    progress: document.querySelector("#jspsych-progressbar-inner").style.width,
  });
  wake();
}).observe(document, { childList: true, subtree: true, attributes: true });
for (const type of ["keydown", "click"]) {
  addEventListener(type, () => (seen.at(-1).delay ??= performance.now() - seen.at(-1).onset), true);
}
"""
OVERFLOWING = """[
  ...document.querySelectorAll("body, #jspsych-content :not(.document *)"),
].filter((one) => {
  const box = one.getBoundingClientRect();
  const scrolls = one === document.body && (one.scrollHeight > innerHeight || one.scrollWidth > innerWidth);
  return scrolls || box.top < 0 || box.left < 0 || box.bottom > innerHeight + 1 || box.right > innerWidth + 1;
}).map((one) => one.outerHTML.slice(0, 80))"""

# The next screen that waits for the participant. A trial has the feedback's layout, and a clock running.
NEXT = f"""async (place) => {{
  const late = new Promise((_, fail) => setTimeout(() => fail(`Stuck at ${{seen.at(-1)?.name}}`), 60000));
  for (;; place++) {{
    const screen = await Promise.race([screenAt(place), late]);
    if (screen.name === "stimulus") return [place, screen, []];
    if (!["fixation", "sending"].includes(screen.name)) return [place, screen, {OVERFLOWING}];
  }}
}}"""


class Player:
    def __init__(self, context, folder):
        self.page, self.folder = context.new_page(), Path(folder)
        self.errors, self.requests, self.downloads = [], [], []
        self.page.set_default_timeout(60_000)
        self.page.add_init_script(WATCH)
        self.page.on("pageerror", lambda error: self.errors.append(error))
        self.page.on("request", lambda request: self.requests.append(unquote(request.url)))
        self.page.on("download", lambda download: self.downloads.append(download))
        self.place, self.aimed = -1, (0, 0)

    def open(self, address=None):
        """With no address, reloads."""
        self.page.goto(address) if address else self.page.reload()
        self.place = -1
        return self.next()

    def next(self, expected=None):
        """The next screen but a fixation cross."""
        self.place, self.screen, overflowing = self.page.evaluate(NEXT, self.place + 1)
        assert self.screen["name"] == (expected or self.screen["name"])
        assert overflowing == []
        return self.screen

    def stays(self):
        """Whether the screen is still the last, once the page has had time to act on every press so far."""
        return self.page.evaluate("n => new Promise((r) => setTimeout(() => r(!seen[n + 1])))", self.place)

    def record(self, place=None):
        return self.page.evaluate("n => ({...seen[n], first: null})", self.place if place is None else place)

    def press(self, label, then=None):
        self.page.mouse.click(*self.aim_at(label))
        return self.next(then)

    def aim_at(self, label):
        """A point on the button. Like a hand, it never comes down on the same spot twice running."""
        box = self.page.get_by_role("button", name=label, exact=True).bounding_box()
        points = [(box["x"] + box["width"] / 2 + aside, box["y"] + box["height"] / 2) for aside in (-20, 20)]
        self.aimed = max(points, key=lambda point: abs(point[0] - self.aimed[0]))
        return self.aimed

    def type_code(self, code, then=None):
        self.page.keyboard.type(code)
        self.page.keyboard.press("Enter")
        return self.next(then)

    def go_on(self):
        self.page.keyboard.press("Space")
        return self.next()

    def picture(self):
        return (self.folder / self.screen["picture"]).read_bytes()

    def answer(self, option, delay_ms=0):
        """Answers the trial on the screen, or lets it time out, and gives the clock's record of it."""
        place = self.place
        if delay_ms:
            self.page.wait_for_function(
                "([n, ms]) => performance.now() - seen[n].onset >= ms", arg=[place, delay_ms], polling=20
            )
        if option in self.screen["keys"]:
            cap = self.screen["keys"][option]
            self.page.keyboard.press(KEYS.get(cap, cap))
        elif option is not None:
            self.click_cell(option)
        self.next()
        return self.record(place)

    def click_cell(self, cell):
        """Aims at the picture, not at a button."""
        from vpt.tasks import director

        left, top, right, bottom = director.cell_box(cell)
        x, y, scale = self.page.eval_on_selector(
            ".frame img",
            "i => { const b = i.getBoundingClientRect(); return [b.x, b.y, b.width / i.naturalWidth] }",
        )
        across, down = (left + 8, top + 8) if cell[1] in "13" else (right - 8, bottom - 8)
        self.page.mouse.click(x + scale * across, y + scale * down)

    def finish(self, until="end"):
        """Gives the first answer offered to everything."""
        while self.screen["name"] != until:
            self.step()

    def step(self):
        if self.screen["name"] == "stimulus":
            self.answer(next(iter(self.screen["keys"]), "A1"))
        else:
            self.go_on()

    def give(self, count, choice=0):
        """Answers this many trials, each with the answer at this place among those offered."""
        given = []
        for _ in range(count):
            self.finish(until="stimulus")
            given.append(list(self.screen["keys"])[choice])
            self.answer(given[-1])
        return given

    def save(self, path, count=1):
        """The latest download, once there have been `count`."""
        if len(self.downloads) < count:
            self.page.wait_for_event("download")
        self.downloads[-1].save_as(path)
        return path
