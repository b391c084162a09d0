// The topic's language selector, and the input for the assessor's highlight terms.

/** Return a function that displays the topic in its next language. */
export function initTopicLanguageSelect(storedLanguage, releaseFocus) {
  const select = document.getElementById("language");
  function renderTopic() {
    for (const translation of document.querySelectorAll("[data-wording]")) {
      translation.hidden = translation.dataset.wording !== select.value;
    }
  }
  function applyLanguage() {
    storedLanguage.set(select.value);
    renderTopic();
  }
  if ([...select.options].some((option) => option.value === storedLanguage.get())) {
    select.value = storedLanguage.get();
  }
  renderTopic();
  select.addEventListener("change", () => {
    applyLanguage();
    // The next digit must be handled as a grade, not as type-ahead in the select element.
    releaseFocus();
  });
  return () => {
    select.selectedIndex = (select.selectedIndex + 1) % select.length;
    applyLanguage();
  };
}

/** Return a function that focuses the highlight terms input. */
export function initHighlightTerms(storedTerms, cache, releaseFocus) {
  const input = document.getElementById("terms");
  input.value = storedTerms.get();
  input.addEventListener("change", () => {
    storedTerms.set(input.value.trim());
    cache.setHighlightTerms(input.value.trim());
  });
  input.addEventListener("keydown", (event) => {
    if (!["Enter", "Escape"].includes(event.key) || event.isComposing) return;
    event.preventDefault();
    releaseFocus();
  });
  return () => input.focus();
}
