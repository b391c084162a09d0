// Polls for changes to the open assignment: added items, reassignment and topic edits.

import { fetchJson } from "./api.js";

const PAGE_SIZE = 1_000;

/** Dispatches "items" with the server's current items, and "ended" if the assignment returns 404. */
export class AssignmentWatcher extends EventTarget {
  #urls;
  #total;
  #queue = Promise.resolve();

  constructor({ urls, total }) {
    super();
    this.#urls = urls;
    this.#total = total;
  }

  /** Fetch the items if their count has changed or `force` is true. Checks run sequentially. */
  check({ force = false } = {}) {
    return (this.#queue = this.#queue.then(() => this.#fetchChanges(force)));
  }

  async #fetchChanges(force) {
    try {
      const { total } = await fetchJson(this.#urls.assignment);
      if (total === this.#total && !force) return;
      const items = await this.#fetchItems();
      this.#total = total;
      this.dispatchEvent(new CustomEvent("items", { detail: items }));
    } catch (error) {
      // After any other error, the next check retries. The server validates "done" in any case.
      if (error.status === 404) this.dispatchEvent(new Event("ended"));
    }
  }

  async #fetchItems() {
    const items = [];
    for (let page = 1, hasNext = true; hasNext; page++) {
      const { results, next } = await fetchJson(`${this.#urls.items}?page_size=${PAGE_SIZE}&page=${page}`);
      items.push(...results);
      hasNext = Boolean(next);
    }
    // The screen identifies an item by its name: the document id, then a space and any answer.
    return items.map((item) => ({
      ...item,
      document: item.answer ? `${item.document} ${item.answer}` : item.document,
    }));
  }
}
