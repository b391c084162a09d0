"""Header and id column checks for topics and documents, beyond `find_header_row`."""

import re
from collections.abc import Collection, Container, Mapping, Sequence

from cranfield.diagnostics import InputError, Report, build_input_error
from cranfield.formats.delimited import Row, normalize_column_name
from cranfield.formats.ids import strip_leading_zeros

WORD_BOUNDARY = re.compile(r"(?<=[a-z\d])(?=[A-Z])")
# These also end ordinary ids, such as `zip-code`.
WEAK_ID_WORDS = {"no", "number", "key", "code"}
ID_WORDS = WEAK_ID_WORDS | {"id", "ids", "nr", "num", "identifier", "uuid", "sku", "asin", "isbn"}
ID_WORDS |= {"kennung", "nummer", "identifiant", "identificador", "identificativo"}
TEXT_WORDS = {"title", "name", "text", "description", "desc", "body", "content", "query"}
TEXT_WORDS |= {"anfrage", "suchanfrage", "inhalt", "requête", "texte", "consulta", "texto", "testo"}
NUMBERED_NAME = re.compile(r"(\D*)(\d{1,3})")
ROW_NUMBER = re.compile(r"\d{1,18}")
AMBIGUOUS_ID_REMEDY = "Rename the field that runs do not name, for example to row or source."
MAX_LABEL_CHARACTERS = 60
MIN_PHRASE_WORDS = 3
MIN_PROSE_WORDS = 4


def has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def _split_words(cell: str) -> list[str]:
    return normalize_column_name(WORD_BOUNDARY.sub(" ", cell)).split("_")


def is_id_name(cell: str) -> bool:
    """Return whether `cell` names a column of ids, as `product_id` and "Item No." do."""
    return cell.strip() == "#" or (_split_words(cell)[-1] in ID_WORDS and not cell[:1].isdigit())


def _is_label(cell: str) -> bool:
    return len(cell) <= MAX_LABEL_CHARACTERS and not (cell.endswith(".") and len(cell.split()) > 2)


def _are_default_names(cells: Sequence[str]) -> bool:
    """Return whether the cells are generated names, such as `V1, V2` or pandas' `0, 1`."""
    matches = [match for cell in cells if (match := NUMBERED_NAME.fullmatch(cell))]
    if len(matches) < max(len(cells), 2) or len({match[1] for match in matches}) > 1:
        return False
    numbers = [int(match[2]) for match in matches]
    return numbers[0] <= 1 and numbers == list(range(numbers[0], numbers[0] + len(numbers)))


def detect_header(row: Row, later_rows: Sequence[Row], report: Report) -> bool:
    """Return whether `row` holds column names, by its words or by contrast with `later_rows`.

    A row that has features of both a header and data is data, with a warning in `report`.
    """
    cells = [cell.strip() for cell in row.cells]
    if not all(map(_is_label, cells)):
        return False
    if not cells[0] or _are_default_names(cells) or _has_text_names(cells, later_rows):
        return True
    later_ids = [later_row.cells[0].strip() for later_row in later_rows]
    if is_id_name(cells[0]) and not any(map(is_id_name, later_ids)):
        if _split_words(cells[0])[-1] not in WEAK_ID_WORDS:
            return True
    elif not _contrasts_with_rows(cells, later_rows):
        return False
    if not _resembles_data(cells, later_ids):
        return True
    reason = f"the first row could be a header, but was read as data with the id {cells[0]}"
    remedy = "If it is a header, name its first column id."
    report.warn("possible header", reason, remedy, row.line)
    return False


def _has_prose(rows: Sequence[Row], column_count: int) -> bool:
    """Return whether every row has sentences in the `column_count` columns after its id."""
    word_counts = [len(" ".join(row.cells[1:]).split()) for row in rows]
    return bool(rows) and min(word_counts) >= MIN_PROSE_WORDS * column_count


def _has_text_names(cells: Sequence[str], later_rows: Sequence[Row]) -> bool:
    """Return whether all cells after the first are names like `body` or "review text"."""
    first, *others = cells
    max_word_count = 2 if _has_prose(later_rows, len(others)) else 1
    return (
        bool(others)
        and not has_digit(first)
        and all(len(cell.split()) <= max_word_count for cell in others)
        and all(_split_words(cell)[-1] in TEXT_WORDS for cell in others)
    )


def _contrasts_with_rows(cells: Sequence[str], later_rows: Sequence[Row]) -> bool:
    """Return whether `cells` lack the digits of the later ids, or are single words above prose."""
    first, *others = cells
    if has_digit(first) or first.startswith("#") or not later_rows:
        return False
    if sum(has_digit(row.cells[0]) for row in later_rows) * 10 >= len(later_rows) * 9:
        return True
    are_single_words = bool(others) and all(len(cell.split()) <= 1 for cell in others)
    return are_single_words and len(later_rows) > 1 and _has_prose(later_rows, len(others))


def _resembles_data(cells: Sequence[str], later_ids: Sequence[str]) -> bool:
    """Return whether `cells` are a valid id and a text, in a way that column names seldom are."""
    first, *others = cells
    if len(first.split()) > 1:
        return False
    if any(len(cell.split()) >= MIN_PHRASE_WORDS for cell in others):
        return True
    if is_id_name(first):
        return False
    # The names in one header are capitalized alike.
    if first.islower() and others and all(cell.istitle() for cell in others):
        return True
    # A random id of fixed length has no digit by chance.
    alphabet = "".join(later_ids)
    return (
        {len(later_id) for later_id in later_ids} == {len(first)}
        and has_digit(alphabet)
        and all(
            any(map(is_in_class, alphabet))
            for is_in_class in (str.isalpha, str.isupper, str.islower)
            if any(map(is_in_class, first))
        )
    )


def check_rows_above_header(header: Row, rows: Sequence[Row], report: Report) -> None:
    """Report each row that precedes `header` and has the shape of the rows below it."""
    ids_have_digits = any(has_digit(row.cells[0]) for row in rows if row.line > header.line)
    for line, cells in (row for row in rows if row.line < header.line):
        is_full = len(cells) == len(header.cells) > 1 and all(map(str.strip, cells))
        is_id = len(cells[0].split()) == 1 and (has_digit(cells[0]) or not ids_have_digits)
        if is_full and is_id and not cells[0].endswith(":"):
            reason = f"looks like data, but precedes the header at line {header.line}"
            report.error("row above header", reason, "Make the header the first row.", line)


def build_unknown_header_error(row: Row, file: str, expected_names: str) -> InputError:
    names = ", ".join(cell.strip() or '""' for cell in row.cells)[:200]
    reason = f"looks like a header, but its column names are not recognized: {names}"
    remedy = f"Name the columns {expected_names}. If this row is data, add such a header above it."
    return build_input_error(file, "unknown header", reason, remedy, row.line)


def find_id_column(
    names: Sequence[str], id_names: Container[str], excluded_words: Collection[str]
) -> str | None:
    """Return the name of the id column: one of `id_names`, or else a first column like `item_id`.

    The latter must be the only name that ends in `_id`, and have none of `excluded_words`.
    """
    if known_name := next((name for name in names if name in id_names), None):
        return known_name
    candidates = [name for name in names if name.endswith("_id")]
    is_sole = candidates == list(names[:1]) and set(excluded_words).isdisjoint(names[0].split("_"))
    return names[0] if is_sole else None


def build_missing_id_error(names: Sequence[str], file: str, line: int | None) -> InputError:
    reason = f"the header names no id column: {', '.join(names)[:200]}"
    return build_input_error(
        file, "unknown header", reason, "Rename the column of ids to id.", line
    )


def find_ambiguous_id_column(
    records: Sequence[Mapping[str, object]], specific_names: Container[str], *, is_unique: bool
) -> str | None:
    """Return a field of `specific_names` that runs could name instead of an integer `id`.

    With `is_unique`, `id` must increase like a row number and the other field must be unique,
    because a repeated `doc_id` is the parent of passages that `id` identifies.
    """
    columns: dict[str, list[str]] = {}
    for index, record in enumerate(records):
        for key, value in record.items():
            name = normalize_column_name(key)
            if (name == "id" or name in specific_names) and value is not None:
                if name not in columns:
                    columns[name] = [""] * len(records)
                columns[name][index] = strip_leading_zeros(str(value).strip())
    ids = columns.pop("id", [])
    if not ids or not all(map(ROW_NUMBER.fullmatch, ids)):
        return None
    numbers = list(map(int, ids))
    is_counter = numbers == sorted(set(numbers)) and (len(numbers) > 1 or numbers[0] <= 1)
    for name, values in columns.items():
        differs = any(value not in ("", row_id) for value, row_id in zip(values, ids, strict=True))
        if differs and (not is_unique or (is_counter and len(set(values) - {""}) == len(ids))):
            return name
    return None


def describe_ambiguous_id(other_name: str) -> str:
    return f"id may be a row number, so runs may name either id or {other_name}"


def build_ambiguous_id_error(other_name: str, file: str, line: int | None) -> InputError:
    reason = describe_ambiguous_id(other_name)
    return build_input_error(file, "ambiguous id", reason, AMBIGUOUS_ID_REMEDY, line)
