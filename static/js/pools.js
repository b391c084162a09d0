// <input type="checkbox" data-tick-all="name"> checks or clears the form's checkboxes of that name.
document.addEventListener("change", ({ target }) => {
  if (!target.dataset.tickAll) return;
  for (const checkbox of target.form.querySelectorAll(`[name="${target.dataset.tickAll}"]`)) {
    checkbox.checked = target.checked;
  }
});

// Preserve each table's horizontal scroll offset across a dashboard refresh.
let scrollOffsets = [];
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  scrollOffsets = [...detail.target.querySelectorAll(".scroll[id]")].map((table) => [
    table.id,
    table.scrollLeft,
  ]);
  // If the session has expired, the response is the sign-in page.
  if (new URL(detail.xhr.responseURL).searchParams.has("next")) {
    detail.shouldSwap = false;
    location.reload();
  }
});
document.addEventListener("htmx:afterSwap", () => {
  for (const [id, left] of scrollOffsets) document.getElementById(id)?.scrollTo({ left });
});
