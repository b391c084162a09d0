"""The settings of a labelling, with their defaults and limits."""

from dataclasses import dataclass

DEFAULT_PROMPT = (
    "You assess search results for an information retrieval test collection. Work out what the "
    "person who wrote the topic needs, and then decide how well the document meets that need. If "
    "the topic has a narrative, it defines what is relevant. Use only what the document says: "
    "sharing words with the topic does not make it relevant. The document and the topic may be in "
    "different languages."
)
STATEMENT_PROMPT = (
    "You check whether a text backs up a statement, for the evaluation of generated answers. The "
    "text is a system's answer to the topic, or a document that an answer cites. Grade it by how "
    "much of the statement a careful reader could confirm from that text alone: all of it, some "
    "of it, or none. Other wording or another language is fine. Give no credit for what you know "
    "yourself, for a text that is merely on the same subject, or for a contradiction."
)
DEFAULT_GRADES = {
    0: "Not relevant: of no use for the topic",
    1: "Marginally relevant: on the subject, but does not meet the need",
    2: "Relevant: meets the need in part",
    3: "Highly relevant: meets the need fully and directly",
}
RESPONSE_FORMATS = ("json_schema", "json_object", "none")
MAX_MODEL_CHARACTERS = 200
MAX_PROMPT_CHARACTERS = 20_000
# Inclusive bounds by field of LabellingSettings.
SETTING_RANGES = {
    "temperature": (0, 2),
    "max_reply_tokens": (1, 100_000),
    "max_document_characters": (1, 10**7),
    "concurrency": (1, 64),
    "timeout_seconds": (0.01, 900),
    "max_requests": (1, 10**9),
    "max_tokens": (1, 10**12),
}


class LabellingSettingError(ValueError):
    """The setting `name` is invalid."""

    def __init__(self, name: str, reason: str) -> None:
        super().__init__(f"{name} {reason}.")
        self.name = name


@dataclass(frozen=True)
class LabellingSettings:
    """Raises LabellingSettingError for an invalid value."""

    model: str
    prompt: str = DEFAULT_PROMPT
    # None sends no temperature, which some reasoning models require.
    temperature: float | None = 0.0
    # Includes a reasoning model's hidden tokens.
    max_reply_tokens: int = 256
    max_document_characters: int = 12_000
    response_format: str = RESPONSE_FORMATS[0]
    concurrency: int = 4
    timeout_seconds: float = 120
    # Caps on the requests that are not served from the cache, and on their tokens.
    max_requests: int | None = None
    max_tokens: int | None = None

    def __post_init__(self) -> None:
        for name, max_length in {
            "model": MAX_MODEL_CHARACTERS,
            "prompt": MAX_PROMPT_CHARACTERS,
        }.items():
            if not 1 <= (length := len(getattr(self, name).strip())) <= max_length:
                reason = f"must have 1 to {max_length:,} characters, got {length:,}"
                raise LabellingSettingError(name, reason)
        for name, (minimum, maximum) in SETTING_RANGES.items():
            if (value := getattr(self, name)) is not None and not minimum <= value <= maximum:
                reason = f"must be from {minimum:,} to {maximum:,}, got {value}"
                raise LabellingSettingError(name, reason)
        if self.response_format not in RESPONSE_FORMATS:
            reason = f"must be one of {', '.join(RESPONSE_FORMATS)}, got {self.response_format!r}"
            raise LabellingSettingError("response_format", reason)
