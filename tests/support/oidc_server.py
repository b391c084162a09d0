"""An OpenID Connect provider on loopback: oidc-provider-mock, which is built on Authlib."""

import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urlsplit

import flask
import oidc_provider_mock
import pytest
import requests
from werkzeug.serving import make_server

from campaign.common.oidc_providers import OidcProvider


@dataclass
class OidcServer:
    """`response_overrides` maps a path to keys that replace those of its JSON response."""

    url: str = ""
    response_overrides: dict = field(default_factory=dict)
    token_requests: list = field(default_factory=list)

    def register_client(self, site_url, slug="uni", name="Example University", **metadata):
        callback_url = f"{site_url}/accounts/oidc/{slug}/callback/"
        body = {"redirect_uris": [callback_url], **metadata}
        client = requests.post(f"{self.url}/oauth2/clients", json=body).json()
        return OidcProvider(slug, name, self.url, client["client_id"], client["client_secret"])

    def set_claims(self, subject, **claims):
        requests.put(f"{self.url}/users/{subject}", json=claims).raise_for_status()

    def authorize(self, authorization_url, **fields):
        """Submit the consent form, and return the URL that the provider redirects to."""
        assert authorization_url.startswith(self.url)
        response = requests.post(authorization_url, data=fields, allow_redirects=False)
        response.raise_for_status()
        return response.headers["Location"]


def parse_query(url):
    return dict(parse_qsl(urlsplit(url).query))


@contextmanager
def run_oidc_server():
    """Yield a provider that checks each client's secret and redirect URI."""
    application, provider = oidc_provider_mock.app(require_client_registration=True), OidcServer()

    @application.after_request
    def override_response(response):
        if flask.request.path == "/oauth2/token":
            provider.token_requests.append(flask.request.form.to_dict())
        if overrides := provider.response_overrides.get(flask.request.path):
            response.set_data(flask.json.dumps(response.json | overrides))
        return response

    server = make_server("127.0.0.1", 0, application, threaded=True)
    provider.url = f"http://127.0.0.1:{server.server_port}"
    thread = threading.Thread(target=server.serve_forever, args=[0.01])
    thread.start()
    try:
        with pytest.MonkeyPatch.context() as monkeypatch:
            monkeypatch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
            yield provider
    finally:
        server.shutdown()
        thread.join()
        server.server_close()
