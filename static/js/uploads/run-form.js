// Adds drag and drop and a progress bar to the run upload form, which also works without JavaScript.

import { UPLOAD_HEADERS, getFailureKind, refreshCsrfToken, showUploadResult, showProgress } from "./progress.js";

const form = document.querySelector("form#upload");
if (form) initUploadForm(form);

function initUploadForm(form) {
  const dropzone = form.querySelector(".dropzone");
  const input = dropzone.querySelector("input");
  const errorContainer = form.querySelector("#upload-problems");

  // Accept a drop anywhere: outside the dropzone, the browser would navigate to the file.
  document.addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    dropzone.classList.add("over");
  });
  document.addEventListener("dragleave", () => dropzone.classList.remove("over"));
  document.addEventListener("drop", (event) => {
    dropzone.classList.remove("over");
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    const transfer = new DataTransfer();
    transfer.items.add(event.dataTransfer.files[0]);
    input.files = transfer.files;
  });

  function setBusy(isBusy) {
    if (isBusy) showProgress(form, {});
    else showUploadResult(form, null);
    for (const button of form.querySelectorAll("button")) button.disabled = isBusy;
  }

  // Replace only the error messages, so that the file and field values are kept for a retry.
  function showErrors(xhr) {
    const responseErrors = xhr.response?.querySelector("#upload-problems");
    errorContainer.replaceChildren(...(responseErrors?.childNodes ?? []));
    for (const errorList of form.querySelectorAll(".errorlist")) errorList.remove();
    setBusy(false);
    if (responseErrors) errorContainer.scrollIntoView({ block: "center" });
    else showUploadResult(form, getFailureKind(xhr));
  }

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    // Unlike fetch, XMLHttpRequest reports the progress of an upload.
    const xhr = new XMLHttpRequest();
    xhr.open("POST", location.href);
    for (const header of Object.entries(UPLOAD_HEADERS)) xhr.setRequestHeader(...header);
    xhr.responseType = "document";
    xhr.upload.onprogress = (progress) => showProgress(form, progress);
    xhr.onloadend = () => {
      if (xhr.response?.querySelector("#receipt")) location.assign(xhr.responseURL);
      else showErrors(xhr);
    };
    refreshCsrfToken(form);
    xhr.send(new FormData(form, event.submitter));
    setBusy(true);
  });
  addEventListener("pageshow", () => setBusy(false));
}
