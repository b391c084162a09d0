// Loads the remaining chunks of a long document, on any page that displays one.

import { fetchJson } from "../judging/api.js";

// Chunks loaded without scrolling, so that find-in-page covers all but the longest documents.
const PREFETCH_CHUNK_COUNT = 8;
// No chunk is prefetched for a document that is graded within this delay.
const PREFETCH_DELAY_MS = 300;

const buttonObserver = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) if (isIntersecting) loadNextChunk(target, 0);
});

async function loadNextChunk(button, prefetchCount) {
  if (button.disabled || !button.isConnected) return;
  const textElement = button.parentElement;
  button.disabled = true;
  try {
    const [{ html }] = await fetchJson(button.dataset.more);
    button.insertAdjacentHTML("beforebegin", html.trim());
  } catch {
    // Keep the button so that the user can retry.
    button.disabled = false;
    return;
  }
  buttonObserver.unobserve(button);
  button.remove();
  textElement.dispatchEvent(new Event("extended", { bubbles: true }));
  const nextButton = textElement.querySelector("[data-more]");
  if (nextButton && prefetchCount) loadNextChunk(nextButton, prefetchCount - 1);
  if (nextButton) buttonObserver.observe(nextButton);
}

/** Load further chunks of the documents under `root`, after a delay or when their end is visible. */
export function loadLongDocuments(root) {
  buttonObserver.disconnect();
  for (const button of root.querySelectorAll("[data-more]")) {
    buttonObserver.observe(button);
    setTimeout(() => loadNextChunk(button, PREFETCH_CHUNK_COUNT), PREFETCH_DELAY_MS);
  }
}

document.addEventListener("click", ({ target }) => target.dataset?.more && loadNextChunk(target, 0));
loadLongDocuments(document);
