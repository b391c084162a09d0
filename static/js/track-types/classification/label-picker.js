// The judging screen's label buttons, their keys, and the search among many labels.

import { createElement, translate } from "../../judging/i18n.js";
import { getKeyName, parseKeyEvent, UNBOUND_LETTERS } from "../../judging/keyboard.js";
import { createLabelSearch } from "./label-search.js";
import { initSavedLabels } from "./saved-labels.js";

const LABEL_KEYS = [..."1234567890", ...UNBOUND_LETTERS];
const MAX_LISTED_LABELS = 150;
const DOUBLE_CLICK_MS = 250;
// The server derives the grade from the labels, and ignores this one.
const PENDING_GRADE = 0;

/** Return a function that renders the picker for the current item. */
export default function initLabelPicker(_items, context) {
  const { cursor, executeAction } = context;
  const [picker, list, searchInput, draftText, saveButton, noneButton] = ["picker", "list", "search", "draft", "save", "none"].map(
    (name) => document.getElementById(`label-${name}`),
  );
  const isMultiLabel = Boolean(picker.dataset.multiLabel);
  const labels = JSON.parse(document.getElementById("label-codes").textContent).map(([name, grade], index) => ({
    name,
    grade,
    key: LABEL_KEYS[index],
  }));
  const searchLabels = createLabelSearch(labels);
  const getSavedLabels = initSavedLabels(context, { isMultiLabel, decodeUrl: picker.dataset.decodeUrl }, () => executeAction({}));
  const focusReader = () => document.getElementById("reader").focus();
  // The unsaved selection of each item, in a multi-label track.
  const drafts = new Map();
  let listedLabels = [];
  let markedIndex = 0;
  let lastClickTime = -Infinity;

  const getSelectedNames = () => drafts.get(cursor.id) ?? new Set(getSavedLabels(cursor.id));
  const sortNames = (names) => labels.filter(({ name }) => names.has(name)).map(({ name }) => name);

  function saveLabels(names) {
    const { id } = cursor;
    const previousKey = context.store.get(id).key;
    executeAction({ changes: { grade: PENDING_GRADE, labels: names } });
    // The screen refuses a judgment of an item that is not displayed yet.
    if (context.store.get(id).key !== previousKey) drafts.delete(id);
    render();
  }

  function saveSelection() {
    // An empty selection has its own key, so that a second Enter cannot label the next item.
    const names = sortNames(getSelectedNames());
    if (names.length) saveLabels(names);
  }

  function chooseLabel({ name, grade }) {
    if (cursor.id === undefined) return;
    if (!isMultiLabel) return executeAction({ changes: { grade, labels: undefined } });
    if (getSavedLabels(cursor.id) === null) return;
    const names = getSelectedNames();
    if (!names.delete(name)) names.add(name);
    drafts.set(cursor.id, names);
    render();
  }

  function createButton(label) {
    const keys = label.key === undefined ? [] : [createElement("kbd", "", label.key.toUpperCase())];
    const button = createElement("button", "", ...keys, createElement("bdi", "", label.name));
    button.type = "button";
    button.addEventListener("click", ({ detail, timeStamp }) => {
      // The second click of a double click would label the next, unread item.
      const isDoubleClick = detail > 1 && timeStamp - lastClickTime < DOUBLE_CLICK_MS;
      lastClickTime = timeStamp;
      if (isDoubleClick) return;
      chooseLabel(label);
      clearSearch();
      if (detail) focusReader();
    });
    return button;
  }

  function renderList() {
    const matches = searchLabels(searchInput?.value ?? "");
    listedLabels = matches.slice(0, MAX_LISTED_LABELS);
    markedIndex = 0;
    list.replaceChildren(...listedLabels.map((label) => (label.button ??= createButton(label))));
    const omittedCount = matches.length - listedLabels.length;
    if (omittedCount) list.append(createElement("span", "muted small", translate("more-labels", { count: omittedCount })));
    if (!matches.length) list.append(createElement("span", "muted small", translate("no-label-matches")));
    list.scrollTop = 0;
    render();
  }

  function clearSearch() {
    if (!searchInput?.value) return;
    searchInput.value = "";
    renderList();
  }

  function render() {
    const isAtEnd = cursor.id === undefined;
    const names = getSelectedNames();
    const hasQuery = Boolean(searchInput?.value.trim());
    listedLabels.forEach(({ name, button }, index) => {
      const isPressed = String(names.has(name));
      if (button.ariaPressed !== isPressed) button.ariaPressed = isPressed;
      button.toggleAttribute("disabled", isAtEnd);
      button.classList.toggle("marked", hasQuery && index === markedIndex);
    });
    if (!isMultiLabel) return;
    const unsavedNames = drafts.has(cursor.id) ? sortNames(names).join("; ") || "∅" : "";
    draftText.textContent = unsavedNames && translate("labels-unsaved", { labels: unsavedNames });
    saveButton.disabled = isAtEnd || !sortNames(names).length;
    noneButton.disabled = isAtEnd;
  }

  // Return true if the search field consumed `event`.
  function handleSearchKey(event) {
    const hasQuery = Boolean(searchInput.value.trim());
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && hasQuery && listedLabels.length) {
      markedIndex = (markedIndex + step + listedLabels.length) % listedLabels.length;
      listedLabels[markedIndex].button.scrollIntoView({ block: "nearest" });
      render();
    } else if (event.key === "Escape") {
      clearSearch();
      focusReader();
    } else if (event.key !== "Enter") return false;
    else if (hasQuery && listedLabels.length && !event.repeat) {
      chooseLabel(listedLabels[markedIndex]);
      clearSearch();
    } else if (isMultiLabel && !hasQuery && !event.repeat) saveSelection();
    return true;
  }

  // Return true if `event` is one of the picker's shortcuts.
  function handleShortcut(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || !event.key) return false;
    if (event.target.closest("input, textarea, select")) return false;
    const action = parseKeyEvent(event);
    const keyName = getKeyName(event);
    const label = labels.find(({ key }) => key === keyName);
    // Enter also clicks a focused control, and marks a selected passage.
    const isFreeEnter = event.key === "Enter" && !event.target.closest("a, button, summary") && getSelection().isCollapsed;
    let execute;
    if (label) execute = () => chooseLabel(label);
    else if (searchInput && (event.key === "/" || (event.code === "Slash" && !action))) execute = () => searchInput.focus();
    else if (isMultiLabel && action?.command === "rest") execute = () => saveLabels([]);
    else if (isMultiLabel && isFreeEnter) execute = saveSelection;
    else return false;
    if (!event.repeat) execute();
    return true;
  }

  document.addEventListener(
    "keydown",
    (event) => {
      if (event.isComposing || document.querySelector("dialog[open]")) return;
      if (!(event.target === searchInput ? handleSearchKey(event) : handleShortcut(event))) return;
      event.preventDefault();
      event.stopPropagation();
    },
    { capture: true },
  );
  searchInput?.addEventListener("input", renderList);
  for (const [button, save] of isMultiLabel ? [[saveButton, saveSelection], [noneButton, () => saveLabels([])]] : []) {
    button.addEventListener("click", ({ detail }) => {
      if (detail < 2) save();
      focusReader();
    });
  }
  // The review dialog filters by grade, which in a multi-label track is not one label's code.
  for (const option of isMultiLabel ? [...document.getElementById("filter").options] : []) {
    if (/^\d+$/.test(option.value)) option.remove();
  }
  renderList();
  return render;
}
