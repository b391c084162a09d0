// Selects the passage that supports a grade, by mouse or keyboard, and underlines a saved passage.

// Return the text of `content` as one string, and a function from offsets in it to a DOM Range.
function flattenText(content) {
  const walker = document.createTreeWalker(content, NodeFilter.SHOW_TEXT);
  const nodes = [];
  while (walker.nextNode()) {
    if (!walker.currentNode.parentElement.closest("button")) nodes.push(walker.currentNode);
  }
  const getBoundaryPoint = (offset, isEnd) => {
    for (const node of nodes) {
      if (offset < node.length + isEnd) return [node, offset];
      offset -= node.length;
    }
  };
  const createRange = (start, end) => {
    const range = new Range();
    range.setStart(...getBoundaryPoint(start, false));
    range.setEnd(...getBoundaryPoint(end, true));
    return range;
  };
  return { text: nodes.map((node) => node.data).join(""), createRange };
}

const getContentElement = (article) => article?.querySelector(".document-content");

/** Return the selected text within the content of `article`, or "" if there is none. */
export function getSelectedText(article) {
  const selection = getSelection();
  const content = getContentElement(article);
  if (!content || !selection.rangeCount || selection.isCollapsed) return "";
  const range = selection.getRangeAt(0).cloneRange();
  if (!range.intersectsNode(content)) return "";
  // A triple click or a drag often ends outside the text.
  if (!content.contains(range.startContainer)) range.setStart(content, 0);
  if (!content.contains(range.endContainer)) range.setEnd(content, content.childNodes.length);
  return range.toString().trim();
}

/** Underline the first occurrence of `passage` in `article`, removing any previous underline. */
export function underlinePassage(article, passage) {
  CSS.highlights?.delete("passage");
  if (!passage || !getContentElement(article)) return;
  const { text, createRange } = flattenText(getContentElement(article));
  const start = text.indexOf(passage);
  if (start >= 0) CSS.highlights?.set("passage", new Highlight(createRange(start, start + passage.length)));
}

/**
 * Select the first sentence visible in `pane`. Return a key handler that moves the selection and
 * returns whether it consumed the key, or null if `article` has no sentences.
 */
export function startSentenceSelection(article, pane) {
  const content = getContentElement(article);
  const { text, createRange } = flattenText(content);
  // Older collections have hard line breaks inside sentences.
  const unwrappedText = text.replace(/(?<!\n)\n(?!\n)/g, " ");
  const segments = new Intl.Segmenter(content.lang, { granularity: "sentence" }).segment(unwrappedText);
  const sentences = [];
  for (const { index, segment } of segments) {
    if (segment.trim()) sentences.push([index, index + segment.trimEnd().length]);
  }
  if (!sentences.length) return null;

  let [head, upperBound] = [0, sentences.length - 1];
  const paneTop = pane.getBoundingClientRect().top;
  while (head < upperBound) {
    const middle = (head + upperBound) >> 1;
    if (createRange(...sentences[middle]).getBoundingClientRect().top < paneTop) head = middle + 1;
    else upperBound = middle;
  }
  let anchor = head;
  const updateSelection = () => {
    const [first, last] = [Math.min(anchor, head), Math.max(anchor, head)];
    getSelection().removeAllRanges();
    getSelection().addRange(createRange(sentences[first][0], sentences[last][1]));
    const headRect = createRange(...sentences[head]).getBoundingClientRect();
    const paneRect = pane.getBoundingClientRect();
    if (headRect.top < paneRect.top || headRect.bottom > paneRect.bottom)
      pane.scrollTop += headRect.top - paneRect.top - 40;
  };
  updateSelection();
  const rightOffset = content.matches(":dir(rtl)") ? -1 : 1;
  const offsetByKey = { ArrowRight: rightOffset, ArrowLeft: -rightOffset, ArrowDown: 1, ArrowUp: -1 };
  return ({ key, shiftKey }) => {
    if (!(key in offsetByKey)) return false;
    head = Math.min(Math.max(head + offsetByKey[key], 0), sentences.length - 1);
    if (!shiftKey) anchor = head;
    updateSelection();
    return true;
  };
}
