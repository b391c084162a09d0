"""Chat requests and replies, and the encoding of untrusted text for a request."""

import hashlib
import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

# Typical of byte-pair tokenizers on English prose. The endpoint's tokenizer is unknown.
BYTES_PER_TOKEN = 4
# The role markers that a chat template adds.
TEMPLATE_TOKEN_COUNT = 15
# Servers parse control tokens such as <|im_end|>, </s> and [INST] even inside a message. Lone
# surrogates cannot be encoded as UTF-8.
UNSAFE_CHARACTER = re.compile(r"<(?![\s\d=])|\[(?=/?[A-Za-z_]+\])|[\ud800-\udfff]")

type TextFields = Mapping[str, "str | TextFields"]


@dataclass(frozen=True)
class ChatRequest:
    """A system message and a user message. A parameter that is None is not sent."""

    model: str
    instructions: str
    data: str
    max_reply_tokens: int
    temperature: float | None = None
    response_format: Mapping[str, Any] | None = None

    def build_body(self) -> dict[str, Any]:
        body = {
            "model": self.model,
            "messages": [
                {"role": "system", "content": self.instructions},
                {"role": "user", "content": self.data},
            ],
            "max_completion_tokens": self.max_reply_tokens,
            "temperature": None if self.temperature is None else float(self.temperature),
            "response_format": self.response_format,
        }
        return {name: value for name, value in body.items() if value is not None}

    @cached_property
    def digest(self) -> str:
        """The cache key. It omits `max_reply_tokens`, which affects only truncated replies."""
        body = self.build_body() | {"max_completion_tokens": None}
        return hashlib.sha256(json.dumps(body, sort_keys=True).encode()).hexdigest()

    def estimate_prompt_tokens(self) -> int:
        byte_count = len((self.instructions + self.data).encode(errors="replace"))
        return math.ceil(byte_count / BYTES_PER_TOKEN) + TEMPLATE_TOKEN_COUNT

    def estimate_max_tokens(self) -> int:
        return self.estimate_prompt_tokens() + self.max_reply_tokens


@dataclass(frozen=True)
class ChatReply:
    """The first choice of a chat completion. Token counts are estimates if it had no `usage`."""

    content: str
    refusal: str
    finish_reason: str
    # The name that the server reports, which may include a version.
    served_model: str
    prompt_tokens: int
    reply_tokens: int
    max_reply_tokens: int

    @property
    def is_truncated(self) -> bool:
        return self.finish_reason == "length"

    @property
    def is_refusal(self) -> bool:
        return bool(self.refusal) or self.finish_reason == "content_filter"

    def is_reusable_for(self, request: ChatRequest) -> bool:
        """Return False if this reply is truncated and `request` allows a longer one."""
        return not (self.is_truncated and request.max_reply_tokens > self.max_reply_tokens)


def encode_data(fields: TextFields) -> str:
    """Return `fields` as one line of JSON, in which no text can end its string or its message."""
    return UNSAFE_CHARACTER.sub(
        lambda match: f"\\u{ord(match[0]):04x}", json.dumps(fields, ensure_ascii=False)
    )
