// Matches typed text with label names, ignoring letter case and diacritics.

const normalizeText = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

/** Return a function from a query to the `labels` that have all its words, the closest first. */
export function createLabelSearch(labels) {
  const entries = labels.map((label) => ({ label, text: normalizeText(label.name) }));
  return (rawQuery) => {
    const query = normalizeText(rawQuery).trim();
    if (!query) return labels;
    const words = query.split(/\s+/);
    const getRank = ({ label, text }) =>
      [label.name === rawQuery.trim(), text === query, text.startsWith(query), true].indexOf(true);
    return entries
      .filter(({ text }) => words.every((word) => text.includes(word)))
      .sort((first, second) => getRank(first) - getRank(second))
      .map(({ label }) => label);
  };
}
