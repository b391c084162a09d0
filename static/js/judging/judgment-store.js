// The assessor's judgment of each document: the server's state, overridden by pending outbox entries.

import { generateUuid } from "./outbox.js";

const EMPTY_JUDGMENT = { key: null, grade: null, comment: "", passage: "", is_flagged: false };
const MAX_UNDO_STEPS = 100;
const MAX_STORED_GRADE_LABELS = 10;

/** The judgments of one assignment by document id, with undo. */
export class JudgmentStore {
  #saved;
  #pending;
  #undoSteps;
  #dueForReview;

  // `getTopicLanguage` returns the language in which the topic is displayed.
  constructor(config, outbox, undoHistory, getTopicLanguage, getItemTitle) {
    this.getItemTitle = getItemTitle;
    this.config = config;
    this.outbox = outbox;
    this.undoHistory = undoHistory;
    this.getTopicLanguage = getTopicLanguage;
    this.#undoSteps = undoHistory.get();
    this.#dueForReview = new Set(
      config.items.filter((item) => item.is_due_for_review).map((item) => item.document),
    );
    this.#saved = new Map(config.items.map((item) => [item.document, item.judgment]));
    outbox.addEventListener("change", () => this.#refreshPending());
    outbox.addEventListener("settled", ({ detail: { judgment, current } }) => {
      if (this.isForAssignment(judgment)) this.#saved.set(judgment.document, current);
    });
    this.#refreshPending();
  }

  /** Add the `items` that are not in the store yet, and return them. */
  addItems(items) {
    const addedItems = items.filter((item) => !this.#saved.has(item.document));
    for (const item of addedItems) this.#saved.set(item.document, item.judgment);
    return addedItems;
  }

  isForAssignment(judgment) {
    return judgment.assignment === this.config.assignment;
  }

  #refreshPending() {
    const pendingJudgments = this.outbox.pendingEntries
      .map((entry) => entry.judgment)
      .filter((judgment) => this.isForAssignment(judgment));
    this.#pending = new Map(pendingJudgments.map((judgment) => [judgment.document, judgment]));
  }

  get(id) {
    return this.#pending.get(id) ?? this.#saved.get(id) ?? EMPTY_JUDGMENT;
  }

  /** Return whether the document is neither graded nor flagged. */
  needsJudgment(id) {
    const { grade, is_flagged } = this.get(id);
    return grade === null && !is_flagged;
  }

  isPending(id) {
    return this.#pending.has(id);
  }

  isOutdated(id) {
    const { grade, topic_revision } = this.get(id);
    return grade !== null && topic_revision < this.config.revision && this.#dueForReview.has(id);
  }

  /** Apply `changes` to all `ids` as one undo step, dividing `seconds` equally among them. */
  update(ids, changes, seconds) {
    this.#setUndoSteps([...this.#undoSteps, ids.map((id) => [id, this.get(id)])].slice(-MAX_UNDO_STEPS));
    // Only a new grade implies that the document was assessed against the current topic revision.
    const topicVersion = "grade" in changes ? this.#getTopicVersion() : {};
    for (const id of ids) {
      this.#enqueue(id, { ...this.get(id), ...changes, ...topicVersion }, seconds / ids.length);
    }
  }

  /** Revert the last step and return its first document id, or undefined if there is no step. */
  undo(seconds) {
    const step = this.#undoSteps.at(-1)?.filter(([id]) => this.#saved.has(id));
    this.#setUndoSteps(this.#undoSteps.slice(0, -1));
    for (const [id, previousJudgment] of step ?? [])
      this.#enqueue(id, previousJudgment, seconds / step.length);
    return step?.[0]?.[0];
  }

  #setUndoSteps(steps) {
    this.#undoSteps = steps;
    this.undoHistory.set(steps);
  }

  #getTopicVersion() {
    return { topic_revision: this.config.revision, topic_language: this.getTopicLanguage() };
  }

  #enqueue(id, fields, seconds) {
    const { grade, labels, subtopics, comment, passage, is_flagged, topic_revision, topic_language } = fields;
    const { assignment, topic, urls, grades } = this.config;
    const identifiers = { assignment, document: id, key: generateUuid(), replaces: this.get(id).key };
    const topicVersion = topic_revision ? { topic_revision, topic_language } : this.#getTopicVersion();
    const content = { grade, ...(labels && { labels }), comment, passage, is_flagged, ...topicVersion };
    const judgment = { ...identifiers, ...content, ...(subtopics?.length && { subtopics }), seconds };
    // Copying thousands of labels into each entry would soon fill localStorage.
    const gradeLabels = Object.keys(grades).length > MAX_STORED_GRADE_LABELS ? { [grade]: grades[grade] } : grades;
    this.outbox.add({ url: urls.judgments, topic, title: this.getItemTitle(id), gradeLabels, judgment });
  }
}
