// Renders the judging screen's progress, save status, announcements and current judgment.

import { formatGrade } from "./grade-labels.js";
import { getFilterLabel } from "./review.js";
import { END_INDEX } from "./navigation.js";
import { getSaveStatus } from "./save-status.js";
import { createElement, translate } from "./i18n.js";

export const getElementById = (id) => document.getElementById(id);
export const getCommandButton = (command) => document.querySelector(`[data-command="${command}"]`);

/** Put the message `name` in the live region, or clear the region if `name` is null. */
export function announce(name, values) {
  getElementById("said").textContent = name ? translate(name, values) : "";
}

/** Return the text that lists a judgment's `subtopics`. */
export function formatSubtopics(subtopics) {
  return `${getElementById("subtopics-heading").textContent}: ${subtopics.join(", ") || "∅"}`;
}

/** Return a function from a document id to its badge elements. */
export function createBadgeFactory(store, { grades, relevantGrades, hasOpaqueGrades }) {
  const createBadge = (kind, text) => createElement("span", `badge ${kind}`, text);
  return (id) => {
    const { grade, is_flagged, subtopics } = store.get(id);
    const isRelevant = !hasOpaqueGrades && relevantGrades.includes(grade);
    const label = grade !== null && formatGrade(store.get(id), grades);
    return [
      store.needsJudgment(id) && createBadge("", translate("ungraded")),
      grade !== null && createBadge(isRelevant ? "good" : "busy", label),
      subtopics?.length && getElementById("subtopics-heading") && createBadge("", formatSubtopics(subtopics)),
      is_flagged && createBadge("bad", translate("flagged")),
      store.isOutdated(id) && createBadge("warn", translate("to-review")),
      store.isPending(id) && createBadge("warn", translate("is-pending")),
    ].filter(Boolean);
  };
}

/** Return the message that states how many documents are ungraded. */
export function formatUngradedCount(cursor) {
  const count = cursor.getMatchingIds("ungraded").length;
  return count ? translate("remaining", { count }) : translate("all-judged");
}

/** Render the progress bar, the save status and the count of outdated judgments. */
export function renderProgress(cursor) {
  const total = cursor.ids.length;
  const judged = total - cursor.getMatchingIds("ungraded").length;
  Object.assign(getElementById("progress"), { max: total || 1, value: judged });
  getElementById("tally").textContent = translate("tally", { judged, total });
  const [kind, text] = getSaveStatus();
  Object.assign(getElementById("save-state"), { className: `badge ${kind}`, textContent: text });
  const count = cursor.store.config.revision > 1 ? cursor.getMatchingIds("outdated").length : 0;
  getElementById("outdated").hidden = !count;
  getElementById("outdated").firstElementChild.textContent = translate("outdated", { count });
}

/** Render the position, grade, flag, passage and comment of the current document. */
export function renderJudgment({ cursor, store, createBadges }, isCommenting) {
  const { index, id, filteredIndexes, filter } = cursor;
  const { grade, comment, passage, is_flagged, subtopics } = store.get(id);
  const position = { number: filteredIndexes.indexOf(index) + 1, total: filteredIndexes.length };
  getElementById("place").textContent = index === END_INDEX ? "" : translate("place", position);
  getElementById("verdict").replaceChildren(...(index === END_INDEX ? [] : createBadges(id)));
  getElementById("filter-state").hidden = filter === "all";
  getElementById("filter-state").textContent = translate("filter", { label: getFilterLabel(filter) });
  for (const button of document.querySelectorAll(".judging-grades button")) {
    button.ariaPressed = Number(button.dataset.grade) === grade;
    button.disabled = index === END_INDEX;
  }
  for (const button of document.querySelectorAll("[data-subtopic]")) {
    button.ariaPressed = Boolean(subtopics?.includes(button.dataset.subtopic));
    button.disabled = index === END_INDEX;
  }
  getCommandButton("flag").ariaPressed = is_flagged;
  getElementById("passage").hidden = !passage;
  getElementById("passage").querySelector("q").textContent = passage;
  getElementById("comment-shown").hidden = !comment || isCommenting;
  getElementById("comment-shown").lastElementChild.textContent = comment;
  getElementById("notes").hidden = !(passage || comment || isCommenting);
}
