// The editor for the comment on the current document.

const form = document.getElementById("comment-form");
const field = document.getElementById("comment");

/**
 * Return the editor. It calls `onSave(id, text)` if the comment changed, and `onClose()` on closing.
 */
export function initCommentEditor(onSave, onClose) {
  let editState = null;

  function closeEditor(shouldSave = true) {
    if (!editState) return;
    const { id, comment } = editState;
    editState = null;
    form.hidden = true;
    const text = field.value.trim();
    if (shouldSave && text !== comment) onSave(id, text);
    onClose();
  }

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    closeEditor();
  });
  field.addEventListener("keydown", (event) => {
    const isSaveKey = event.key === "Enter" && !event.shiftKey;
    if (event.isComposing || !(isSaveKey || event.key === "Escape")) return;
    event.preventDefault();
    closeEditor(isSaveKey);
  });
  // Save the text when the assessor leaves the page with the editor open.
  addEventListener("pagehide", () => closeEditor(), { capture: true });

  return {
    close: closeEditor,
    get isOpen() {
      return editState !== null;
    },
    open(id, comment) {
      editState = { id, comment };
      field.value = comment;
      form.hidden = form.parentElement.hidden = false;
      field.focus();
    },
  };
}
