"""The chat client, against a loopback mock that rate-limits, stalls, truncates and refuses."""

import logging
import traceback

import pytest

from cranfield.labelling.client import (
    ChatClient,
    EndpointError,
    RejectedRequestError,
    RequestError,
    RetryPolicy,
    TransientRequestError,
    parse_retry_after,
)
from cranfield.labelling.endpoint import EndpointConfigurationError, ModelEndpoint, read_endpoint
from cranfield.labelling.messages import ChatRequest
from tests.support.chat_server import (
    API_KEY,
    MODEL,
    MockResponse,
    build_completion,
    build_error,
    build_rate_limit_error,
    run_chat_server,
)

REQUEST = ChatRequest(MODEL, "Grade it.", '{"document": {"text": "2"}}', max_reply_tokens=20)
DATE = "Sat, 09 Jan 2027 12:00:00 GMT"


@pytest.fixture
def server():
    with run_chat_server() as server:
        yield server


def fetch_reply(server, api_key=API_KEY, timeout_seconds=30, **policy):
    retry_policy = RetryPolicy(initial_delay_seconds=0.001, max_delay_seconds=0.01, **policy)
    with ChatClient(ModelEndpoint(server.url, api_key), timeout_seconds, retry_policy) as client:
        return client.fetch_reply(REQUEST)


def test_reply_has_content_model_and_usage(server):
    reply = fetch_reply(server)
    assert (reply.content, reply.served_model) == ('{"grade": 2}', "judge-v1")
    assert (reply.prompt_tokens, reply.reply_tokens) == (100, 6)


def test_tokens_are_estimated_if_usage_is_missing(server):
    server.script = [MockResponse({"choices": [{"message": {"content": "12345678"}}]})]
    reply = fetch_reply(server, api_key="")
    assert reply.reply_tokens == 2 and reply.prompt_tokens > 0
    assert "Authorization" not in server.requests[0].headers


@pytest.mark.parametrize(
    ("headers", "expected_seconds"),
    [
        ({"Retry-After": "120"}, 120),
        ({"Retry-After": "0.5"}, 0.5),
        ({"Retry-After": "Sat, 09 Jan 2027 12:01:30 GMT", "Date": DATE}, 90),
        ({"Retry-After": "Saturday, 09-Jan-27 12:00:07 GMT", "Date": DATE}, 7),
        ({"Retry-After": "Sat Jan  9 12:00:07 2027", "Date": DATE}, 7),
        ({"Retry-After": "Fri, 31 Dec 1999 23:59:59 GMT"}, 0),
        *[({"Retry-After": value}, None) for value in ("soon", "-1", "nan", "")],
    ],
)
def test_retry_after_is_parsed_as_seconds_or_http_date(headers, expected_seconds):
    assert parse_retry_after(headers) == expected_seconds


@pytest.mark.parametrize(
    ("status", "headers", "expected_seconds"),
    [
        (429, {"Retry-After": "0.3"}, 0.3),
        (429, {"Retry-After": "Sat, 09 Jan 2027 12:00:01 GMT", "Date": DATE}, 1),
        (503, {"Retry-After": "0.3"}, 0.3),
    ],
)
def test_retry_is_not_sent_before_retry_after(server, status, headers, expected_seconds):
    server.script = [build_error(status, "Slow down", headers=headers)]
    assert fetch_reply(server).content == '{"grade": 2}'
    first_request, second_request = server.requests
    assert second_request.received_at - first_request.received_at >= expected_seconds


def test_rate_limits_do_not_count_as_attempts(server):
    server.script = [build_rate_limit_error()] * 6
    assert fetch_reply(server, max_attempts=1).content == '{"grade": 2}'


def test_endless_rate_limit_raises(server):
    server.respond = lambda request: build_rate_limit_error({"Retry-After": "0"})
    with pytest.raises(EndpointError, match="rate limit"):
        fetch_reply(server, max_rate_limit_seconds=0.1)


@pytest.mark.parametrize(
    ("response", "expected_reason"),
    [
        (build_completion("{}", fault="stall"), "no response within 0.2 s"),
        (build_completion("{}", fault="trickle"), "no response within 0.2 s"),
        (build_completion("{}", fault="disconnect"), "RemoteProtocolError"),
        (build_error(500, "The server had an error"), "status 500: The server had an error"),
        (MockResponse(b"<html>Bad gateway", 502), "status 502"),
        (MockResponse(b'{"choices": [{"mess'), "not a chat completion"),
        (MockResponse({"choices": []}), "not a chat completion"),
    ],
)
def test_transient_error_is_retried_up_to_max_attempts(server, response, expected_reason):
    timeout_seconds = 0.2 if "0.2 s" in expected_reason else 30
    server.script = [response] * 3
    with pytest.raises(TransientRequestError, match=expected_reason):
        fetch_reply(server, timeout_seconds=timeout_seconds, max_attempts=2)
    assert fetch_reply(server, timeout_seconds=timeout_seconds).content == '{"grade": 2}'


@pytest.mark.parametrize(
    ("response", "error_type", "expected_reason"),
    [
        (build_error(400, "Too long", "context_length_exceeded"), RejectedRequestError, "Too long"),
        (build_error(404, "No such model", "model_not_found"), EndpointError, "No such model"),
        (build_error(429, "Check your plan", "insufficient_quota"), EndpointError, "no quota"),
        (build_rate_limit_error({"Retry-After": "86400"}), EndpointError, "rate limit"),
        (build_completion("x" * 2**22), RequestError, "exceeds"),
    ],
)
def test_permanent_error_is_not_retried(server, response, error_type, expected_reason):
    server.script = [response]
    with pytest.raises(error_type, match=expected_reason):
        fetch_reply(server)
    assert len(server.requests) == 1


@pytest.mark.parametrize("status", [400, 401, 403, 404, 500])
def test_echoed_key_is_in_no_error_or_log(server, status, caplog):
    caplog.set_level(logging.DEBUG)
    # The second key spans the length at which messages are truncated.
    server.script = [build_error(status, f"{API_KEY} at {server.url}".ljust(290) + API_KEY)]
    with pytest.raises((EndpointError, RequestError)) as error:
        fetch_reply(server, max_attempts=1)
    assert API_KEY[:8] not in "".join(traceback.format_exception(error.value)) + caplog.text
    assert server.url not in str(error.value)


def test_reply_is_redacted_and_storable(server):
    server.script = [build_completion(f"{API_KEY}\0\ud800", refusal=API_KEY)]
    reply = fetch_reply(server)
    assert (reply.content, reply.refusal) == ("[redacted]\ufffd\ufffd", "[redacted]")


def test_redirect_is_not_followed(server):
    with run_chat_server() as other_server:
        location = f"{other_server.url}/chat/completions"
        server.script = [MockResponse({}, 307, {"Location": location})]
        with pytest.raises(EndpointError, match="redirects are not followed"):
            fetch_reply(server)
        assert other_server.requests == []


def test_plain_http_bypasses_environment_proxy(server, monkeypatch):
    with run_chat_server() as proxy:
        for name in ("http_proxy", "all_proxy"):
            monkeypatch.setenv(name, proxy.url.removesuffix("/v1"))
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        assert fetch_reply(server).content == '{"grade": 2}'
        assert proxy.requests == []


@pytest.mark.parametrize(
    ("url", "api_key"),
    [
        ("localhost:8080/secret", ""),
        ("ftp://localhost/secret", ""),
        ("http://localhost:secret/v1", ""),
        ("http://user:secret@localhost/v1", ""),
        ("http://localhost/v1", "secret\nX-Header: 1"),
    ],
)
def test_invalid_endpoint_is_rejected_without_quoting_it(url, api_key):
    with pytest.raises(EndpointConfigurationError, match="POOLHOUSE_MODEL_") as error:
        ModelEndpoint(url, api_key)
    assert "secret" not in str(error.value)


def test_endpoint_has_no_default_and_hides_its_values():
    assert read_endpoint({"POOLHOUSE_MODEL_API_KEY": API_KEY}.get) is None
    endpoint = ModelEndpoint("https://localhost/v1/?api-version=2", API_KEY)
    assert endpoint.completions_url == "https://localhost/v1/chat/completions?api-version=2"
    assert repr(endpoint) == "ModelEndpoint()"
