// Lists all answers to a question, so that similar answers are judged consistently.

import { createElement, translate } from "../../judging/i18n.js";

/** Return a function that renders the list of `items`. main.js handles clicks on its rows. */
export default function initAnswerList(items, { cursor, createBadges }) {
  const list = document.getElementById("answers");
  const getSuggestionLabels = ({ suggestion }) => (suggestion ? [translate(`suggest-${suggestion}`)] : []);
  function createRow(item) {
    const citation = createElement(
      "small",
      "muted",
      [item.document.split(" ")[0], ...getSuggestionLabels(item)].join(" · "),
    );
    const button = createElement(
      "button",
      "",
      createElement("bdi", "", item.answer),
      citation,
      createElement("span", ""),
    );
    button.dataset.tile = item.document;
    return button;
  }
  let rows = [];
  return () => {
    // A top-up appends to `items`.
    if (rows.length !== items.length) {
      rows = items.toSorted((first, second) => first.answer.localeCompare(second.answer)).map(createRow);
      list.replaceChildren(...rows.map((row) => createElement("li", "", row)));
    }
    for (const row of rows) {
      row.lastElementChild.replaceChildren(...createBadges(row.dataset.tile));
      row.ariaCurrent = row.dataset.tile === cursor.id;
    }
    const suggestionLabels = getSuggestionLabels(items[cursor.index] ?? {});
    const suggestion = document.getElementById("suggestion");
    suggestion.hidden = !suggestionLabels.length;
    suggestion.replaceChildren(...suggestionLabels);
  };
}
