// Which presses count. A held key, or the second half of a double click, would end the next screen unread.
"use strict";

const DOUBLE_MS = 500;
const DOUBLE_PIXELS = 8;
let lastClick = null;

function ignoreHeldKey(event) {
  if (event.repeat && ["Enter", " "].includes(event.key) && event.target.matches("button")) event.preventDefault();
}

function ignoreSecondClick(event) {
  if (!event.detail || !event.target.closest("button")) return; // a key's click has no count
  // Not every touch screen counts taps, so one in the same place as the last, and soon after, is a second too.
  const secondTap =
    lastClick?.target.matches(".jspsych-btn") &&
    event.timeStamp - lastClick.timeStamp < DOUBLE_MS &&
    Math.hypot(event.clientX - lastClick.clientX, event.clientY - lastClick.clientY) < DOUBLE_PIXELS;
  if (event.detail > 1 || secondTap) event.stopPropagation();
  else lastClick = event;
}

// A key that types no Latin letter or digit, as on a Russian layout, counts as the US key in its place.
function readAsLatin(event) {
  const place = /^(?:Key|Digit)(.)$/.exec(event.code);
  if (place && !/[a-z0-9]/i.test(event.key)) Object.defineProperty(event, "key", { value: place[1] });
}

addEventListener("keydown", readAsLatin, true);
addEventListener("keyup", readAsLatin, true); // or jsPsych would take the key to be still held
addEventListener("keydown", ignoreHeldKey, true);
addEventListener("click", ignoreSecondClick, true);
