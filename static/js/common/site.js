// Behaviours that any page can enable with a data attribute.

import "../uploads/progress.js";

// Few pages have such a time, so the others do not load the module.
if (document.querySelector("[data-local-time]")) import("./local-times.js");

// <button data-copy="#link"> selects that element's text, and copies it if the clipboard is
// available.
document.addEventListener("click", async (event) => {
  const button = event.target.closest("[data-copy]");
  if (!button) return;
  const source = document.querySelector(button.dataset.copy);
  getSelection().selectAllChildren(source);
  await navigator.clipboard?.writeText(source.textContent.trim());
});

// <form data-submit-on-change> is submitted whenever one of its fields changes.
document.addEventListener("change", (event) => {
  event.target.closest("form[data-submit-on-change]")?.requestSubmit();
});

// Derive a new object's slug from its title until the user edits the slug.
let suggestedSlug = "";
document.addEventListener("input", ({ target }) => {
  const slug = target.name === "title" && target.form?.elements.slug;
  if (!slug || slug.defaultValue || slug.value !== suggestedSlug) return;
  const words = target.value
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .toLowerCase()
    .match(/[a-z\d]+/g);
  slug.value = suggestedSlug = (words ?? []).join("-").slice(0, slug.maxLength);
});

// <form data-confirm="Question?"> asks for confirmation before it is submitted.
document.addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

// Submit a form only once on a double click: the second response would replace the first, which may
// contain a one-time link. The interval is short because the page stays open after a download or an
// aborted request.
const DOUBLE_CLICK_MS = 1000;
const submitTimes = new WeakMap();
addEventListener("submit", (event) => {
  const form = event.target;
  if (event.defaultPrevented || form.getAttribute("method") !== "post") return;
  if (performance.now() - submitTimes.get(form) < DOUBLE_CLICK_MS) return event.preventDefault();
  submitTimes.set(form, performance.now());
  // A file upload can take minutes.
  if (form.enctype === "multipart/form-data") event.submitter?.setAttribute("aria-busy", "true");
});
addEventListener("pageshow", () => {
  for (const button of document.querySelectorAll("button[aria-busy]")) button.ariaBusy = null;
});

// On a small screen, the first invalid field of a rejected form may be outside the viewport.
document.querySelector(".field:has(.errorlist)")?.scrollIntoView({ block: "nearest" });

// On a narrow screen, scroll the current tab into view, past the 48-pixel fade at the edge.
for (const link of document.querySelectorAll("nav a[aria-current]")) {
  const nav = link.closest("nav");
  const [linkBox, navBox] = [link.getBoundingClientRect(), nav.getBoundingClientRect()];
  if (nav.matches(":dir(rtl)")) nav.scrollLeft -= Math.max(0, navBox.left + 48 - linkBox.left);
  else nav.scrollLeft += Math.max(0, linkBox.right + 48 - navBox.right);
}
