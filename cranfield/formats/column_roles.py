"""Mapping the column names of a run, qrels or a language list to their roles."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice

from cranfield.diagnostics import build_input_error
from cranfield.formats.row_diagnostics import format_excerpt

# Names for each role, normalized. Of two names in one header, the earlier is used.
COLUMN_NAMES = {
    "topic": "qid queryid topicid topic topicno topicnumber questionid query turnid querytext",
    "document": "docno docid documentid corpusid passageid pid did document doc passage "
    "productid itemid articleid paperid corduid pmid id",
    "score": "score sim similarity rsv retrievalscore relevancescore",
    "rank": "rank ranking position docposition",
    "tag": "tag runid runtag runname run system name",
    "grade": "relevance rel label grade judgment judgement relevant relevancy "
    "relevancegrade relevancelabel score relevancescore rating qrel",
    "language": "language lang",
}
NAMES_BY_ROLE = {role: names.split() for role, names in COLUMN_NAMES.items()}
NON_ROLE_NAMES = "q0 0 iter iteration text title contents content body index unnamed0"
# Columns that cannot hold the document id, so that a column `id` beside them is unambiguous.
NON_DOCUMENT_NAMES = {
    *(name for names in NAMES_BY_ROLE.values() for name in names),
    *NON_ROLE_NAMES.split(),
    "",
}
PASSAGE_ID_NAMES = ("passageid", "pid")
# These may hold a document's text, so they never make a column of ids ambiguous.
DOCUMENT_TEXT_NAMES = ("document", "doc", "passage")
TURN_NAMES = ("turn", "turnid", "turnno", "turnnumber")
MAX_REPORTED_NAMES = 12
SAMPLE_ROW_COUNT = 20

ColumnRoles = tuple[str | None, ...]
type SampleRows = Iterable[Sequence[object]]


@dataclass(frozen=True)
class ColumnFormat:
    """The columns of one file type.

    `column_orders` lists the orders without a header, most common first. A header needs one role
    from each set in `required`. `nested_role` is the role of the values in ranx's JSON.
    `extra_names` has the normalized header names of further roles, which are optional.
    """

    column_orders: tuple[ColumnRoles, ...]
    required: tuple[set[str], ...]
    remedy: str
    nested_role: str | None = None
    allows_trailing_text: bool = False
    extra_names: dict[str, list[str]] = field(default_factory=dict)

    def match_roles(self, header: Sequence[object]) -> ColumnRoles:
        """Return each column's role, or None for a column that is not read."""
        names = list(map(_normalize_name, header))
        roles: list[str | None] = [None] * len(names)
        for role, candidates in NAMES_BY_ROLE.items():
            if any(role in column_order for column_order in self.column_orders) and (
                name := next(filter(names.__contains__, candidates), None)
            ):
                roles[names.index(name)] = role
        for role, candidates in self.extra_names.items():
            if name := next(filter(names.__contains__, candidates), None):
                roles[names.index(name)] = role
        return tuple(roles)

    def find_missing_roles(self, header: Sequence[object]) -> list[set[str]]:
        """Return the entries of `required` for which `header` has no column."""
        roles = set(self.match_roles(header))
        return [choices for choices in self.required if not choices & roles]

    def describe_required_roles(self) -> str:
        return ", ".join(" or ".join(sorted(choices)) for choices in self.required)

    def require_roles(
        self, header: Sequence[object], file: str, line: int | None = None, rows: SampleRows = ()
    ) -> ColumnRoles:
        """Return each column's role. Raises InputError if a role is missing or ambiguous.

        `rows` are the first rows under `header`. They are read only if the names do not decide.
        """
        if missing_roles := self.find_missing_roles(header):
            header_text = ", ".join(map(format_excerpt, header[:MAX_REPORTED_NAMES]))
            missing_text = " or the ".join(
                " or ".join(sorted(choices)) for choices in missing_roles
            )
            required_text = self.describe_required_roles()
            reason = (
                f"the columns {header_text} are not enough: none is named as the {missing_text}"
            )
            raise build_input_error(
                file, "missing column", reason, f"Give columns named {required_text}.", line
            )
        roles = self.match_roles(header)
        if ambiguity := _find_ambiguity(header, roles, rows):
            raise build_input_error(file, "ambiguous column", *ambiguity, line)
        return roles


def _normalize_name(name: object) -> str:
    return re.sub(r"[\W_]", "", str(name).lower())


def _find_ambiguity(
    header: Sequence[object], roles: ColumnRoles, rows: SampleRows
) -> tuple[str, str] | None:
    """Return a reason and a remedy if a role could belong to another column than `roles` says."""
    names = list(map(_normalize_name, header))
    labels = {name: format_excerpt(label) for name, label in zip(names, header, strict=True)}
    name_by_role = {role: name for role, name in zip(roles, names, strict=True) if role}
    for name in name_by_role.values():
        if names.count(name) > 1:
            return f"two columns are named {labels[name]}", "Drop one."
    values: dict[str, list[str]] = {}
    if any(name in names for name in ("id", *TURN_NAMES)):
        full_rows = [row for row in islice(rows, SAMPLE_ROW_COUNT) if len(row) >= len(names)]
        values = {name: [str(row[index]) for row in full_rows] for index, name in enumerate(names)}
    document, topic = name_by_role["document"], name_by_role.get("topic")
    if rivals := _find_rival_document_names(names, document, topic, values):
        reason = f"the document id could be in {labels[document]} or in {labels[rivals[0]]}"
        return reason, "Name the column that holds the complete id docno."
    if topic and (turn := _find_separate_turn_name(names, topic, values)):
        reason = f"the column {labels[turn]} numbers turns, so no column has a complete topic id"
        return reason, "Write ids such as 31_1 in a column named qid."
    if name_by_role.get("grade") == "score" and "rank" in names:
        reason = "has the columns rank and score, so it looks like a run, not qrels"
        return reason, "If the scores are grades, name their column relevance."
    return None


def _find_rival_document_names(
    names: list[str], document: str, topic: str | None, values: dict[str, list[str]]
) -> list[str]:
    """Return the other columns that could hold the document id in place of `document`."""
    # A column `id` identifies the row if it precedes the topic or counts the rows.
    is_row_key = "id" in names and (
        (topic is not None and names.index("id") < names.index(topic))
        or _is_row_counter(values["id"])
    )
    if document == "id":
        unknown_names = [name for name in names if name not in NON_DOCUMENT_NAMES]
        return [name for name in unknown_names if is_row_key or name.endswith("id")]
    if document in ("docno", "corpusid"):
        return []
    if document in ("docid", "documentid"):
        return [name for name in names if name in PASSAGE_ID_NAMES]
    excluded_names = {document, *DOCUMENT_TEXT_NAMES}
    if is_row_key or document in (*PASSAGE_ID_NAMES, "did"):
        excluded_names.add("id")
    return [
        name for name in names if name in NAMES_BY_ROLE["document"] and name not in excluded_names
    ]


def _is_row_counter(values: list[str]) -> bool:
    return any(values == [str(start + index) for index in range(len(values))] for start in (0, 1))


def _find_separate_turn_name(
    names: list[str], topic: str, values: dict[str, list[str]]
) -> str | None:
    """Return the column that numbers a conversation's turns, if `topic` does not include them."""
    for turn in filter(names.__contains__, TURN_NAMES):
        if turn == topic:
            is_separate = all(map(str.isdecimal, values[turn]))
        else:
            is_separate = topic.startswith("topic") and not all(
                re.search(rf"\D{re.escape(number)}$", topic_id)
                for topic_id, number in zip(values[topic], values[turn], strict=True)
            )
        if is_separate:
            return turn
    return None
