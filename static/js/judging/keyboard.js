// Maps a key event to a grade or a command, on any keyboard layout.

import { isRightToLeft } from "./i18n.js";

const COMMANDS = {
  a: "audio",
  c: "comment",
  d: "done",
  f: "flag",
  g: "guidelines",
  h: "help",
  l: "language",
  n: "highlight",
  p: "passage",
  s: "skip",
  t: "terms",
  x: "rest",
  "?": "help",
  "؟": "help",
  "？": "help",
  arrowleft: isRightToLeft ? "forward" : "back",
  arrowright: isRightToLeft ? "back" : "forward",
  arrowup: "up",
  arrowdown: "down",
  escape: "unfilter",
};
// The track type binds undo, review and grid, so that they do not conflict with its grade keys.
const commandKeys = JSON.parse(document.getElementById("command-keys").textContent);
for (const [command, key] of Object.entries(commandKeys)) COMMANDS[key.toLowerCase()] = command;

// If grades have letter keys, digit keys are disabled.
const GRADE_BY_LETTER = new Map(
  [...document.querySelectorAll("[data-letter]")].map(({ dataset }) => [
    dataset.letter,
    Number(dataset.grade ?? dataset.key),
  ]),
);

// The controls that mark a topic's subtopics have letters that no command uses.
const SUBTOPIC_CONTROL_BY_KEY = new Map(
  [...document.querySelectorAll("[data-subtopic-key]")].map((control) => [control.dataset.subtopicKey, control]),
);

// Only navigation commands respond to key auto-repeat.
const REPEATABLE_COMMANDS = new Set(["back", "forward", "up", "down", "highlight"]);

/** The letters that no command uses, in alphabetical order. */
export const UNBOUND_LETTERS = [..."abcdefghijklmnopqrstuvwxyz"].filter((letter) => !(letter in COMMANDS));

/** Return the key's character if it is a digit or a Latin letter, otherwise use its physical position. */
export function getKeyName({ key, code, shiftKey }) {
  if (/^[0-9a-z?؟？]$/i.test(key)) return key.toLowerCase();
  const [, digit, letter] = code.match(/^(?:(?:Digit|Numpad)(\d)|Key([A-Z]))$/) ?? [];
  // An input method reports its keys as "Process", which hides the "?" on this key.
  if (code === "Slash" && shiftKey && key === "Process") return "?";
  // Shift with a digit key gives a symbol, such as "!". AZERTY's shifted digits are handled above.
  if (digit && !(shiftKey && /^[ -~]$/.test(key))) return digit;
  // Punctuation on a letter's physical key, as on Dvorak, means that the letter has another key.
  if (letter && !/^[ -~]$/.test(key)) return letter.toLowerCase();
  return key.toLowerCase();
}

/**
 * Return { grade }, { command } or { subtopicControl } for `event`, or null if the key is not a
 * shortcut. The result has `isIgnoredRepeat` set for an auto-repeat that must not be executed.
 */
export function parseKeyEvent(event) {
  const isTyping = event.target.closest?.("input, textarea, select, [contenteditable]");
  if (isTyping || event.isComposing || event.altKey || !event.key) return null;
  const name = getKeyName(event);
  if (event.ctrlKey || event.metaKey) {
    return name === "z" && !event.shiftKey ? { command: "undo", isIgnoredRepeat: event.repeat } : null;
  }
  if (GRADE_BY_LETTER.has(name)) return { grade: GRADE_BY_LETTER.get(name), isIgnoredRepeat: event.repeat };
  if (/^\d$/.test(name) && !GRADE_BY_LETTER.size)
    return { grade: Number(name), isIgnoredRepeat: event.repeat };
  if (SUBTOPIC_CONTROL_BY_KEY.has(name))
    return { subtopicControl: SUBTOPIC_CONTROL_BY_KEY.get(name), isIgnoredRepeat: event.repeat };
  // Leave arrow keys to the browser when they extend a selection or seek in a focused audio player.
  if (name.startsWith("arrow") && (event.shiftKey || event.target.matches?.("audio"))) return null;
  const command = COMMANDS[name];
  return command ? { command, isIgnoredRepeat: event.repeat && !REPEATABLE_COMMANDS.has(command) } : null;
}
