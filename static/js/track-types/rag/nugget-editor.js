// Keyboard shortcuts of the nugget editor, and protection of text that is not saved yet.

import "../../common/long-documents.js";

const getNewNuggetField = () => document.getElementById("new-nugget");
const unsentNotice = document.getElementById("unsent");

// Enter submits with the form's first button. In the new nugget's form, Shift selects the second.
document.addEventListener("keydown", (event) => {
  const { target, key, isComposing, shiftKey, repeat } = event;
  if (key !== "Enter" || isComposing || !target.matches("textarea")) return;
  event.preventDefault();
  const buttons = target.form.querySelectorAll("button");
  // htmx sends the value of a clicked button only.
  if (!repeat) buttons[shiftKey && target === getNewNuggetField() ? 1 : 0].click();
});

// A response replaces all forms, so the text that its request did not submit is restored.
let unsavedText = "";
document.addEventListener("htmx:beforeSwap", ({ detail: { requestConfig } }) => {
  const { value } = getNewNuggetField();
  const submittedText = requestConfig.elt.id === "add-nugget" ? requestConfig.formData.get("text") : "";
  unsavedText = value.startsWith(submittedText) ? value.slice(submittedText.length) : value;
});
document.addEventListener("htmx:afterSwap", () => {
  const field = getNewNuggetField();
  // The response is another page, such as the sign-in form.
  if (!field) return location.reload();
  field.value += unsavedText;
  field.setSelectionRange(field.value.length, field.value.length);
  unsavedText = "";
});
document.addEventListener("htmx:afterRequest", ({ detail: { successful } }) => {
  unsentNotice.hidden = Boolean(successful);
  if (!successful) unsentNotice.scrollIntoView({ block: "nearest" });
});

addEventListener("beforeunload", (event) => {
  if (getNewNuggetField()?.value.trim()) event.preventDefault();
});
