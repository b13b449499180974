// The course of a sitting. Each `yield` shows one screen, and gives back what the participant did on it.
"use strict";

const TOTAL = STUDY.blocks.flatMap((block) => block.rounds.flat()).length;
const jsPsych = initJsPsych({
  show_progress_bar: true,
  auto_update_progress_bar: false,
  message_progress_bar: "Progress",
  override_safe_mode: true, // it guards audio and video, of which there are none
});

async function* visit() {
  for (let code = tabCode() ?? codeInAddress(); ; code = null) {
    showProgress(0);
    if (!code) yield codePage((typed) => (code = typed));
    const sitting = yield* openSitting(code);
    if (sitting) {
      tabCode(code);
      if (sitting.responses.length < TOTAL) yield* takeTest(sitting);
      yield* window.jatos ? handToJatos(sitting) : handOver(sitting);
    }
    tabCode(null);
  }
}

// Nothing is kept until the participant has agreed.
async function* openSitting(code) {
  const saved = loadSitting(code);
  if (saved?.responses) {
    showProgress(saved.responses.length);
    if (saved.responses.length === TOTAL) return saved;
    const done = `Participant <b>${text(code)}</b> has done ${saved.responses.length} of ${TOTAL} trials.`;
    const { response } = yield page("resume", "Welcome back", `<p>${done}</p>`, ["Go on", "That is not me"]);
    return response === 0 ? (loadSitting(code) ?? saved) : null; // another tab may have gone further
  }
  if ((yield consentPage(code)).response !== 0) {
    yield page("declined", "Thank you", "<p>Nothing has been recorded. You may close this page.</p>", []);
  }
  const sitting = newSitting(code, jsPsych.randomization.shuffle);
  saveSitting(sitting);
  return sitting;
}

async function* takeTest(sitting) {
  window.onbeforeunload = (event) => (storageWorks ? undefined : event.preventDefault());
  yield preload();
  if (!sitting.responses.length) yield instructionsPage(TOTAL);
  for (const [part, names] of sitting.order.entries()) {
    const left = names.filter((name) => !sitting.responses.some((response) => response.trial === name));
    if (!left.length) continue;
    const block = STUDY.blocks.find((one) => one.rounds.flat().some((trial) => trial.name === names[0]));
    const trials = new Map(block.rounds.flat().map((trial) => [trial.name, trial]));
    const practising = block.practice.length > 0 && sitting.practised <= part;
    const title = sitting.order.length > 1 ? `Part ${part + 1} of ${sitting.order.length}` : "Your task";
    yield blockPage(block, title, practising);
    if (practising) yield* practise(block);
    sitting.practised = part + 1;
    for (const [count, name] of left.entries()) {
      if (count && count % STUDY.breakEvery === 0) yield* rest(sitting);
      yield* ask(trials.get(name), block, sitting);
    }
    if (sitting.responses.length < TOTAL) yield* rest(sitting);
  }
}

async function* practise(block) {
  for (const trial of jsPsych.randomization.shuffle(block.practice)) {
    yield fixation(trial, block);
    const data = yield stimulus(trial, block);
    yield feedback(trial, block, answerIn(data, trial));
  }
  yield readyPage(block);
}

async function* ask(trial, block, sitting) {
  yield fixation(trial, block);
  sitting.showings += 1; // a picture that a reload interrupts has been seen, and the analysis must know
  saveSitting(sitting);
  const data = yield stimulus(trial, block);
  const { showings } = sitting;
  sitting.responses.push({ trial: trial.name, answer: answerIn(data, trial), ms: data.rt, showings });
  sitting.showings = 0;
  saveSitting(sitting);
  showProgress(sitting.responses.length);
}

async function* rest(sitting) {
  if (window.jatos) submit(sitting); // so that the lab has the answers of someone who does not finish
  const done = `You have done ${sitting.responses.length} of ${TOTAL} trials. Rest for as long as you like.`;
  yield page("break", "Break", `<p>${done}</p>`);
}

async function* handOver(sitting) {
  const saved = `The answers of participant ${sitting.participant} are in a file that has just downloaded.`;
  const body = `<div class="document">${paragraphs([saved, "The researcher needs it.", ...STUDY.debrief])}</div>`;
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
  const on_load = () => submit(sitting).then((sent) => jsPsych.finishTrial({ sent }));
  const failed = `<p>Check your connection and try again. If that fails, download the file and send it to the
    researcher.</p>`;
  while (!(yield { ...sending, on_load }).sent) {
    const choices = ["Try again", "Download the file"];
    while ((yield page("unsent", "Your answers were not sent", failed, choices)).response) download(sitting);
  }
  window.onbeforeunload = null;
  const body = `<div class="document"><p>Your answers have been sent.</p>${paragraphs(STUDY.debrief)}</div>`;
  yield page("end", "Finished. Thank you!", body, ["End the study"]);
  eraseSitting(sitting);
  yield { ...page("leaving", "Ending the study", "", []), on_load: () => jatos.endStudy() };
}

function showProgress(done) {
  if (jsPsych.progressBar) jsPsych.progressBar.progress = done / TOTAL;
}

// jsPsych runs a timeline that grows as it goes: each screen, as it ends, adds the next.
function start() {
  const screens = visit();
  const timeline = [];
  const advance = async (data) => timeline.push({ ...(await screens.next(data)).value, on_finish: advance });
  document.documentElement.style.setProperty("--aspect", STUDY.aspect);
  // jsPsych makes its progress bar as it starts, so an empty screen goes first.
  timeline.push({ type: jsPsychHtmlKeyboardResponse, stimulus: "", trial_duration: 0, on_finish: advance });
  jsPsych.run(timeline);
}

// JATOS serves a component at /publix/RUN/COMPONENT/start, and its own jatos.js beside it.
if (/\/publix\/[^/]+\/[^/]+\/start$/.test(location.pathname)) {
  const script = document.createElement("script");
  script.src = "jatos.js";
  script.onload = () => jatos.onLoad(start);
  script.onerror = () => (document.body.textContent = "The study did not load. Please reload the page.");
  document.head.append(script);
} else {
  start();
}
