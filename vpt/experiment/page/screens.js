// Each screen, as a jsPsych trial. Text that a lab or a participant wrote goes through `text`.
"use strict";

const DESIGN = STUDY.header.study;
const KEY_CAPS = { ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓" };

const EQUIPMENT = STUDY.cells ? "a keyboard and a mouse" : "a keyboard";
// It ends at a space, a quotation mark or a bracket that it did not open, less the sentence's own punctuation.
const WEB_ADDRESS = /(https?:\/\/(?:[^\s<>"“”()[\]，。]|\([^\s()]*\))*(?:[\p{L}\p{N}_/=#-]|\([^\s()]*\)))/u;

const text = (words) => String(words).replace(/[&<>"']/g, (c) => `&#${c.charCodeAt(0)};`);
const paragraphs = (list, show = text) => list.filter(Boolean).map((one) => `<p dir="auto">${show(one)}</p>`).join("");
const seconds = (ms) => `${ms / 1000} second${ms === 1000 ? "" : "s"}`;

// A link opens in a new tab, so that the sitting stays open, and is not told the address, which may hold a code.
function withLinks(words) {
  const link = (address) => `<a href="${text(address)}" target="_blank" rel="noreferrer">${text(address)}</a>`;
  return words.split(WEB_ADDRESS).map((part, place) => (place % 2 ? link(part) : text(part))).join("");
}

// `focus` is the element that takes the keyboard, so that hands can stay on the keys.
function page(name, title, body, choices = ["Continue"], focus = ".jspsych-btn") {
  return {
    type: jsPsychHtmlButtonResponse,
    css_classes: ["page", name],
    stimulus: `<h1>${title}</h1>${body}`,
    choices,
    button_layout: "flex",
    on_load: () => document.querySelector(focus)?.focus(),
  };
}

// For a touch screen. It asks for a key, so that a tablet that has a keyboard can go on.
function keyboardPage() {
  const body = `<p>This study needs a computer with ${EQUIPMENT}. Please open this link on one.</p>
    <p>If this device has a keyboard, press the space bar to go on.</p>`;
  return {
    type: jsPsychHtmlKeyboardResponse,
    css_classes: ["page", "keyboard"],
    stimulus: `<h1>You need a keyboard</h1>${body}`,
    choices: [" "],
  };
}

function codePage(onCode) {
  const body = `<p><label for="code">Type the participant code that you were given. Do not type your name.</label></p>
    <p><input id="code" maxlength="64" autocomplete="off" spellcheck="false"></p>`;
  const on_load = () => {
    const [field, button] = document.querySelectorAll("#code, .jspsych-btn");
    field.oninput = () => {
      onCode(cleanCode(field.value));
      button.disabled = !cleanCode(field.value);
    };
    field.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.isComposing) return;
      event.preventDefault(); // or the same press would reach the next screen's button
      button.click();
    });
    field.oninput();
    field.focus();
  };
  return { ...page("code", "Welcome", body), on_load };
}

function consentPage(code) {
  const placeholder = `<p class="warning"><b>PLACEHOLDER: this is not a consent form.</b> The site was built
    without one, and is only for trying out. Before anyone takes part, build it again with
    <code>vpt experiment --consent FILE</code>.</p>`;
  const body = STUDY.consent.length ? paragraphs(STUDY.consent, withLinks) : placeholder;
  const box = `<div class="document" tabindex="0">${body}</div>`;
  const whose = `<div class="whose">Participant code: <b>${text(code)}</b>. You will need ${EQUIPMENT}.</div>`;
  return page("consent", "Consent", box + whose, ["I agree", "I do not agree", "That is not me"], ".document");
}

function instructionsPage(total) {
  const { picture_ms, deadline_ms } = DESIGN;
  const usual = STUDY.cells
    ? "Each question appears above the picture. Click your answer in the picture."
    : "Each question appears above the picture, and its answer keys appear below. Press one of those keys.";
  const how = text(STUDY.howToAnswer ?? usual);
  const pace = [
    "Look at the cross until the picture appears. Answer as quickly as you can without making mistakes.",
    picture_ms ? `The picture stays for ${seconds(picture_ms)}.` : "",
    deadline_ms ? `You have ${seconds(deadline_ms)} to answer.` : "",
    picture_ms && deadline_ms ? "The next trial starts when that time is up, however soon you answer." : "",
  ];
  const length = `There ${total > 1 ? `are ${total} trials` : "is one trial"}.
    Please keep your head upright, and do not turn the screen.`;
  const body = paragraphs([STUDY.instructions, how, pace.join(" "), length.replace(/\s+/g, " ")]);
  const unsaved = `<p class="warning">This browser is not saving your progress, so do not reload the page.</p>`;
  const stopping = "<p>If you have to stop, reload the page. You can then download your answers, or go on later.</p>";
  return page("instructions", "Instructions", body + (storageWorks ? stopping : unsaved));
}

function blockPage(block, title, practising) {
  const trials = block.rounds.flat();
  const [example] = [...block.practice, ...trials];
  const varies = (part) => trials.some((trial) => JSON.stringify(trial[part]) !== JSON.stringify(example[part]));
  const body = [
    paragraphs([block.context]),
    varies("question") ? "<p>The words in bold change from trial to trial. For example:</p>" : "",
    `<div class="example">${question(example, block)}${legend(example)}</div>`,
    varies("keys") ? "<p>The answers on the keys change too. Read them while the cross is showing.</p>" : "",
    practising ? "<p>First comes some practice, in which you will see the correct answers.</p>" : "",
    practising && STUDY.practiceNote ? paragraphs([STUDY.practiceNote]) : "",
  ];
  return page("block", title, body.join(""), [practising ? "Start the practice" : "Start"]);
}

function readyPage() {
  const next = "From now on your answers count, and you will not see whether they were correct.";
  return page("ready", "End of practice", paragraphs([next]), ["Start"]);
}

// The question, with the words in bold that some trial of its block lacks.
function question(trial, block) {
  const words = (one) => one.question.split(/([\p{L}\p{N}]+)/u);
  block.fixedWords ??= [...block.practice, ...block.rounds.flat()]
    .map(words)
    .reduce((kept, next) => kept.filter((word) => next.includes(word)));
  const marked = words(trial).map((word) => (block.fixedWords.includes(word) ? text(word) : `<b>${text(word)}</b>`));
  return `<div class="question"><span dir="auto">${marked.join("")}</span></div>`;
}

function legend(trial) {
  const entries = Object.entries(trial.keys ?? {}).map(
    ([key, answer]) => `<span><kbd>${KEY_CAPS[key] ?? key.toUpperCase()}</kbd> ${text(answer)}</span>`,
  );
  return trial.keys ? `<div class="legend">${entries.join("")}</div>` : "";
}

// The question and the keys keep their places from the cross to the feedback: only the frame changes.
function stage(name, trial, block, overlay = "") {
  const picture = `<img src="${trial.picture}" alt="" decoding="sync" draggable="false">`;
  return {
    type: jsPsychHtmlKeyboardResponse,
    css_classes: ["stage", name, trial.keys ? "keys" : "shelf"],
    stimulus: `${question(trial, block)}<div class="frame">${picture}${overlay}</div>${legend(trial)}`,
    choices: "NO_KEYS",
    on_load: interruptIfHidden,
  };
}

// A hidden tab's timers run on, and would time out pictures that nobody saw. An answer already given stands.
function interruptIfHidden() {
  const unanswered = document.querySelector(".fixation, .stimulus") && !document.querySelector(".responded");
  if (!document.hidden || !unanswered) return;
  jsPsych.pluginAPI.cancelAllKeyboardResponses();
  jsPsych.finishTrial({ interrupted: true });
}
document.addEventListener("visibilitychange", interruptIfHidden);

const fixation = (trial, block) => ({ ...stage("fixation", trial, block), trial_duration: DESIGN.fixation_ms });

function stimulus(trial, block) {
  const { picture_ms, deadline_ms } = DESIGN;
  const cells = {
    type: jsPsychHtmlButtonResponse,
    button_layout: "flex",
    button_html: (cell) => `<button class="cell" aria-label="${cell}" tabindex="-1" ${over(cell)}></button>`,
  };
  return {
    ...stage("stimulus", trial, block),
    ...(trial.keys ? {} : cells),
    choices: Object.keys(trial.keys ?? STUDY.cells),
    stimulus_duration: picture_ms || null,
    trial_duration: deadline_ms || null,
    response_ends_trial: !(picture_ms && deadline_ms),
  };
}

function answerIn(data, trial) {
  if (data.response === null) return null;
  if (!trial.keys) return Object.keys(STUDY.cells)[data.response];
  return Object.entries(trial.keys).find(([key]) => key.toLowerCase() === data.response.toLowerCase())[1];
}

function feedback(trial, block, answer) {
  const right = answer === trial.answer;
  const truth = trial.keys ? `The answer is ${text(trial.answer)}.` : "The correct cell is outlined.";
  const verdict = right ? "Correct." : `${answer === null ? "Too slow." : "Wrong."} ${truth}`;
  const note = `<div class="verdict ${right ? "right" : "wrong"}"><b>${verdict}</b><br>Press the space bar to go on.</div>`;
  const outline = trial.keys ? "" : `<div class="cell outline" ${over(trial.answer)}></div>`;
  return { ...stage("feedback", trial, block, outline + note), choices: [" "] };
}

function over(cell) {
  const [left, top, right, bottom] = STUDY.cells[cell].map((share) => 100 * share);
  return `style="left:${left}%;top:${top}%;width:${right - left}%;height:${bottom - top}%"`;
}

function preload() {
  return {
    type: jsPsychPreload,
    images: STUDY.blocks.flatMap((block) => [...block.practice, ...block.rounds.flat()].map((t) => t.picture)),
    message: "<p>Loading the pictures…</p>",
    error_message: "<p>Some pictures did not load. Check your connection, then reload the page.</p>",
  };
}
