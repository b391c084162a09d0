// Lists the nuggets and sentences of the answer on screen, and keeps the answer's scroll position.

import { createElement, translate } from "../../judging/i18n.js";

const ANSWER_ID = /^answer:[\da-f]{20}(?= )/;
// A topic with no nuggets has only sentences, which nothing divides into answers.
const MAX_GROUP_SIZE = 80;

/** Return each item's group. A group is an answer's nuggets, and the sentences that follow them. */
function groupItems(items) {
  let group = null;
  return items.map((item) => {
    const answer = item.document.match(ANSWER_ID)?.[0];
    const isFull = group?.items.length >= MAX_GROUP_SIZE;
    if (!group || (answer ? answer !== group.answer : isFull)) group = { answer, items: [] };
    group.items.push(item);
    return group;
  });
}

function createRow({ document: id, suggestion }) {
  const kind = ANSWER_ID.test(id) ? translate("nugget") : translate("sentence", { document: id.split(" ")[0] });
  const button = createElement(
    "button",
    "",
    createElement("bdi", "", suggestion),
    createElement("small", "muted", kind),
    createElement("span", ""),
  );
  button.dataset.tile = id;
  return button;
}

/** Scroll only `list`, so that the topic stays in view, and only if `row` is not fully visible. */
function revealRow(list, row) {
  const { offsetTop, offsetHeight } = row.parentElement;
  const top = offsetTop - list.scrollTop;
  if (top < 0 || top + offsetHeight > list.clientHeight) list.scrollTop = offsetTop - offsetHeight;
}

/** Return a function that renders the list. main.js handles clicks on its rows. */
export default function initItemList(items, context) {
  const { cursor, store, watcher, createBadges } = context;
  const [list, reader] = ["answer-items", "reader"].map((id) => document.getElementById(id));
  context.getItemTitle = (id) => items[cursor.ids.indexOf(id)].suggestion;
  // A nugget was deleted or reworded, so the page has items or texts that the server has not.
  watcher.addEventListener("items", ({ detail: currentItems }) => {
    const titles = new Map(currentItems.map((item) => [item.document, item.suggestion]));
    if (items.some((item) => titles.get(item.document) !== item.suggestion)) {
      document.getElementById("reworded").hidden = false;
    }
  });
  const renderedJudgments = new WeakMap();
  let groups = [];
  let rows = [];
  let renderedGroup = null;
  let renderedId = null;
  let scrollTop = 0;
  reader.addEventListener("scroll", () => (scrollTop = reader.scrollTop), { passive: true });

  return () => {
    // A top-up appends to `items`.
    if (groups.length !== items.length) groups = groupItems(items);
    const group = groups[cursor.index];
    if (group !== renderedGroup) {
      renderedGroup = group;
      rows = (group?.items ?? []).map(createRow);
      list.replaceChildren(...rows.map((row) => createElement("li", "", row)));
    }
    for (const row of rows) {
      // A pending judgment and the saved one that replaces it are different objects.
      const judgment = store.get(row.dataset.tile);
      if (renderedJudgments.get(row) === judgment) continue;
      renderedJudgments.set(row, judgment);
      row.lastElementChild.replaceChildren(...createBadges(row.dataset.tile));
    }
    if (cursor.id === renderedId) return;
    const answer = cursor.id?.match(ANSWER_ID)?.[0];
    if (answer && scrollTop && renderedId?.startsWith(answer)) reader.scrollTop = scrollTop;
    else scrollTop = 0;
    renderedId = cursor.id;
    list.querySelector("[aria-current]")?.removeAttribute("aria-current");
    const row = rows.find(({ dataset }) => dataset.tile === cursor.id);
    if (!row) return;
    row.ariaCurrent = true;
    requestAnimationFrame(() => revealRow(list, row));
  };
}
