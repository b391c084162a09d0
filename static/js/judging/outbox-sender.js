// Sends the outbox entries in order and then the completions, retrying with exponential backoff while
// the page is open.

import { RequestError } from "./api.js";

const BATCH_SIZE = 50;
// Lets the next document paint first, and combines the judgments of one key press into one batch.
const FLUSH_DELAY_MS = 30;
const INITIAL_RETRY_DELAY_MS = 500;
const MAX_RETRY_DELAY_MS = 5_000;

/** Dispatches "change" when `errorKind` changes: null, or the kind of the last RequestError. */
export class OutboxSender extends EventTarget {
  errorKind = null;
  #flushPromise = null;
  #timer = null;
  #retryDelay = INITIAL_RETRY_DELAY_MS;

  constructor(outbox, completions, session) {
    super();
    this.outbox = outbox;
    this.completions = completions;
    this.session = session;
    for (const queue of [outbox, completions]) {
      queue.addEventListener("change", () => {
        this.#timer ??= setTimeout(() => this.flush(), FLUSH_DELAY_MS);
      });
      addEventListener("beforeunload", (event) => queue.hasUnstoredEntries && event.preventDefault());
    }
    for (const eventType of ["online", "focus"]) addEventListener(eventType, () => this.flush());
    // Also send entries queued behind an in-flight request. Requests are idempotent.
    addEventListener("pagehide", () => this.#sendBatches());
    this.flush();
  }

  /** Return a promise that resolves when all entries are sent or a request fails. */
  flush() {
    clearTimeout(this.#timer);
    this.#timer = null;
    return (this.#flushPromise ??= this.#drain().finally(() => (this.#flushPromise = null)));
  }

  async #drain() {
    let errorKind = null;
    while (!errorKind && (this.outbox.pendingEntries.length || this.completions.sendableEntries.length)) {
      errorKind = await this.#sendBatches();
      this.#setErrorKind(errorKind);
    }
    this.#setErrorKind(errorKind);
    clearTimeout(this.#timer);
    this.#timer = errorKind && setTimeout(() => this.flush(), this.#retryDelay);
    this.#retryDelay = errorKind
      ? Math.min(2 * this.#retryDelay, MAX_RETRY_DELAY_MS)
      : INITIAL_RETRY_DELAY_MS;
  }

  // Send one batch per campaign, so that a campaign that rejects the request blocks no other.
  async #sendBatches() {
    const pendingEntries = this.outbox.pendingEntries;
    const urls = [...new Set(pendingEntries.map((entry) => entry.url))];
    const batches = urls.map((url) =>
      pendingEntries.filter((entry) => entry.url === url).slice(0, BATCH_SIZE),
    );
    const errorKinds = await Promise.all([
      ...batches.map((entries) => this.#sendBatch(entries)),
      ...this.completions.sendableEntries.map((entry) => this.completions.send(entry, this.session)),
    ]);
    return errorKinds.find(Boolean) ?? null;
  }

  async #sendBatch(entries) {
    const batch = { owner: this.session.owner, judgments: entries.map((entry) => entry.judgment) };
    try {
      const { results } = await this.session.sendJson("POST", entries[0].url, batch);
      if (results?.length !== entries.length) return "offline";
      this.outbox.applyResults(entries, results);
      return null;
    } catch (error) {
      if (error instanceof RequestError) return error.kind;
      throw error;
    }
  }

  #setErrorKind(errorKind) {
    if (errorKind === this.errorKind) return;
    this.errorKind = errorKind;
    this.dispatchEvent(new Event("change"));
  }
}
