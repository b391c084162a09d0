// The labels of an item's judgment. In a multi-label track, the server chooses each set's grade.

import { fetchJson } from "../../judging/api.js";
import { formatGrade } from "../../judging/grade-labels.js";

const RETRY_DELAY_MS = 5_000;

/** Return a function from an item's id to its labels, or to null while they are unknown. */
export function initSavedLabels({ store, grades }, { isMultiLabel, decodeUrl }, onChange) {
  const requestedGrades = new Set();
  const addGrade = (grade, labels) => (grades[grade] = formatGrade({ labels }));

  // A grade is unknown only if it was saved on another device since this page was loaded.
  async function fetchGrade(grade) {
    if (requestedGrades.has(grade)) return;
    requestedGrades.add(grade);
    try {
      for (const { labels } of await fetchJson(`${decodeUrl}?grade=${grade}`)) addGrade(grade, labels);
      onChange();
    } catch {
      setTimeout(() => requestedGrades.delete(grade), RETRY_DELAY_MS);
    }
  }

  store.outbox.addEventListener("settled", ({ detail: { judgment, current } }) => {
    // Another tab's result has no grade from the server.
    const isConfirmed = current?.key === judgment.key && !current.labels;
    if (judgment.labels && isConfirmed && store.isForAssignment(judgment)) addGrade(current.grade, judgment.labels);
  });

  return (id) => {
    const { grade, labels } = store.get(id);
    if (grade === null) return [];
    if (labels) return labels;
    if (!(grade in grades)) {
      fetchGrade(grade);
      return null;
    }
    // No label of a multi-label track contains a semicolon.
    return isMultiLabel ? grades[grade].split("; ") : [grades[grade]];
  };
}
