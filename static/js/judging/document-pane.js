// The pane that displays one document, a grid of images, or the end screen.

import { loadLongDocuments } from "../common/long-documents.js";
import { underlinePassage } from "./passages.js";
import { END_INDEX } from "./navigation.js";
import { createElement, translate } from "./i18n.js";

const TILES_PER_PAGE = 12;

/** Renders the documents at `cursor` into `container`. */
export class DocumentPane {
  isGrid = false;
  #renderKey = [];
  #underlined = null;
  #endScreen = document.getElementById("end").content.firstElementChild.cloneNode(true);

  constructor(container, { cursor, cache, store, createBadges, grades }) {
    Object.assign(this, { container, cursor, cache, store, createBadges, grades });
    container.addEventListener("extended", () => {
      this.#underlined = null;
      this.render();
    });
  }

  /** The displayed ids. The grid advances by whole pages, so that tiles keep their positions. */
  get ids() {
    const { index, id, ids, filteredIndexes } = this.cursor;
    if (index === END_INDEX) return [];
    if (!this.isGrid) return [id];
    const pageStart = filteredIndexes.indexOf(index) - (filteredIndexes.indexOf(index) % TILES_PER_PAGE);
    return filteredIndexes.slice(pageStart, pageStart + TILES_PER_PAGE).map((pageIndex) => ids[pageIndex]);
  }

  get article() {
    return this.cache.get(this.cursor.id);
  }

  get columnCount() {
    return getComputedStyle(this.container).gridTemplateColumns.split(" ").length;
  }

  /** Return whether the document is loaded and displayed, and in the grid also scrolled into view. */
  isVisible(id) {
    if (!this.cache.isReady(id) || !this.container.contains(this.cache.get(id))) return false;
    if (!this.isGrid) return true;
    const tile = this.cache.get(id).getBoundingClientRect();
    const viewport = this.container.getBoundingClientRect();
    const middle = (tile.top + tile.bottom) / 2;
    return viewport.top < middle && middle < viewport.bottom;
  }

  render(remainingText = this.remainingText) {
    this.remainingText = remainingText;
    const { container, ids } = this;
    const isGrid = this.isGrid && ids.length > 0;
    const contents = ids.map((id) => this.cache.get(id) ?? this.#getPlaceholderText(id));
    const renderKey = [ids.join(" "), isGrid, ...contents];
    if (renderKey.some((value, offset) => value !== this.#renderKey[offset])) {
      const scrollTop = renderKey[0] === this.#renderKey[0] ? container.scrollTop : 0;
      const nodes = contents.map((content) =>
        content.nodeType ? content : createElement("p", "empty", content),
      );
      const hadFocus = container.contains(document.activeElement);
      this.#renderKey = renderKey;
      container.classList.toggle("grid", isGrid);
      container.replaceChildren(
        ...(isGrid ? nodes.map((node, offset) => this.#createTile(ids[offset], node)) : nodes),
      );
      if (!ids.length) container.append(this.#endScreen);
      if (hadFocus) container.focus();
      container.scrollTop = scrollTop;
      if (!scrollTop) container.querySelector("mark.answer")?.scrollIntoView({ block: "nearest" });
      if (!isGrid) loadLongDocuments(container);
    }
    this.#endScreen.querySelector("[data-remaining]").textContent = remainingText;
    if (isGrid) this.#updateTiles();
    const { passage } = this.store.get(this.cursor.id);
    if (this.#underlined?.[0] !== this.article || this.#underlined?.[1] !== passage) {
      this.#underlined = [this.article, passage];
      underlinePassage(this.article, passage);
    }
  }

  #getPlaceholderText(id) {
    const { errorKind } = this.cache;
    if (this.cache.isUnavailable(id) || (errorKind && errorKind !== "offline")) return translate("withheld");
    return translate(errorKind ? "unreachable" : "loading");
  }

  #createTile(id, content) {
    const buttons = Object.entries(this.grades).map(([grade, label]) => {
      const button = createElement("button", "small", grade);
      Object.assign(button, { tabIndex: -1, title: label, ariaLabel: `${grade} ${label}` });
      button.dataset.grade = grade;
      return button;
    });
    const tile = createElement(
      "div",
      "tile",
      content,
      createElement("p", "", createElement("span", ""), ...buttons),
    );
    tile.dataset.tile = id;
    return tile;
  }

  #updateTiles() {
    for (const tile of this.container.children) {
      const id = tile.dataset.tile;
      const { grade } = this.store.get(id);
      const [badgeContainer, ...buttons] = tile.lastElementChild.children;
      badgeContainer.replaceChildren(...this.createBadges(id));
      for (const button of buttons) button.ariaPressed = Number(button.dataset.grade) === grade;
      const isCurrent = id === this.cursor.id;
      if (isCurrent && tile.ariaCurrent !== "true") tile.scrollIntoView({ block: "nearest" });
      tile.ariaCurrent = isCurrent;
    }
  }

  /** Scroll to the next highlighted term. Return false if there is none. */
  scrollToNextHighlight() {
    const marks = [...this.container.querySelectorAll("mark")];
    const currentIndex = marks.findIndex((mark) => mark.classList.contains("current"));
    marks[currentIndex]?.classList.remove("current");
    const nextMark = marks[(currentIndex + 1) % marks.length];
    nextMark?.classList.add("current");
    nextMark?.scrollIntoView({ block: "center" });
    return Boolean(nextMark);
  }
}
