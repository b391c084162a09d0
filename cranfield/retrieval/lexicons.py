"""Dictionaries and thesauri, as functions from a word to its alternatives, likeliest first."""

import re
import string
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, reduce
from itertools import dropwhile
from pathlib import Path

from cranfield.diagnostics import build_input_error
from cranfield.formats.delimited import Row, normalize_column_name
from cranfield.formats.files import Source, Upload, get_source_name, read_bytes
from cranfield.formats.tables import TABLE_BYTES_SETTING, read_table
from cranfield.limits import Limits
from cranfield.registry import MethodError, import_optional_module
from cranfield.tokenizer import terms, tokenize_texts

WORDNET_PREFIX = "wordnet:"
HEADWORD_COLUMN_NAMES = ("word", "term", "source", "headword")
TARGET_COLUMN_NAME = re.compile(r"(target|translation|synonym)s?_?\d*")
BASE64_DIGITS = {
    digit: value
    for value, digit in enumerate(
        string.ascii_uppercase + string.ascii_lowercase + string.digits + "+/"
    )
}
INDEX_LINE = re.compile(r"([^\t]*)\t([A-Za-z0-9+/]+)\t([A-Za-z0-9+/]+)(?:\t.*)?")
# In a FreeDict entry: a sense's number, grammar, labels, glosses and cross-references.
ANNOTATION = re.compile(r"^\d+\.|<[^>]*>|\[[^\]]*\]|\([^)]*\)|\{[^}]*\}|/[^/\s][^/]*/")
# Examples, notes and lists of related words are indented.
NON_SENSE_LINE = re.compile(r"\s\s|\s*(see|Synonyms?|Note):")


def read_dictionary(source: Source, language: str, target: str) -> Callable[[str], list[str]]:
    """Read a table with a word and its translations in each row, or a dictd .index file."""
    if not isinstance(source, Upload) and get_source_name(source).endswith(".index"):
        return _read_dictd(Path(source), language)
    rows = _read_word_rows(source, target)
    return _build_word_lookup([row[0] for row in rows], [row[1:] for row in rows], list, language)


def read_thesaurus(source: Source, language: str) -> Callable[[str], list[str]]:
    """Read a table in which each row is a set of synonyms."""
    rows = _read_word_rows(source, language)
    words = [word for row in rows for word in row]
    look_up = _build_word_lookup(words, [row for row in rows for _ in row], list, language)
    return lambda word: [
        synonym for synonym in look_up(word) if terms(synonym, language) != terms(word, language)
    ]


def load_wordnet(lexicon: str) -> Callable[[str], list[str]]:
    """Load a lexicon that the `wn` library has installed, such as oewn:2024."""
    wn = import_optional_module("wn", "wordnet")
    try:
        wordnet = wn.Wordnet(lexicon)
    except wn.Error:
        remedy = f"Install it with: python -m wn download {lexicon}"
        raise MethodError(f"There is no wordnet {lexicon}. {remedy}") from None
    wordnet.lemmatizer = import_optional_module("wn.morphy", "wordnet").Morphy()

    @cache
    def find_synonyms(word: str) -> list[str]:
        own_forms = {word, *(entry.lemma().casefold() for entry in wordnet.words(word))}
        lemmas = (lemma for synset in wordnet.synsets(word) for lemma in synset.lemmas())
        return [lemma for lemma in dict.fromkeys(lemmas) if lemma.casefold() not in own_forms]

    return find_synonyms


def _build_word_lookup[Entry](
    headwords: Sequence[str],
    entries: Sequence[Entry],
    get_senses: Callable[[Entry], Iterable[str]],
    language: str,
) -> Callable[[str], list[str]]:
    """Return a lookup by exact word that falls back to the stem. Phrases are skipped."""
    entries_by_word, entries_by_stem = defaultdict(list), defaultdict(list)
    words = tokenize_texts(
        headwords, language, stem=False, remove_stop_words=False, use_bigrams=False
    )
    single_words = [
        (word[0], entry) for word, entry in zip(words, entries, strict=True) if len(word) == 1
    ]
    stems = tokenize_texts(
        [word for word, _ in single_words], language, remove_stop_words=False, use_bigrams=False
    )
    for (word, entry), stem in zip(single_words, stems, strict=True):
        entries_by_word[word].append(entry)
        entries_by_stem["".join(stem)].append(entry)

    def look_up(word: str) -> list[str]:
        matched_entries = entries_by_word.get(word) or entries_by_stem.get(
            "".join(terms(word, language)), []
        )
        return list(
            dict.fromkeys(sense for entry in matched_entries for sense in get_senses(entry))
        )

    return look_up


def _read_word_rows(source: Source, language: str) -> list[list[str]]:
    """Return the non-empty cells of each row, skipping any title rows and header."""
    table = read_table(source, language=language)
    rows = list(dropwhile(lambda row: sum(map(bool, row.cells)) < 2, table.rows))
    if rows and (columns := _find_header_columns(rows[0])):
        rows = [
            Row(line, [cells[n] for n in columns if n < len(cells)]) for line, cells in rows[1:]
        ]
    rows = [Row(line, list(filter(None, cells))) for line, cells in rows]
    remedy = "Write a word, a tab and a word that may stand for it on each line."
    if not rows:
        raise build_input_error(table.report.file, "no entries", "holds no pairs of words", remedy)
    for line, cells in rows:
        if len(cells) < 2:
            reason = f'has nothing beside "{"".join(cells)[:60]}"'
            table.report.error("one cell", reason, remedy, line)
    table.report.raise_errors()
    return [row.cells for row in rows]


def _find_header_columns(row: Row) -> list[int]:
    """Return the headword column and then the target columns, or [] if `row` is not a header."""
    names = list(map(normalize_column_name, row.cells))
    headword_columns = [n for n, name in enumerate(names) if name in HEADWORD_COLUMN_NAMES]
    target_columns = [n for n, name in enumerate(names) if TARGET_COLUMN_NAME.fullmatch(name)]
    return headword_columns[:1] + target_columns if headword_columns and target_columns else []


def _read_dictd(index: Path, language: str) -> Callable[[str], list[str]]:
    """Read a dictd dictionary. Each line of `index` has a headword, an offset and a length."""
    compressed_path = index.with_suffix(".dict.dz")
    data_path = compressed_path if compressed_path.exists() else index.with_suffix(".dict")
    limits = Limits.from_environment()
    lines = (
        read_bytes(index, limits.table_bytes, TABLE_BYTES_SETTING)
        .decode(errors="replace")
        .split("\n")
    )
    text = read_bytes(data_path, limits.run_bytes, limits.get_variable_name("run_bytes"))
    entries = []
    for line_number, line in enumerate(lines, 1):
        if entry := INDEX_LINE.fullmatch(line.rstrip("\r")):
            entries += [entry] if " " not in entry[1].strip() else []
        elif line.strip():
            remedy = "Give the .index file that came with the .dict file."
            raise build_input_error(
                str(index), "bad index", "is no line of a dictd index", remedy, line_number
            )

    def parse_senses(entry: re.Match[str]) -> Iterator[str]:
        start, size = (reduce(lambda n, d: 64 * n + BASE64_DIGITS[d], entry[i], 0) for i in (2, 3))
        for line in text[start : start + size].decode(errors="replace").split("\n")[1:]:
            if not NON_SENSE_LINE.match(line):
                sense_text = ANNOTATION.sub("", line).replace("~", " ")
                yield from filter(None, map(str.strip, re.split("[,;،]", sense_text)))

    return _build_word_lookup([entry[1] for entry in entries], entries, parse_senses, language)
