// The dialog that lists and filters the assessor's own judgments.

import { createElement } from "./i18n.js";

const PAGE_SIZE = 200;

/** Return a function that opens the dialog. `onSelect(filter, id)` receives the user's selection. */
export function initReviewDialog(context, onSelect) {
  const { cursor, store, createBadges } = context;
  const [dialog, filterSelect, list, moreButton, applyButton] = [
    "review",
    "filter",
    "review-list",
    "review-more",
    "go-through",
  ].map((id) => document.getElementById(id));

  function applySelection(id) {
    dialog.close();
    onSelect(filterSelect.value, id);
  }

  function createRow(id) {
    const { comment, passage } = store.get(id);
    const note = createElement("bdi", "muted", comment || passage);
    const title = context.getItemTitle(id);
    const name = createElement(title === id ? "code" : "bdi", "", title);
    const button = createElement("button", "", name, note, ...createBadges(id));
    button.addEventListener("click", () => applySelection(id));
    return createElement("li", "", button);
  }

  function appendPage() {
    const ids = cursor.getMatchingIds(filterSelect.value);
    list.append(...ids.slice(list.children.length, list.children.length + PAGE_SIZE).map(createRow));
    moreButton.hidden = list.children.length === ids.length;
    applyButton.disabled = !ids.length;
  }

  function renderList() {
    list.replaceChildren();
    appendPage();
  }

  filterSelect.addEventListener("change", renderList);
  moreButton.addEventListener("click", appendPage);
  applyButton.addEventListener("click", () => applySelection());
  return () => {
    for (const option of filterSelect.options) {
      option.textContent = `${option.dataset.label} (${cursor.getMatchingIds(option.value).length})`;
    }
    filterSelect.value = cursor.filter;
    renderList();
    dialog.showModal();
  };
}

/** Return the translated label of `filter`. */
export function getFilterLabel(filter) {
  return document.querySelector(`#filter [value="${filter}"]`).dataset.label;
}
