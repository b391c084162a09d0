// Keyboard shortcuts of the adjudication page: a key clicks the control with the matching data-key.

import { parseKeyEvent } from "./judging/keyboard.js";

const form = document.querySelector("#decision");
let isSubmitted = false;

// Block a second submission for this document while the next page loads.
form.addEventListener("submit", (event) => {
  if (isSubmitted) event.preventDefault();
  isSubmitted = true;
});
addEventListener("pageshow", () => (isSubmitted = false));

document.addEventListener("keydown", (event) => {
  if (event.target === form.elements.comment && !event.isComposing) {
    if (event.key === "Enter" || event.key === "Escape") event.target.blur();
    return;
  }
  const action = parseKeyEvent(event);
  if (action?.subtopicControl && !action.isIgnoredRepeat) return action.subtopicControl.click();
  const control = action && form.querySelector(`[data-key="${action.grade ?? action.command}"]`);
  if (!control) return;
  event.preventDefault();
  if (action.isIgnoredRepeat || isSubmitted) return;
  control.focus({ preventScroll: true });
  control.click();
});
