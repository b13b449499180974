// One person's sitting: its order and answers, kept in the browser so that a reload goes on where it stopped.
"use strict";

let storageWorks = true;

// A browser that blocks storage throws as soon as it is touched, and a full one when it is written to.
function stored(area, key, value) {
  const name = `vpt:${STUDY.id}:${key}`;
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
const tabCode = (code) => stored("sessionStorage", `code:${codeInAddress() ?? ""}`, code);
const loadSitting = (code) => stored("localStorage", `sitting:${code}`);
const saveSitting = (sitting) => stored("localStorage", `sitting:${sitting.participant}`, sitting);

function eraseSitting(sitting) {
  stored("localStorage", `sitting:${sitting.participant}`, null);
  tabCode(null);
}

function newSitting(participant, shuffle) {
  const names = (round) => shuffle(round.map((trial) => trial.name));
  return {
    participant,
    id: hex(crypto.getRandomValues(new Uint32Array(1))[0]),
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
  link.download = `vpt-${STUDY.header.study.task}-${code}-${sitting.id}.json`;
  link.click();
}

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
