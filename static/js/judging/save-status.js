// The page's session, outbox and sender, and the notices about unsaved judgments.

import { Session } from "./api.js";
import { CompletionQueue } from "./completion-queue.js";
import { formatGrade } from "./grade-labels.js";
import { Outbox } from "./outbox.js";
import { OutboxSender } from "./outbox-sender.js";
import { createElement, translate } from "./i18n.js";

const MAX_REJECTION_NOTICES = 2;

export const outboxPanel = document.querySelector("[data-outbox]");
export const session = new Session(outboxPanel);
export const outbox = new Outbox(session.owner);
export const completions = new CompletionQueue(session.owner, outbox);
export const sender = new OutboxSender(outbox, completions, session);

// An entry that version 0.1.0 stored has no `gradeLabels`.
function formatJudgment(judgment, gradeLabels = {}) {
  const { grade, comment, passage, is_flagged } = judgment;
  const labels = [grade === null ? translate("no-grade") : formatGrade(judgment, gradeLabels)];
  if (is_flagged) labels.push(translate("is-flagged"));
  if (passage) labels.push(translate("has-passage"));
  if (comment) labels.push(`“${comment}”`);
  return labels.join(", ");
}

function createRejectionNotice(entry) {
  const { status, reason, current } = entry.problem;
  const fragment = outboxPanel.querySelector("[data-problem]").content.cloneNode(true);
  fragment.querySelector("p").textContent = translate(status, {
    topic: entry.topic,
    // An entry that an earlier release stored has no `title`.
    document: entry.title ?? entry.judgment.document,
    ours: formatJudgment(entry.judgment, entry.gradeLabels),
    theirs: current && formatJudgment(current, entry.gradeLabels),
    reason,
  });
  for (const button of fragment.querySelectorAll("[data-choice]")) {
    button.textContent = translate(`${status}-${button.dataset.choice}`);
    button.addEventListener("click", () => outbox[button.dataset.choice](entry));
  }
  return fragment;
}

function createCompletionNotice({ assignment, topic, screenUrl, isDone, problem }) {
  const fragment = outboxPanel.querySelector("[data-completion]").content.cloneNode(true);
  const messageName = problem ? `completion-${problem}` : isDone ? "done-queued" : "reopen-queued";
  fragment.firstElementChild.classList.toggle("warning", Boolean(problem));
  fragment.querySelector("p").textContent = translate(messageName, { topic });
  const hasLink = problem === "changed" && screenUrl !== location.pathname;
  Object.assign(fragment.querySelector("a"), { href: screenUrl, hidden: !hasLink });
  const button = fragment.querySelector("button");
  button.textContent = translate(problem ? "dismiss" : "cancel");
  button.addEventListener("click", () => completions.delete(assignment));
  return fragment;
}

function renderCompletions() {
  const notices = completions.entries.map(createCompletionNotice);
  outboxPanel.querySelector("[data-completions]").replaceChildren(...notices);
  renderNotices();
}

let renderedKeys = "";

function renderNotices() {
  const hasUnstoredEntries = outbox.hasUnstoredEntries || completions.hasUnstoredEntries;
  const errorKinds = [sender.errorKind, hasUnstoredEntries && "no-storage"];
  for (const notice of outboxPanel.querySelectorAll("[data-trouble]")) {
    notice.hidden = !errorKinds.includes(notice.dataset.trouble);
  }
  const rejectedEntries = outbox.rejectedEntries;
  // Re-rendering unchanged notices would drop the focus and make screen readers repeat them.
  const keys = rejectedEntries.map((entry) => entry.judgment.key).join();
  if (keys === renderedKeys) return;
  renderedKeys = keys;
  const notices = rejectedEntries.slice(0, MAX_REJECTION_NOTICES).map(createRejectionNotice);
  const count = rejectedEntries.length - notices.length;
  if (count) notices.push(createElement("p", "notice error", translate("more-problems", { count })));
  outboxPanel.querySelector("[data-problems]").replaceChildren(...notices);
}

/** Return [CSS class, text] for the badge that shows whether all judgments are saved. */
export function getSaveStatus() {
  const [pendingCount, rejectedCount] = [outbox.pendingEntries.length, outbox.rejectedEntries.length];
  const labels = [
    pendingCount && translate("pending", { count: pendingCount }),
    rejectedCount && translate("not-saved", { count: rejectedCount }),
  ];
  const kind = rejectedCount ? "bad" : !pendingCount ? "good" : sender.errorKind ? "warn" : "busy";
  return [kind, labels.filter(Boolean).join(", ") || translate("saved")];
}

outbox.addEventListener("change", renderNotices);
sender.addEventListener("change", renderNotices);
completions.addEventListener("change", renderCompletions);
renderCompletions();
