// On the assignments page: sends judgments left in the outbox by an earlier visit and shows the
// result.

import { completions, outbox, outboxPanel, getSaveStatus } from "./save-status.js";
import { createElement, translate } from "./i18n.js";

// The list was rendered before the assignment's state changed.
completions.addEventListener("confirmed", () => completions.sendableEntries.length || location.reload());

if (outbox.pendingEntries.length) {
  const notice = createElement("p", "notice");
  notice.role = "status";
  outboxPanel.append(notice);
  const renderStatus = () => {
    const [kind, text] = getSaveStatus();
    notice.textContent = kind === "good" ? translate("leftovers-sent") : text;
    notice.classList.toggle("success", kind === "good");
  };
  outbox.addEventListener("change", renderStatus);
  renderStatus();
}
