"""A minimal HTTP client, so that generating load takes little CPU time from the server."""

import json
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException
from typing import Any

BOUNDARY = "poolhouse-drill-boundary"
CSRF_TOKEN = "a" * 32
NO_RESPONSE_STATUS = 0


@dataclass
class Response:
    status: int
    body: bytes = b""

    def json(self) -> Any:
        return json.loads(self.body)


class Client:
    def __init__(self, port: int, token: str = "", session: str = "") -> None:
        self.connection = HTTPConnection("127.0.0.1", port, timeout=60)
        self.headers = {"Authorization": f"Token {token}"} if token else {}
        if session:
            self.headers["Cookie"] = f"poolhouse_session={session}; poolhouse_csrf={CSRF_TOKEN}"
            self.headers["X-CSRFToken"] = CSRF_TOKEN

    def send_request(
        self, method: str, path: str, body: Any = None, content_type: str = ""
    ) -> Response:
        if body is not None and not content_type:
            body, content_type = json.dumps(body).encode(), "application/json"
        try:
            headers = self.headers | ({"Content-Type": content_type} if content_type else {})
            self.connection.request(method, path, body, headers)
            raw_response = self.connection.getresponse()
            return Response(raw_response.status, raw_response.read())
        except OSError, HTTPException:
            self.connection.close()
            return Response(NO_RESPONSE_STATUS)

    def upload(self, path: str, name: str, content: bytes) -> Response:
        part_prefix = f"--{BOUNDARY}\r\nContent-Disposition: form-data; name="
        preamble = (
            f'{part_prefix}"name"\r\n\r\n{name}\r\n{part_prefix}"file"; filename="run.txt"\r\n\r\n'
        )
        body = b"".join([preamble.encode(), content, f"\r\n--{BOUNDARY}--\r\n".encode()])
        return self.send_request("POST", path, body, f"multipart/form-data; boundary={BOUNDARY}")
