// Judgments that the server has not confirmed, persisted in localStorage and shared between tabs. An
// entry is { url, topic, title, gradeLabels, order, judgment }, plus `problem` once the server rejects it.
// Each entry has its own storage key, so that tabs never overwrite each other's entries.

/** Return a version 4 UUID. crypto.randomUUID is only available on HTTPS and localhost. */
export function generateUuid() {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  bytes[6] = (bytes[6] & 0x0f) | 0x40;
  bytes[8] = (bytes[8] & 0x3f) | 0x80;
  const hex = Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
  return hex.replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}

/** Return whether two judgments have the same grade, comment, passage and flag. */
export function haveSameContent(first, second) {
  const fields = ["grade", "comment", "passage", "is_flagged"];
  return fields.every((field) => first[field] === second[field]);
}

const isSameItem = (first, second) =>
  first.assignment === second.assignment && first.document === second.document;

/** Dispatches "change" when the entries change, and "settled" with the server's state of an item. */
export class Outbox extends EventTarget {
  #entries = new Map();
  #unstoredKeys = new Set();

  constructor(owner) {
    super();
    this.keyPrefix = `poolhouse.outbox.1.${owner}.`;
    addEventListener("storage", (event) => this.#handleStorageEvent(event));
    try {
      for (const storageKey of Object.keys(localStorage)) {
        if (storageKey.startsWith(this.keyPrefix))
          this.#cacheEntry(JSON.parse(localStorage.getItem(storageKey)));
      }
    } catch {
      // localStorage is disabled. This is reported when the first entry cannot be persisted.
    }
  }

  get #sortedEntries() {
    return [...this.#entries.values()].sort((first, second) => first.order - second.order);
  }

  get pendingEntries() {
    return this.#sortedEntries.filter((entry) => !entry.problem);
  }

  get rejectedEntries() {
    return this.#sortedEntries.filter((entry) => entry.problem);
  }

  get hasUnstoredEntries() {
    return this.#unstoredKeys.size > 0;
  }

  /** Return whether `assignment` has a pending or rejected entry. */
  hasEntries(assignment) {
    return [...this.#entries.values()].some((entry) => entry.judgment.assignment === assignment);
  }

  add({ url, topic, title, gradeLabels, judgment }) {
    const entries = this.#sortedEntries;
    // Keep `order` increasing even if the system clock is set back.
    const order = Math.max(Date.now(), (entries.at(-1)?.order ?? 0) + 1);
    this.#persistEntry({ url, topic, title, gradeLabels, order, judgment });
    for (const entry of entries) {
      if (entry.problem && isSameItem(entry.judgment, judgment)) this.#removeEntry(entry);
    }
    this.#dispatch("change");
  }

  /** Apply the server's `results`, one for each of `entries`. */
  applyResults(entries, results) {
    entries.forEach(({ judgment }, index) => {
      const entry = this.#entries.get(judgment.key);
      const result = results[index];
      // Another tab may already have received the result.
      if (!entry || entry.problem) return;
      if (result.reason) this.#markRejected(entry, result);
      else this.#removeEntry(entry);
      this.#dispatch("settled", { judgment, ...result });
    });
    this.#dispatch("change");
  }

  #markRejected(entry, { status, reason, current }) {
    const { judgment } = entry;
    const successor = this.pendingEntries.find((candidate) => candidate.judgment.replaces === judgment.key);
    // A judgment holds the item's complete state, so its successor can replace it.
    if (successor)
      this.#persistEntry({ ...successor, judgment: { ...successor.judgment, replaces: judgment.replaces } });
    // Persist the rejection even if it is removed next: other tabs treat a plain removal as saved.
    this.#persistEntry({ ...entry, problem: { status, reason, current } });
    if (successor || (status === "stale" && haveSameContent(judgment, current))) this.#removeEntry(entry);
  }

  resend(entry) {
    const replaces = entry.problem.current?.key ?? entry.judgment.replaces;
    this.add({ ...entry, judgment: { ...entry.judgment, key: generateUuid(), replaces } });
  }

  discard(entry) {
    this.#removeEntry(entry);
    this.#dispatch("change");
  }

  #handleStorageEvent({ key, oldValue, newValue }) {
    if (!key?.startsWith(this.keyPrefix)) return;
    const entry = JSON.parse(newValue ?? oldValue);
    const { judgment, problem } = entry;
    if (newValue) this.#cacheEntry(entry);
    else this.#entries.delete(judgment.key);
    if (newValue && problem) this.#dispatch("settled", { judgment, current: problem.current });
    if (!newValue && !problem) this.#dispatch("settled", { judgment, current: judgment });
    this.#dispatch("change");
  }

  #cacheEntry(entry) {
    // `entry` is null if another tab has just removed it.
    if (entry) this.#entries.set(entry.judgment.key, entry);
  }

  #persistEntry(entry) {
    const { key } = entry.judgment;
    this.#cacheEntry(entry);
    try {
      localStorage.setItem(this.keyPrefix + key, JSON.stringify(entry));
    } catch {
      this.#unstoredKeys.add(key);
    }
  }

  #removeEntry({ judgment: { key } }) {
    this.#entries.delete(key);
    this.#unstoredKeys.delete(key);
    try {
      localStorage.removeItem(this.keyPrefix + key);
    } catch {
      // localStorage is disabled, so the entry was never persisted.
    }
  }

  #dispatch(type, detail) {
    this.dispatchEvent(new CustomEvent(type, { detail }));
  }
}
