"""The `Topic` class, and the aliases of its fields in topic files."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from cranfield import languages
from cranfield.formats.delimited import normalize_column_name

# Each field's aliases, by priority. `question` is the title only if no earlier alias is present.
FIELD_NAMES = {
    "id": "id num identifier number topic_id query_id qid topicid queryid topic_number topic_no "
    "topic_nr query_no query_number question_id request_id topid qno no nr docno topic query",
    "title": "title raw_utterance topic_title query query_text query_txt querytext query_title "
    "text content utterance question topic_text titel titre título topic",
    "description": "description desc topic_description question beschreibung descripción",
    "narrative": "narrative narr topic_narrative",
    "language": "language lang xml_lang tlang topic_language",
}
FIELD_ALIASES = {role: names.split() for role, names in FIELD_NAMES.items()}
KNOWN_FIELD_NAMES = {name for names in FIELD_ALIASES.values() for name in names}
# Names that can only mean the id that runs use, whereas a column `id` may number the rows.
SPECIFIC_ID_NAMES = {"topic_id", "query_id", "qid", "topicid", "queryid", "question_id"}
TEXT_FIELDS = ("title", "description", "narrative")
TRANSLATABLE_FIELD = "(?P<name>title|desc|narr|description|narrative)"
LANGUAGE_PREFIXED_FIELD = re.compile(
    rf"(?P<language>[a-z]{{1,3}}(?=-)|(?!id)[a-z]{{2}})[-_]{TRANSLATABLE_FIELD}"
)
LANGUAGE_SUFFIXED_FIELD = re.compile(rf"{TRANSLATABLE_FIELD}_(?P<language>[a-z]{{2,3}})")


@dataclass
class Topic:
    """One topic in one language. `extra` holds the file's other fields, as JSON values."""

    id: str
    title: str
    description: str = ""
    narrative: str = ""
    language: str | None = None
    extra: dict[str, Any] = field(default_factory=dict)
    line: int | None = field(default=None, compare=False)


class RawTopicField(NamedTuple):
    """A field as parsed from the file. If `language` is None, it applies to every language."""

    name: str
    value: Any
    language: str | None = None


class RawTopicRecord(NamedTuple):
    line: int
    fields: list[RawTopicField]


@lru_cache(maxsize=1024)
def split_language(name: str) -> tuple[str, str | None]:
    """Return the field name and language in a name such as `DE-title` or `title_de`.

    The language is None if `name` has none.
    """
    match = LANGUAGE_PREFIXED_FIELD.fullmatch(name.lower()) or LANGUAGE_SUFFIXED_FIELD.fullmatch(
        normalize_column_name(name)
    )
    # title_id is more likely a key than Indonesian.
    if (
        match
        and not name.endswith("_id")
        and (language := languages.parse_language_label(match["language"]))
    ):
        return match["name"], language
    return name, None


def build_topic_field(name: str, value: Any) -> RawTopicField:
    name, language = split_language(name)
    return RawTopicField(name, value, language)
