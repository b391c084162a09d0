"""A loopback mock of OpenAI's chat completions API.

Request fields, the completion object and the error object follow the API's reference.
"""

import json
import re
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from cranfield.labelling import client

API_KEY = "sk-test-7f3a9c1e5b2d"
MODEL = "judge"
PROMPT_TOKENS, REPLY_TOKENS = 100, 6
REQUEST_FIELDS = {"model", "messages", "max_completion_tokens", "temperature", "response_format"}


@dataclass
class MockResponse:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)
    # "stall" sends nothing, "trickle" sends the body slowly, and "disconnect" sends half of it.
    fault: str = ""


@dataclass
class RecordedRequest:
    headers: dict
    body: dict
    received_at: float

    @property
    def instructions(self):
        return self.body["messages"][0]["content"]

    @property
    def data(self):
        return json.loads(self.body["messages"][1]["content"])

    @property
    def text(self):
        return self.data["document"]["text"]


def build_completion(content, finish_reason="stop", refusal=None, fault=""):
    message = {"role": "assistant", "content": content, "refusal": refusal}
    choice = {"index": 0, "message": message, "logprobs": None, "finish_reason": finish_reason}
    usage = {"prompt_tokens": PROMPT_TOKENS, "completion_tokens": REPLY_TOKENS}
    usage["total_tokens"] = PROMPT_TOKENS + REPLY_TOKENS
    body = {"id": "chatcmpl-1", "object": "chat.completion", "created": 1, "model": f"{MODEL}-v1"}
    return MockResponse(body | {"choices": [choice], "usage": usage}, fault=fault)


def build_error(status, message, code=None, headers=None):
    error = {"message": message, "type": "invalid_request_error", "param": None, "code": code}
    return MockResponse({"error": error}, status, headers or {})


def build_rate_limit_error(headers=None):
    return build_error(429, "Rate limit reached for requests", "rate_limit_exceeded", headers)


def respond_by_text(request):
    """Return the response that a keyword in the document names, or else its first digit."""
    responses = {
        "refuse": build_completion(None, refusal="I cannot help with that."),
        "filter": build_completion(None, "content_filter"),
        "truncate": build_completion('{"gra', "length"),
        "prose": build_completion("<b>Quite</b> relevant"),
        "overlong": build_error(400, "Maximum context length exceeded", "context_length_exceeded"),
    }
    for keyword, response in responses.items():
        if keyword in request.text:
            return response
    digit = re.search(r"\d", request.text)
    return build_completion(json.dumps({"grade": int(digit[0]) if digit else 0}))


class ChatServer(ThreadingHTTPServer):
    """Serves the responses in `script` first, and then those of `respond`."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), ChatHandler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests, self.script, self.respond = [], [], respond_by_text
        self.lock, self.stopped = threading.Lock(), threading.Event()

    def select_response(self, path, request):
        with self.lock:
            self.requests.append(request)
            if self.script:
                return self.script.pop(0)
        if path != "/v1/chat/completions":
            return build_error(404, f"Invalid URL (POST {path})")
        if (authorization := request.headers.get("Authorization")) != f"Bearer {API_KEY}":
            return build_error(401, f"Incorrect API key: {authorization}", "invalid_api_key")
        if request.body["model"] != MODEL:
            return build_error(404, "The model does not exist", "model_not_found")
        if unknown_fields := request.body.keys() - REQUEST_FIELDS:
            return build_error(400, f"Unrecognized request argument: {unknown_fields}")
        return self.respond(request)


class ChatHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = RecordedRequest(dict(self.headers), body, time.monotonic())
        response = self.server.select_response(self.path, request)
        if response.fault == "stall":
            self.server.stopped.wait()
            return
        is_raw = isinstance(response.body, bytes)
        content = response.body if is_raw else json.dumps(response.body).encode()
        with suppress(OSError):
            self.send_response_only(response.status)
            headers = {"Content-Type": "application/json", "Content-Length": len(content)}
            for name, value in (headers | response.headers).items():
                self.send_header(name, value)
            self.end_headers()
            if response.fault == "trickle":
                for index in range(len(content)):
                    self.wfile.write(content[index : index + 1])
                    self.server.stopped.wait(0.02)
            else:
                self.wfile.write(content[: len(content) // 2] if response.fault else content)


@contextmanager
def run_chat_server():
    with ChatServer() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.stopped.set()
            server.shutdown()


def shorten_retry_delays(monkeypatch):
    policy = client.RetryPolicy(initial_delay_seconds=0.001, max_delay_seconds=0.01)
    monkeypatch.setattr(client, "DEFAULT_RETRY_POLICY", policy)
