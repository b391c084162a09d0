// The dialog that marks the assignment as done, or reopens it.

import { formatUngradedCount } from "./status-bar.js";
import { completions, outbox, sender } from "./save-status.js";
import { translate } from "./i18n.js";

/** Return a function that opens the dialog. */
export function initDoneDialog({ assignment, topic, urls }, { store, cursor }, watcher) {
  const dialog = document.getElementById("done");
  const errorNotice = document.getElementById("done-failed");
  const countUngraded = () => cursor.getMatchingIds("ungraded").length;
  // The count that the dialog displays. The server rejects the request if more items are ungraded.
  let ungradedCount = 0;

  // Closing reveals the added items and their notice. Updating the count instead would let a
  // confirmation that is already under way accept ungraded items that the assessor has not seen.
  function closeIfItemsAdded() {
    const hasAddedItems = countUngraded() > ungradedCount;
    if (hasAddedItems) dialog.close();
    return hasAddedItems;
  }

  // The microtask runs after the listener that appends the items to `cursor`.
  watcher.addEventListener("items", () => queueMicrotask(closeIfItemsAdded));

  const isDone = dialog.dataset.method === "POST";
  const hasRejectedJudgments = () => outbox.rejectedEntries.some((entry) => store.isForAssignment(entry.judgment));

  // A request that is confirmed later must not navigate away from what the assessor is then doing.
  completions.addEventListener("confirmed", ({ detail }) => {
    if (detail.assignment !== assignment || dialog.open) return;
    document.getElementById("completion-confirmed").hidden = false;
  });

  // A queued request was rejected: fetch the added items, or detect the reassignment, immediately.
  const hasRejectedRequest = () => Boolean(completions.get(assignment)?.problem) && !dialog.open;
  completions.addEventListener("change", () => hasRejectedRequest() && watcher.check({ force: true }));

  // The rejection's notice is redundant beside the reassignment notice, or once judging has resumed.
  const dismissRejection = () => hasRejectedRequest() && completions.delete(assignment);
  watcher.addEventListener("ended", dismissRejection);
  outbox.addEventListener("settled", ({ detail }) => store.isForAssignment(detail.judgment) && dismissRejection());

  // Return the name of the error message to display, if any.
  async function submitCompletion() {
    const screenUrl = location.pathname;
    completions.set({ assignment, topic, url: urls.done, screenUrl, isDone, maxUngraded: ungradedCount });
    await sender.flush();
    const entry = completions.get(assignment);
    if (!entry) return isDone ? location.assign(dialog.dataset.next) : location.reload();
    // The server is unreachable, so the entry stays queued and has a notice.
    if (!entry.problem && !hasRejectedJudgments()) return dialog.close();
    completions.delete(assignment);
    if (!entry.problem) return "done-pending";
    await watcher.check({ force: true });
    return closeIfItemsAdded() ? null : "done-failed";
  }

  const confirmButton = document.getElementById("done-confirm");
  confirmButton.addEventListener("click", async () => {
    confirmButton.ariaBusy = "true";
    const errorKey = await submitCompletion();
    if (errorKey || !dialog.open) confirmButton.ariaBusy = null;
    errorNotice.hidden = !errorKey;
    if (errorKey) errorNotice.textContent = translate(errorKey);
  });
  return () => {
    ungradedCount = countUngraded();
    document.getElementById("done-remaining").textContent = formatUngradedCount(cursor);
    errorNotice.hidden = true;
    dialog.showModal();
    watcher.check();
  };
}
