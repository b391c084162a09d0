// Requests to mark an assignment done or reopen it that the server has not confirmed. They are
// persisted in localStorage, one per assignment, and sent after that assignment's judgments. An entry
// is { assignment, topic, url, screenUrl, isDone, maxUngraded }, plus `problem` once it is rejected.

import { RequestError } from "./api.js";

const PROBLEM_BY_STATUS = { 400: "changed", 404: "ended" };

/** Dispatches "change" when the entries change, and "confirmed" with an entry that the server accepted. */
export class CompletionQueue extends EventTarget {
  #entries = new Map();
  #unstoredAssignments = new Set();

  constructor(owner, outbox) {
    super();
    this.keyPrefix = `poolhouse.completions.1.${owner}.`;
    this.outbox = outbox;
    addEventListener("storage", ({ key, oldValue, newValue }) => {
      if (!key?.startsWith(this.keyPrefix)) return;
      const entry = JSON.parse(newValue ?? oldValue);
      if (newValue) this.#entries.set(entry.assignment, entry);
      else this.#entries.delete(entry.assignment);
      this.dispatchEvent(new Event("change"));
    });
    try {
      for (const key of Object.keys(localStorage).filter((name) => name.startsWith(this.keyPrefix))) {
        const entry = JSON.parse(localStorage.getItem(key));
        if (entry) this.#entries.set(entry.assignment, entry);
      }
    } catch {
      // localStorage is disabled. This is reported when the first entry cannot be persisted.
    }
  }

  get entries() {
    return [...this.#entries.values()];
  }

  get hasUnstoredEntries() {
    return this.#unstoredAssignments.size > 0;
  }

  /** The entries that are not rejected, and whose assignments have no unsaved judgments. */
  get sendableEntries() {
    return this.entries.filter((entry) => !entry.problem && !this.outbox.hasEntries(entry.assignment));
  }

  get(assignment) {
    return this.#entries.get(assignment);
  }

  /** Add `entry`, replacing any other for its assignment. */
  set(entry) {
    this.#entries.set(entry.assignment, entry);
    try {
      localStorage.setItem(this.keyPrefix + entry.assignment, JSON.stringify(entry));
    } catch {
      this.#unstoredAssignments.add(entry.assignment);
    }
    this.dispatchEvent(new Event("change"));
  }

  delete(assignment) {
    this.#entries.delete(assignment);
    this.#unstoredAssignments.delete(assignment);
    try {
      localStorage.removeItem(this.keyPrefix + assignment);
    } catch {
      // localStorage is disabled, so the entry was never persisted.
    }
    this.dispatchEvent(new Event("change"));
  }

  /** Send `entry`. Return the kind of the RequestError if it must be retried, otherwise null. */
  async send(entry, session) {
    try {
      await session.sendJson(entry.isDone ? "POST" : "DELETE", entry.url, { max_ungraded: entry.maxUngraded });
    } catch (error) {
      if (!(error instanceof RequestError)) throw error;
      const problem = PROBLEM_BY_STATUS[error.status];
      if (!problem) return error.kind;
      if (this.get(entry.assignment) === entry) this.set({ ...entry, problem });
      return null;
    }
    if (this.get(entry.assignment) === entry) this.delete(entry.assignment);
    this.dispatchEvent(new CustomEvent("confirmed", { detail: entry }));
    return null;
  }
}
