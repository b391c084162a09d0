// Displays upload progress in a form that includes templates/forms/upload_progress.html.

/** Show the progress bar of `form` at `loaded` of `total` bytes. */
export function showProgress(form, { loaded, total }) {
  showUploadResult(form, null);
  form.querySelector("[data-sending]").hidden = false;
  form.querySelector("progress").value = total ? loaded / total : 0;
  form.querySelector("[data-sent]").hidden = !total || loaded < total;
}

/** Hide the progress bar and show the notice for `failureKind` (null for none). */
export function showUploadResult(form, failureKind) {
  form.querySelector("[data-sending]").hidden = true;
  for (const notice of form.querySelectorAll("[data-failure]")) {
    notice.hidden = notice.dataset.failure !== failureKind;
    if (!notice.hidden) notice.scrollIntoView({ block: "nearest" });
  }
}

/** The request headers of an upload. poolhouse/middleware/signed_out.py reads them. */
export const UPLOAD_HEADERS = { "Poolhouse-Upload": "true" };

/** Give `form` the current CSRF token, which a sign-in in another tab replaces. */
export function refreshCsrfToken(form) {
  const token = document.cookie.match(/(?:^|; )poolhouse_csrf=(\w+)/)?.[1];
  if (token) form.elements.csrfmiddlewaretoken.value = token;
}

const isSignedOut = (xhr) => xhr.getResponseHeader("Poolhouse-Signed-Out") !== null;

/** Return the data-failure value for the response to a failed upload. */
export function getFailureKind(xhr) {
  if (isSignedOut(xhr)) return "signed-out";
  return xhr.status === 413 ? "large" : "lost";
}

// A network error (status 0) or a reverse proxy's error has no Poolhouse page to display, and a
// user who is signed out needs the form for a retry.
const isReportedInForm = (xhr) => [0, 413, 502, 504].includes(xhr.status) || isSignedOut(xhr);

// htmx reads the form's values after this event.
document.addEventListener("htmx:confirm", ({ detail: { elt } }) => {
  const form = elt.closest("form:has([data-sending])");
  if (form) refreshCsrfToken(form);
});

document.addEventListener("htmx:configRequest", ({ detail: { elt, headers } }) => {
  if (elt.closest("form:has([data-sending])")) Object.assign(headers, UPLOAD_HEADERS);
});

document.addEventListener("htmx:beforeSend", ({ detail: { elt, xhr } }) => {
  const form = elt.closest("form:has([data-sending])");
  if (!form) return;
  showProgress(form, {});
  xhr.upload.addEventListener("progress", (event) => showProgress(form, event));
  xhr.addEventListener("loadend", () =>
    showUploadResult(form, isReportedInForm(xhr) ? getFailureKind(xhr) : null),
  );
});

// By default htmx discards error responses. Display the site's error pages, such as "disk full".
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (detail.xhr.status < 400 || isReportedInForm(detail.xhr)) return;
  if (!detail.requestConfig.elt.closest("form:has([data-sending])")) return;
  detail.shouldSwap = true;
  detail.target = document.body;
});
