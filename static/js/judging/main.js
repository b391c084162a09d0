// Entry point of the judging screen: connects its components and handles keys and clicks.

import { initCommentEditor } from "./comments.js";
import { initDoneDialog } from "./completion.js";
import { guardLanguageSwitch } from "./language-switch.js";
import { createElement } from "./i18n.js";
import { parseKeyEvent } from "./keyboard.js";
import { startSentenceSelection, getSelectedText } from "./passages.js";
import { DocumentPane } from "./document-pane.js";
import * as statusBar from "./status-bar.js";
import { createStoredValue } from "./storage.js";
import { initReviewDialog } from "./review.js";
import { END_INDEX, DocumentCursor } from "./navigation.js";
import { outbox, sender, session } from "./save-status.js";
import { formatGrade } from "./grade-labels.js";
import { DocumentCache } from "./document-cache.js";
import { takeElapsedSeconds } from "./timer.js";
import { initHighlightTerms, initTopicLanguageSelect } from "./topic.js";
import { AssignmentWatcher } from "./updates.js";
import { JudgmentStore } from "./judgment-store.js";

// Enough documents for several minutes of judging while offline.
const PREFETCH_COUNT = 36;
const POLL_INTERVAL_MS = 30_000;

const { announce, getCommandButton, getElementById } = statusBar;
const config = JSON.parse(getElementById("start").textContent);
const { grades } = config;
const storagePrefix = `${session.owner}.${config.assignment}`;
const terms = createStoredValue("localStorage", `${storagePrefix}.terms`, "");
const prefersGrid = createStoredValue("localStorage", `${session.owner}.grid`, false);

const undoHistory = createStoredValue("sessionStorage", `${storagePrefix}.undo`, []);
const store = new JudgmentStore(
  config,
  outbox,
  undoHistory,
  () => getElementById("language").value,
  (id) => context.getItemTitle(id),
);
const watcher = new AssignmentWatcher(config);
const cursor = new DocumentCursor(
  config.items.map((item) => item.document),
  store,
);
const cache = new DocumentCache(config, terms.get());
const createBadges = statusBar.createBadgeFactory(store, config);
// A track type's item list may replace `getItemTitle`, if its ids mean nothing to people.
const context = { cursor, cache, store, watcher, grades, createBadges, getItemTitle: (id) => id };
const pane = new DocumentPane(getElementById("reader"), context);
const focusPane = () => pane.container.focus();
const commentEditor = initCommentEditor(
  (id, comment) => store.update([id], { comment }, takeElapsedSeconds()),
  focusPane,
);
// The arrow key handler of the active sentence selection, or null.
let sentenceKeyHandler = null;
let isReassigned = false;
let renderTimer = null;
let wasAtEnd = false;
// The render function of the track type's item list, if it has one and its module has loaded.
let renderItemList = null;

function render() {
  clearTimeout(renderTimer);
  renderTimer = null;
  if (getCommandButton("grid").hidden && config.judgesDocuments && pane.article?.matches(".has-image")) {
    getCommandButton("grid").hidden = false;
    pane.isGrid = prefersGrid.get();
  }
  getCommandButton("grid").ariaPressed = pane.isGrid;
  getCommandButton("rest").hidden = !pane.isGrid;
  pane.render(cursor.index === END_INDEX ? statusBar.formatUngradedCount(cursor) : "");
  statusBar.renderProgress(cursor);
  renderItemList?.();
  statusBar.renderJudgment(context, commentEditor.isOpen);
  const upcomingIndexes = cursor.getUpcomingIndexes(PREFETCH_COUNT);
  const prefetchIndexes = [
    upcomingIndexes[0],
    ...[-1, 1, -2, 2].map((offset) => cursor.getIndexAtOffset(offset)),
    ...upcomingIndexes,
  ];
  cache.prefetch([...pane.ids, ...prefetchIndexes.map((index) => cursor.ids[index]).filter(Boolean)]);
  if (cursor.index === END_INDEX && !wasAtEnd) watcher.check();
  wasAtEnd = cursor.index === END_INDEX;
}

function updateJudgment(changes) {
  if (cursor.index !== END_INDEX && !isReassigned) store.update([cursor.id], changes, takeElapsedSeconds());
}

// Return the selected text. If it exceeds `config.longestPassage`, announce that and return null.
function getSelectedPassage() {
  const passage = getSelectedText(pane.article);
  if (passage.length <= config.longestPassage) return passage;
  announce("passage-too-long", { count: config.longestPassage });
  return null;
}

// If `isSelectingSentences` is true, the selected sentences are saved with the grade.
function gradeDocument(changes, isSelectingSentences) {
  if (cursor.index === END_INDEX || isReassigned) return;
  if (!pane.isVisible(cursor.id)) return announce("unseen");
  const passage = isSelectingSentences ? getSelectedPassage() : "";
  if (passage === null) return;
  announce("graded", { document: context.getItemTitle(cursor.id), label: formatGrade(changes, grades) });
  updateJudgment({ ...changes, ...(passage && { passage }) });
  if (passage) getSelection().removeAllRanges();
  cursor.advance(pane.ids);
}

function toggleSubtopic(number) {
  if (cursor.index === END_INDEX || isReassigned) return;
  if (!pane.isVisible(cursor.id)) return announce("unseen");
  const marked = new Set(store.get(cursor.id).subtopics);
  if (!marked.delete(number)) marked.add(number);
  const subtopics = [...marked].sort((a, b) => a - b);
  updateJudgment({ subtopics });
  getElementById("said").replaceChildren(createElement("span", "visually-hidden", statusBar.formatSubtopics(subtopics)));
}

function moveCursor(offset) {
  cursor.index = cursor.getIndexAtOffset(offset);
}

function markPassage() {
  const passage = getSelectedPassage();
  if (passage === null) return;
  if (passage) {
    updateJudgment({ passage });
    getSelection().removeAllRanges();
    announce("passage-marked");
  } else if (pane.article && !pane.isGrid) {
    sentenceKeyHandler = startSentenceSelection(pane.article, pane.container);
    if (sentenceKeyHandler) announce("choose-passage");
  }
}

const commands = {
  back: () => moveCursor(-1),
  forward: () => moveCursor(1),
  up: () => moveCursor(-pane.columnCount),
  down: () => cursor.getIndexAtOffset(pane.columnCount) === END_INDEX || moveCursor(pane.columnCount),
  skip() {
    if (cursor.index === END_INDEX) return;
    const isLast = cursor.filter === "all" && !cursor.getUpcomingIndexes(1).length;
    if (isLast && store.needsJudgment(cursor.id)) return announce("last-open");
    announce("skipped", { document: context.getItemTitle(cursor.id) });
    cursor.advance();
  },
  undo() {
    if (isReassigned) return;
    const id = store.undo(takeElapsedSeconds());
    if (id !== undefined) cursor.moveTo(id);
    announce(id === undefined ? "nothing-to-undo" : "undone");
  },
  rest() {
    if (!pane.isGrid || isReassigned) return;
    const hasImageError = (id) => cache.get(id).querySelector(".document-image[hidden]");
    const ids = pane.ids.filter((id) => store.needsJudgment(id) && pane.isVisible(id) && !hasImageError(id));
    if (!ids.length) return;
    const lowestGrade = Math.min(...Object.keys(grades));
    store.update(ids, { grade: lowestGrade }, takeElapsedSeconds());
    announce("graded-rest", { count: ids.length, label: grades[lowestGrade] });
    cursor.moveTo(ids.at(-1));
    cursor.advance(pane.ids);
  },
  flag: () => updateJudgment({ is_flagged: !store.get(cursor.id).is_flagged }),
  comment: () => cursor.index === END_INDEX || commentEditor.open(cursor.id, store.get(cursor.id).comment),
  passage: markPassage,
  unmark: () => updateJudgment({ passage: "" }),
  highlight: () => pane.scrollToNextHighlight() || announce("no-highlight"),
  audio() {
    const player = pane.article?.querySelector("audio");
    // The player displays its own playback errors.
    if (player?.paused) player.play().catch(() => {});
    else player?.pause();
  },
  grid() {
    if (getCommandButton("grid").hidden) return;
    pane.isGrid = !pane.isGrid;
    prefersGrid.set(pane.isGrid);
  },
  terms: initHighlightTerms(terms, cache, focusPane),
  language: initTopicLanguageSelect(
    createStoredValue("sessionStorage", `${storagePrefix}.language`, ""),
    focusPane,
  ),
  guidelines: () => getElementById("guidelines").showModal(),
  help: () => getElementById("help").showModal(),
  review: initReviewDialog(context, (filter, id) => {
    cursor.applyFilter(filter, id);
    render();
    focusPane();
  }),
  outdated: () => cursor.applyFilter("outdated"),
  unfilter() {
    if (cursor.filter === "all") return;
    cursor.applyFilter("all", cursor.id ?? cursor.getMatchingIds("ungraded")[0]);
  },
  done: initDoneDialog(config, context, watcher),
};

// On a phone, the menu is collapsed behind this button.
const menuToggle = getElementById("menu-toggle");
document.addEventListener("click", (event) => {
  menuToggle.ariaExpanded = menuToggle.contains(event.target) && menuToggle.ariaExpanded !== "true";
});

// `changes` is a judgment from the track type's own controls, which replace the grade keys.
function executeAction({ command, grade: gradeValue, changes, subtopicControl }) {
  commentEditor.close();
  const previousKeyHandler = sentenceKeyHandler;
  sentenceKeyHandler = null;
  announce(null);
  const index = cursor.index;
  if (command) commands[command]();
  else if (subtopicControl) toggleSubtopic(subtopicControl.dataset.subtopic);
  else if (changes) gradeDocument(changes, Boolean(previousKeyHandler));
  else if (gradeValue in grades && !config.hasOpaqueGrades)
    gradeDocument({ grade: gradeValue }, Boolean(previousKeyHandler));
  // Sentence selection stays active after a rejected grade or a command that keeps the document.
  const keepsSelection =
    gradeValue !== undefined || subtopicControl || ["flag", "highlight", "language"].includes(command);
  if (keepsSelection && cursor.index === index) sentenceKeyHandler ??= previousKeyHandler;
  render();
}

// Return true if the sentence selection consumed `event`.
function handleSelectionKey(event) {
  if (event.key === "Enter") executeAction({ command: "passage" });
  else if (event.key === "Escape") {
    getSelection().removeAllRanges();
    executeAction({});
  } else return sentenceKeyHandler(event);
  return true;
}

document.addEventListener("keydown", (event) => {
  const action = parseKeyEvent(event);
  const dialog = document.querySelector("dialog[open]");
  if (event.repeat && event.key === "Enter" && event.target.matches("button")) {
    // Each auto-repeat would click the button again.
    event.preventDefault();
  } else if (dialog) {
    // A dialog's shortcut key also closes it.
    if (action?.command === dialog.id && !action.isIgnoredRepeat) dialog.close();
  } else if (sentenceKeyHandler && handleSelectionKey(event)) {
    event.preventDefault();
  } else if (action && (pane.isGrid || !["up", "down"].includes(action.command))) {
    event.preventDefault();
    if (!action.isIgnoredRepeat) executeAction(action);
  }
});

document.addEventListener("click", (event) => {
  const { command, grade: gradeValue } = event.target.closest("button")?.dataset ?? {};
  const tileId = event.target.closest("[data-tile]")?.dataset.tile;
  const subtopicControl = event.target.closest("[data-subtopic]");
  if (tileId === undefined && !command && !gradeValue && !subtopicControl) return;
  // The second click of a double click would grade the next, unread document.
  if (gradeValue && tileId === undefined && isDoubleClick(event)) return;
  commentEditor.close();
  if (tileId !== undefined) cursor.moveTo(tileId);
  // Move the focus so that Space scrolls instead of clicking the button again.
  // On a phone the topic stays expanded while it has the focus, so that several subtopics can be marked.
  if (event.detail && subtopicControl && event.pointerType === "touch") getElementById("topic").focus();
  else if (event.detail) focusPane();
  executeAction({ command, grade: gradeValue && Number(gradeValue), subtopicControl });
});

let lastClickTime = -Infinity;

function isDoubleClick({ detail, timeStamp }) {
  const isQuick = timeStamp - lastClickTime < 250;
  lastClickTime = timeStamp;
  return detail > 1 && isQuick;
}

// Clicking the passage button must not clear the text selection.
getCommandButton("passage").addEventListener("mousedown", (event) => event.preventDefault());

guardLanguageSwitch(config.urls.assignment);

function showReassigned() {
  isReassigned = true;
  getElementById("reassigned").hidden = false;
  getElementById("items-added").hidden = true;
  announce(null);
}

// Each (topic revision, topic language) pair triggers at most one check.
const checkedTopicVersions = new Set();

outbox.addEventListener("settled", ({ detail }) => {
  const { judgment, status, is_reassigned, topic_revision } = detail;
  if (!store.isForAssignment(judgment)) return;
  if (is_reassigned) return showReassigned();
  // The topic may have been rejected, or the item replaced by another.
  if (status === "refused") return watcher.check({ force: true });
  const topicVersion = `${topic_revision} ${judgment.topic_language}`;
  if (
    topic_revision > config.revision &&
    judgment.grade !== null &&
    !checkedTopicVersions.has(topicVersion)
  ) {
    checkedTopicVersions.add(topicVersion);
    watcher.check({ force: true });
  }
});

watcher.addEventListener("ended", showReassigned);
watcher.addEventListener("items", ({ detail: items }) => {
  const isReworded = ({ judgment, is_due_for_review }) =>
    is_due_for_review && judgment?.grade != null && judgment.topic_revision === config.revision;
  if (items.some(isReworded)) getElementById("reworded").hidden = false;
  const addedItems = store.addItems(items);
  if (!addedItems.length) return;
  config.items.push(...addedItems);
  cursor.appendIds(addedItems.map((item) => item.document));
  getElementById("items-added").hidden = false;
  render();
});
const checkIfVisible = () => document.hidden || isReassigned || watcher.check();
document.addEventListener("visibilitychange", checkIfVisible);
setInterval(checkIfVisible, POLL_INTERVAL_MS);

// Coalesce consecutive changes into one render.
const scheduleRender = () => (renderTimer ??= setTimeout(render));
for (const source of [outbox, sender, cache]) source.addEventListener("change", scheduleRender);
getElementById("comment").addEventListener("blur", scheduleRender);
// A page restored from the back/forward cache has stale state.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
render();
focusPane();
// Loaded last, so that no key or outbox event is missed while the module is fetched.
if (config.itemListScript) {
  const { default: initItemList } = await import(config.itemListScript);
  // Not a copy of `context`, because the list may replace its `getItemTitle`.
  renderItemList = initItemList(config.items, Object.assign(context, { executeAction }));
  renderItemList();
}
