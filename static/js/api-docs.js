// Initializes Swagger UI with the site's OpenAPI schema.

const root = document.querySelector("#api-docs");

SwaggerUIBundle({
  domNode: root,
  url: root.dataset.schema,
  deepLinking: true,
  docExpansion: "none",
  filter: true,
  tagsSorter: "alpha",
  defaultModelsExpandDepth: -1,
  validatorUrl: null,
  // Send the CSRF token, so that a signed-in user can try requests without an API token.
  requestInterceptor(request) {
    if (request.method && request.method !== "GET") request.headers["X-CSRFToken"] = root.dataset.csrf;
    return request;
  },
});
