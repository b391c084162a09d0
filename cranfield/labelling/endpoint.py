"""The URL and API key of the chat endpoint."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from urllib.parse import urlsplit

URL_VARIABLE = "POOLHOUSE_MODEL_URL"
API_KEY_VARIABLE = "POOLHOUSE_MODEL_API_KEY"
EXAMPLE_URL = "http://127.0.0.1:8080/v1"
COMPLETIONS_PATH = "/chat/completions"
VISIBLE_ASCII = re.compile(r"[!-~]*")


class EndpointConfigurationError(ValueError):
    """The endpoint's URL or key is missing or malformed. The message contains neither."""


@dataclass(frozen=True)
class ModelEndpoint:
    """An OpenAI-compatible base URL and its optional key. `repr` omits both."""

    url: str = field(repr=False)
    api_key: str = field(default="", repr=False)

    def __post_init__(self) -> None:
        try:
            parts = urlsplit(self.url)
            is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            is_valid = False
        if not is_valid or not VISIBLE_ASCII.fullmatch(self.url):
            raise EndpointConfigurationError(
                f"{URL_VARIABLE} must be an http or https URL in ASCII, such as {EXAMPLE_URL}."
            )
        if "@" in parts.netloc:
            raise EndpointConfigurationError(
                f"{URL_VARIABLE} must not contain a user or password. Set {API_KEY_VARIABLE}."
            )
        if not VISIBLE_ASCII.fullmatch(self.api_key):
            raise EndpointConfigurationError(
                f"{API_KEY_VARIABLE} must be printable ASCII without whitespace."
            )

    @property
    def host(self) -> str:
        return str(urlsplit(self.url).hostname)

    @property
    def completions_url(self) -> str:
        parts = urlsplit(self.url)
        base_path = parts.path.rstrip("/").removesuffix(COMPLETIONS_PATH)
        return parts._replace(path=base_path + COMPLETIONS_PATH, fragment="").geturl()


def read_endpoint(
    get_variable: Callable[[str, str], str] = os.environ.get,
) -> ModelEndpoint | None:
    """Return the endpoint that the environment names, or None if URL_VARIABLE is unset."""
    url, api_key = (get_variable(name, "").strip() for name in (URL_VARIABLE, API_KEY_VARIABLE))
    return ModelEndpoint(url, api_key) if url else None
