// One person's sitting: its order and answers, kept in the browser so that a reload goes on where it stopped.
"use strict";

let storageWorks = true;

const storageName = (key) => `vpt:${STUDY.id}:${key}`;

// A browser that blocks storage throws as soon as it is touched, and a full one when it is written to.
function stored(area, key, value) {
  const name = storageName(key);
  try {
    if (value === undefined) return JSON.parse(window[area].getItem(name));
    if (value === null) window[area].removeItem(name);
    else window[area].setItem(name, JSON.stringify(value));
  } catch (error) {
    if (value !== undefined) storageWorks = false;
  }
  return null;
}

// Sittings are filed by code, and only the tab remembers whose is open, so two people never share one.
// An empty code means that the person whom the address names has left.
const tabCode = (code) => stored("sessionStorage", `code:${codeInAddress() ?? ""}`, code);
const saveSitting = (sitting) => stored("localStorage", `sitting:${sitting.participant}`, sitting);

// P01 finds p01, unless there is a P01 too.
function loadSitting(code) {
  const exact = stored("localStorage", `sitting:${code}`);
  if (exact) return exact;
  try {
    const wanted = storageName(`sitting:${code}`).toLowerCase();
    const name = Object.keys(localStorage).find((one) => one.toLowerCase() === wanted);
    return name ? JSON.parse(localStorage.getItem(name)) : null;
  } catch (error) {
    return null;
  }
}

function eraseSitting(sitting) {
  stored("localStorage", `sitting:${sitting.participant}`, null);
  stored("localStorage", `claim:${sitting.participant}`, null);
  releaseSitting();
}

// A sitting belongs to the tab that opened it last. Any other has an old copy, which it must not save.
let claim = null;

function claimSitting({ participant }) {
  claim = { key: `claim:${participant}`, name: randomName(), lost: false };
  stored("localStorage", claim.key, claim.name);
  tabCode(participant);
}

function releaseSitting() {
  claim = null;
  tabCode("");
}

function claimIsLost() {
  if (!claim || !storageWorks) return false;
  const holder = stored("localStorage", claim.key) ?? claim.name; // if storage was cleared, ours is the only copy
  claim.lost ||= holder !== claim.name;
  return claim.lost;
}
addEventListener("storage", claimIsLost); // the other tab may finish and erase its claim before this one is used

function newSitting(participant, shuffle) {
  const names = (round) => shuffle(round.map((trial) => trial.name));
  return {
    participant,
    id: randomName(),
    order: shuffle(STUDY.blocks.map((block) => shuffle(block.rounds).flatMap(names))),
    practised: 0, // blocks
    showings: 0, // of the trial that is next
    responses: [],
  };
}

function cleanCode(text) {
  const code = String(text ?? "").normalize("NFC").replace(/[\p{C}\p{Z}]+/gu, " ").trim();
  return code.includes("{{") ? "" : [...code].slice(0, 64).join(""); // braces: a link that was not filled in
}

function codeInAddress() {
  const given = new URLSearchParams(window.jatos?.urlQueryParameters ?? location.search);
  return ["PROLIFIC_PID", "workerId", "participant"].map((name) => cleanCode(given.get(name))).find(Boolean);
}

// The participant's file: one line, all ASCII, so that no change of encoding can harm it.
function fileText({ participant, id, responses }) {
  const rows = responses.map(({ trial, answer, ms, showings }) => [trial, answer, ms, showings]);
  const checksum = hex(crc32(asciiJson([STUDY.id, participant, id, rows])));
  return asciiJson({ ...STUDY.header, participant, sitting: id, responses, checksum });
}

function download(sitting) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([fileText(sitting) + "\n"], { type: "application/json" }));
  const code = sitting.participant.replace(/[^\w-]+/g, "_");
  const unfinished = sitting.responses.length < sitting.order.flat().length ? "-unfinished" : "";
  link.download = `vpt-${STUDY.header.study.task}-${code}-${sitting.id}${unfinished}.json`;
  link.click();
}

// Gives false if JATOS has not answered in time, so that the participant can still reach their file.
const JATOS_MS = 20000;
const unlessLate = (answer) => Promise.race([answer, new Promise((late) => setTimeout(late, JATOS_MS, false))]);

// Whether JATOS took the file. Each submission replaces the last.
async function submit(sitting) {
  try {
    await jatos.submitResultData(fileText(sitting));
    return true;
  } catch (error) {
    return false;
  }
}

const hex = (number, digits = 8) => number.toString(16).padStart(digits, "0");
const randomName = () => hex(crypto.getRandomValues(new Uint32Array(1))[0]);
const asciiJson = (value) => JSON.stringify(value).replace(/[^ -~]/g, (c) => `\\u${hex(c.charCodeAt(0), 4)}`);

// Not crypto.subtle, which a site served over plain http does not have.
function crc32(text) {
  let crc = -1;
  for (const character of text) {
    crc ^= character.charCodeAt(0);
    for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0xedb88320 : 0);
  }
  return ~crc >>> 0;
}
