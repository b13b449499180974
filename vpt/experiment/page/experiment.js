// The course of a sitting. Each `yield` shows one screen, and gives back what the participant did on it.
"use strict";

const TOTAL = STUDY.blocks.flatMap((block) => block.rounds.flat()).length;
const jsPsych = initJsPsych({
  show_progress_bar: true,
  auto_update_progress_bar: false,
  message_progress_bar: "Progress",
  override_safe_mode: true, // it guards audio and video, of which there are none
});

async function* arrive() {
  if (matchMedia("(pointer: coarse)").matches) yield keyboardPage();
  yield* visit();
}

async function* visit() {
  for (let code = tabCode() ?? codeInAddress(); ; code = null) {
    showProgress(0);
    if (!code) yield codePage((typed) => (code = typed));
    const sitting = yield* openSitting(code);
    if (sitting) {
      if (sitting.responses.length < TOTAL) yield* takeTest(sitting);
      yield* window.jatos ? handToJatos(sitting) : handOver(sitting);
    }
    releaseSitting();
  }
}

// Nothing is kept until the participant has agreed. Gives null if the code is someone else's.
async function* openSitting(code) {
  const saved = loadSitting(code);
  if (saved) return yield* resume(saved);
  const { response } = yield consentPage(code);
  if (response === 2) return null;
  if (response === 1) {
    yield page("declined", "Thank you", "<p>Nothing has been recorded. You may close this page.</p>", []);
  }
  const begunMeanwhile = loadSitting(code); // in another tab
  if (begunMeanwhile) return yield* resume(begunMeanwhile);
  const sitting = newSitting(code, jsPsych.randomization.shuffle);
  claimSitting(sitting);
  saveSitting(sitting);
  return sitting;
}

async function* resume(saved) {
  claimSitting(saved); // at once, or a forgotten tab would go on timing trials out
  showProgress(saved.responses.length);
  if (saved.responses.length === TOTAL) return saved;
  const done = `Participant <b>${text(saved.participant)}</b> has done ${saved.responses.length} of ${TOTAL} trials.`;
  const response = yield* pause(saved, "resume", "Welcome back", done, ["Go on", "That is not me"]);
  return response === 0 ? (loadSitting(saved.participant) ?? saved) : null;
}

// A screen at which someone who is stopping can take their answers away. Gives the number of their choice.
async function* pause(sitting, name, title, words, choices) {
  const offered = sitting.responses.length ? [...choices, "Download my answers so far"] : choices;
  let body = `<p>${words}</p>`;
  for (;;) {
    const { response } = yield page(name, title, body, offered);
    if (response < choices.length) return response;
    download(sitting);
    body = `<p>${words}</p><p>A file has just downloaded. If you stop here, the researcher needs it.</p>`;
  }
}

async function* yieldToOtherTab() {
  claim = null;
  const body = "<p>The study was opened in another tab or window, so it has stopped in this one.</p>";
  yield page("elsewhere", "Open in another tab", body, ["Use this tab instead"]);
  yield* visit();
}

async function* takeTest(sitting) {
  window.onbeforeunload = (event) => (storageWorks ? undefined : event.preventDefault());
  yield preload();
  yield instructionsPage(TOTAL);
  for (const [part, names] of sitting.order.entries()) {
    const left = names.filter((name) => !sitting.responses.some((response) => response.trial === name));
    if (!left.length) continue;
    const block = STUDY.blocks.find((one) => one.rounds.flat().some((trial) => trial.name === names[0]));
    const trials = new Map(block.rounds.flat().map((trial) => [trial.name, trial]));
    const practising = block.practice.length > 0 && sitting.practised <= part;
    const title = sitting.order.length > 1 ? `Part ${part + 1} of ${sitting.order.length}` : "Your task";
    yield blockPage(block, title, practising);
    if (practising) yield* practise(block, sitting);
    sitting.practised = part + 1;
    for (const [count, name] of left.entries()) {
      if (count && count % STUDY.breakEvery === 0) yield* rest(sitting);
      yield* ask(trials.get(name), block, sitting);
    }
    if (sitting.responses.length < TOTAL) yield* rest(sitting);
  }
}

async function* practise(block, sitting) {
  for (const trial of jsPsych.randomization.shuffle(block.practice)) {
    const data = yield* show(trial, block, sitting);
    yield feedback(trial, block, answerIn(data, trial));
  }
  yield readyPage();
}

// The cross and then the picture, as often as it takes to get through both with the tab in view.
async function* show(trial, block, sitting, onPicture = () => {}) {
  for (;;) {
    let data = yield fixation(trial, block);
    if (!data.interrupted) {
      onPicture();
      data = yield stimulus(trial, block);
    }
    if (!data.interrupted) return data;
    yield* pause(sitting, "paused", "Paused", "The study stopped while this page was out of view.", ["Continue"]);
  }
}

async function* ask(trial, block, sitting) {
  const data = yield* show(trial, block, sitting, () => {
    sitting.showings += 1; // a picture that is interrupted has been seen, and the analysis must know
    saveSitting(sitting);
  });
  const { showings } = sitting;
  sitting.responses.push({ trial: trial.name, answer: answerIn(data, trial), ms: data.rt, showings });
  sitting.showings = 0;
  saveSitting(sitting);
  showProgress(sitting.responses.length);
}

async function* rest(sitting) {
  if (window.jatos) submit(sitting); // so that the lab has the answers of someone who does not finish
  const done = `You have done ${sitting.responses.length} of ${TOTAL} trials. Rest for as long as you like.`;
  yield* pause(sitting, "break", "Break", done, ["Continue"]);
}

async function* handOver(sitting) {
  const saved = `The answers of participant ${sitting.participant} are in a file that has just downloaded.`;
  const words = paragraphs([saved, "The researcher needs it."]) + paragraphs(STUDY.debrief, withLinks);
  const body = `<div class="document" tabindex="0">${words}</div>`;
  const sure = "<p>This erases the answers from the browser. Check first that the file has been saved.</p>";
  download(sitting);
  for (;;) {
    const choices = ["Download the file again", "Start a new sitting"];
    const { response } = yield page("end", "Finished. Thank you!", body, choices, ".document");
    if (response === 0) download(sitting);
    else if ((yield page("erase", "Start a new sitting?", sure, ["Go back", "Erase and start"])).response) break;
  }
  eraseSitting(sitting);
}

async function* handToJatos(sitting) {
  const sending = page("sending", "Sending your answers", "<p>Please keep this page open.</p>", []);
  const on_load = () => unlessLate(submit(sitting)).then((sent) => jsPsych.finishTrial({ sent }));
  const failed = `<p>Check your connection and try again. If that fails, download the file and send it to the
    researcher.</p>`;
  while (!(yield { ...sending, on_load }).sent) {
    const choices = ["Try again", "Download the file"];
    while ((yield page("unsent", "Your answers were not sent", failed, choices)).response) download(sitting);
  }
  window.onbeforeunload = null;
  const words = `<p>Your answers have been sent.</p>${paragraphs(STUDY.debrief, withLinks)}`;
  yield page("end", "Finished. Thank you!", `<div class="document">${words}</div>`, ["End the study"]);
  eraseSitting(sitting);
  yield { ...page("leaving", "Ending the study", "", []), on_load: () => jatos.endStudy() };
}

function showProgress(done) {
  if (jsPsych.progressBar) jsPsych.progressBar.progress = done / TOTAL;
}

// jsPsych runs a timeline that grows as it goes: each screen, as it ends, adds the next.
function start() {
  let screens = arrive();
  const timeline = [];
  const advance = async (data) => {
    if (claimIsLost()) screens = yieldToOtherTab(); // whatever saves or erases comes after this
    timeline.push({ ...(await screens.next(data)).value, on_finish: advance });
  };
  document.documentElement.style.setProperty("--aspect", STUDY.aspect);
  // jsPsych makes its progress bar as it starts, so an empty screen goes first.
  timeline.push({ type: jsPsychHtmlKeyboardResponse, stimulus: "", trial_duration: 0, on_finish: advance });
  jsPsych.run(timeline);
}

// JATOS serves a component at /publix/RUN/COMPONENT/start, and its own jatos.js beside it.
if (/\/publix\/[^/]+\/[^/]+\/start$/.test(location.pathname)) {
  const script = document.createElement("script");
  script.src = "jatos.js";
  script.onload = () => unlessLate(new Promise((ready) => jatos.onLoad(ready))).then(start);
  script.onerror = () => (document.body.textContent = "The study did not load. Please reload the page.");
  document.head.append(script);
} else {
  start();
}
