// Prefetches and parses documents, and preloads their images.

import { fetchJson } from "./api.js";
import { createElement } from "./i18n.js";

const BATCH_SIZE = 12;
// Proxies commonly reject a URL longer than 8 KB.
const MAX_QUERY_LENGTH = 4_000;
const MAX_CACHE_SIZE = 150;
const RETRY_DELAY_MS = 1_500;

/** Document elements by id. Dispatches "change" when documents arrive or `errorKind` changes. */
export class DocumentCache extends EventTarget {
  errorKind = null;
  #terms;
  #entries = new Map();
  #unavailableIds = new Set();
  #prefetchIds = [];
  #isFetching = false;

  constructor(config, terms) {
    super();
    this.config = config;
    this.#terms = terms;
    for (const display of config.displays) this.#addEntry(display, "");
  }

  get(id) {
    return this.#entries.get(id)?.article;
  }

  isUnavailable(id) {
    return this.#unavailableIds.has(id);
  }

  /** Return whether the document has loaded. A failed image counts, so that it can be flagged. */
  isReady(id) {
    const article = this.get(id);
    return Boolean(article) && (article.querySelector(".document-image")?.complete ?? true);
  }

  /** Refetch documents with `terms` highlighted. Cached versions are used until then. */
  setHighlightTerms(terms) {
    this.#terms = terms;
    this.#fetchMissing();
  }

  /** Set the ids to load, in descending priority. */
  prefetch(ids) {
    this.#prefetchIds = ids;
    this.#fetchMissing();
  }

  async #fetchMissing() {
    const terms = this.#terms;
    const needsFetch = (id) => this.#entries.get(id)?.terms !== terms && !this.#unavailableIds.has(id);
    const missingIds = [...new Set(this.#prefetchIds.filter(needsFetch))];
    // If only the last BATCH_SIZE ids of a long list are missing, wait for a full batch.
    const isUrgent =
      this.#prefetchIds.slice(0, -BATCH_SIZE).some(needsFetch) || this.#prefetchIds.length < 3 * BATCH_SIZE;
    if (this.#isFetching || !missingIds.length || !isUrgent) return;
    const query = new URLSearchParams({ topic: this.config.topic, terms });
    const requestedIds = [];
    for (const id of missingIds.slice(0, BATCH_SIZE)) {
      if (requestedIds.length && query.toString().length > MAX_QUERY_LENGTH) break;
      query.append("document", id);
      requestedIds.push(id);
    }
    this.#isFetching = true;
    try {
      const displays = await fetchJson(`${this.config.urls.displays}?${query}`);
      for (const display of displays) this.#addEntry(display, terms);
      for (const id of requestedIds.filter((requestedId) => !this.#entries.has(requestedId)))
        this.#unavailableIds.add(id);
      this.errorKind = null;
    } catch (error) {
      this.errorKind = error.kind ?? "offline";
    }
    this.dispatchEvent(new Event("change"));
    if (this.errorKind) await new Promise((resolve) => setTimeout(resolve, RETRY_DELAY_MS));
    this.#isFetching = false;
    this.#fetchMissing();
  }

  #addEntry({ id, html }, terms) {
    const wrapper = document.createElement("div");
    wrapper.innerHTML = html;
    const article = wrapper.firstElementChild;
    const image = article.querySelector(".document-image");
    image?.decode().catch(() => this.#handleImageError(id, image));
    this.#entries.delete(id);
    this.#entries.set(id, { article, terms });
    for (const cachedId of this.#entries.keys()) {
      if (this.#entries.size <= MAX_CACHE_SIZE) break;
      if (!this.#prefetchIds.includes(cachedId)) this.#entries.delete(cachedId);
    }
  }

  // The error may be transient, so reload the image for as long as `id` is in the prefetch list.
  #handleImageError(id, image) {
    if (image.naturalWidth) return;
    const notice = createElement("p", "notice error", image.dataset.failed);
    if (!image.hidden) image.after(notice);
    image.hidden = true;
    setTimeout(async () => {
      if (!this.#prefetchIds.includes(id)) return this.#entries.delete(id);
      const reloadedImage = image.cloneNode();
      try {
        await reloadedImage.decode();
      } catch {
        return this.#handleImageError(id, image);
      }
      reloadedImage.hidden = false;
      image.nextElementSibling.remove();
      image.replaceWith(reloadedImage);
    }, 4 * RETRY_DELAY_MS);
  }
}
