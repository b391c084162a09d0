// The current position in the assignment's documents, and navigation from it.

/** The cursor index of the end screen. */
export const END_INDEX = -1;

/** An index into `ids`, restricted to the documents that match a filter. */
export class DocumentCursor {
  constructor(ids, store) {
    this.ids = ids;
    this.store = store;
    this.#setFilter("all");
    this.index = ids.findIndex((id) => store.get(id).grade === null);
  }

  get id() {
    return this.ids[this.index];
  }

  getMatchingIds(filter) {
    const { store } = this;
    const predicates = {
      all: () => true,
      ungraded: (id) => store.get(id).grade === null,
      flagged: (id) => store.get(id).is_flagged,
      commented: (id) => store.get(id).comment,
      outdated: (id) => store.isOutdated(id),
    };
    return this.ids.filter(predicates[filter] ?? ((id) => store.get(id).grade === Number(filter)));
  }

  // `filteredIndexes` is not recomputed when grades change, so that Back reaches a regraded document.
  #setFilter(filter) {
    const matchingIds = new Set(this.getMatchingIds(filter));
    this.filter = filter;
    this.filteredIndexes = [...this.ids.keys()].filter((candidate) => matchingIds.has(this.ids[candidate]));
  }

  applyFilter(filter, id) {
    this.#setFilter(filter);
    this.index = id === undefined ? (this.filteredIndexes[0] ?? END_INDEX) : this.ids.indexOf(id);
  }

  /** Append `ids`. If the cursor is on the end screen, move it to the first of them. */
  appendIds(ids) {
    this.ids.push(...ids);
    if (this.index === END_INDEX || this.filter === "all") this.#setFilter("all");
    if (this.index === END_INDEX) this.index = this.ids.indexOf(ids[0]);
  }

  moveTo(id) {
    this.index = this.ids.indexOf(id);
    if (!this.filteredIndexes.includes(this.index)) this.#setFilter("all");
  }

  /** Return the first `limit` indexes in the order in which grading visits them, skipped ones last. */
  getUpcomingIndexes(limit = Infinity) {
    const { filteredIndexes: indexes, index } = this;
    const position = index === END_INDEX ? indexes.length : indexes.indexOf(index);
    if (this.filter !== "all") return indexes.slice(position + 1, position + 1 + limit);
    const upcomingIndexes = [];
    for (const candidate of indexes.slice(position + 1).concat(indexes.slice(0, position))) {
      if (upcomingIndexes.length === limit) break;
      if (this.store.needsJudgment(this.ids[candidate])) upcomingIndexes.push(candidate);
    }
    return upcomingIndexes;
  }

  /** Move to the next document, preferring `visibleIds` so that a grid page is finished first. */
  advance(visibleIds = []) {
    const upcomingIndexes = this.getUpcomingIndexes(visibleIds.length > 1 ? Infinity : 1);
    this.index =
      upcomingIndexes.find((candidate) => visibleIds.includes(this.ids[candidate])) ??
      upcomingIndexes[0] ??
      END_INDEX;
  }

  /** Return the index `offset` filtered documents away, clamped to the first one and END_INDEX. */
  getIndexAtOffset(offset) {
    const position =
      (this.index === END_INDEX ? this.filteredIndexes.length : this.filteredIndexes.indexOf(this.index)) +
      offset;
    return this.filteredIndexes[Math.max(position, 0)] ?? END_INDEX;
  }
}
