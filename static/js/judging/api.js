// Client for the site's API, authenticated by the session of the user who opened the page.

const REQUEST_TIMEOUT_MS = 15_000;
// Browsers limit the body size of a keepalive request, which may outlive its page.
const MAX_KEEPALIVE_LENGTH = 15_000;

/**
 * A failed request. `kind` is "offline", "signed-out", "other-person" or "not-accepted". `status` is
 * the HTTP status, if there was a JSON response.
 */
export class RequestError extends Error {
  constructor(kind, status) {
    super(kind);
    this.kind = kind;
    this.status = status;
  }
}

const ERROR_KIND_BY_STATUS = { 401: "signed-out", 409: "other-person" };

/** Fetch `url` and return its parsed JSON body. Throws RequestError on failure or timeout. */
export async function fetchJson(url, options = {}) {
  let response, payload;
  try {
    const headers = { ...options.headers, "Poolhouse-Language": document.documentElement.lang };
    response = await fetch(url, { ...options, headers, signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) });
    payload = await response.json();
  } catch {
    // This includes a non-JSON response, which comes from a proxy or a captive portal.
    throw new RequestError("offline");
  }
  if (response.ok) return payload;
  throw new RequestError(
    ERROR_KIND_BY_STATUS[response.status] ?? (response.status < 500 ? "not-accepted" : "offline"),
    response.status,
  );
}

/** The user's identity and CSRF token, read from an element's data attributes. */
export class Session {
  constructor({ dataset }) {
    this.owner = dataset.owner;
    this.csrfToken = dataset.token;
    this.url = dataset.session;
  }

  /**
   * Fetch the current CSRF token, which changes at each sign-in. Throws RequestError if the session
   * now belongs to a different user.
   */
  async renewCsrfToken() {
    const { owner, csrf_token } = await fetchJson(this.url);
    if (owner !== this.owner) throw new RequestError("other-person");
    this.csrfToken = csrf_token;
  }

  /** Send `payload` as JSON. If the server rejects it, renew the CSRF token and retry once. */
  async sendJson(method, url, payload = {}) {
    const body = JSON.stringify(payload);
    const sendRequest = () =>
      fetchJson(url, {
        method,
        body,
        headers: { "Content-Type": "application/json", "X-CSRFToken": this.csrfToken },
        keepalive: body.length < MAX_KEEPALIVE_LENGTH,
      });
    try {
      if (this.csrfToken) return await sendRequest();
    } catch (error) {
      if (error.kind === "offline") throw error;
      this.csrfToken = null;
    }
    await this.renewCsrfToken();
    return sendRequest();
  }
}
