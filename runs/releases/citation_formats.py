"""Formatting a citation as a sentence, as BibTeX and as CITATION.cff, with users' text escaped."""

import re
import unicodedata
from itertools import groupby
from typing import Any

from django.utils.translation import gettext as _
lazy import yaml

from campaign.tracks.citation_fields import SPDX_LICENSES, AuthorName
from runs.leaderboards.markup import LATEX_ESCAPES
from runs.releases.citations import Citation

BIBTEX_FILE_NAME = "citation.bib"
CFF_FILE_NAME = "CITATION.cff"
# BibTeX counts the braces of \{ and \} too, so an unmatched one would end the field.
BIBTEX_ESCAPES = str.maketrans(
    LATEX_ESCAPES | {"{": r"\textbraceleft{}", "}": r"\textbraceright{}"}
)
LIGATURE_PATTERN = re.compile(r"[-',](?=[-',–—])")
# In a list of authors, these separate two names, or the parts of one.
NAME_SEPARATOR_PATTERN = re.compile(r"\band\b|,", re.IGNORECASE)
# LaTeX's accent commands, by Unicode combining character.
ACCENT_COMMANDS = {
    unicodedata.lookup(f"COMBINING {name}"): command
    for name, command in {
        "GRAVE ACCENT": "`",
        "ACUTE ACCENT": "'",
        "CIRCUMFLEX ACCENT": "^",
        "TILDE": "~",
        "MACRON": "=",
        "BREVE": "u",
        "DOT ABOVE": ".",
        "DIAERESIS": '"',
        "RING ABOVE": "r",
        "DOUBLE ACUTE ACCENT": "H",
        "CARON": "v",
        "DOT BELOW": "d",
        "CEDILLA": "c",
    }.items()
}
LETTER_COMMANDS = dict(
    zip("ØøŁłÆæŒœßı", ["O", "o", "L", "l", "AE", "ae", "OE", "oe", "ss", "i"], strict=True)
)
URL_PATTERN = re.compile(r"https?://[\w.-]+(?::[0-9]+)?(?:/[\w./?=&~+-]*)?", re.ASCII)


def _to_single_line(text: str) -> str:
    characters = (" " if unicodedata.category(char) == "Cc" else char for char in text)
    return " ".join("".join(characters).split())


def escape_bibtex(text: str) -> str:
    return _escape_characters(_to_single_line(text))


def _escape_characters(text: str) -> str:
    # A null character marks each ligature, whose {} must not be escaped.
    marked_text = LIGATURE_PATTERN.sub("\\g<0>\0", text)
    return marked_text.translate(BIBTEX_ESCAPES).replace("\0", "{}")


def format_citation_text(citation: Citation) -> str:
    authors = "; ".join(map(str, citation.authors))
    link = f"https://doi.org/{citation.doi}" if citation.doi else citation.url
    sentences = [f"{authors} ({citation.year})", citation.title, citation.version]
    text = " ".join(
        sentence if sentence.endswith((".", "?", "!")) else f"{sentence}."
        for sentence in filter(None, sentences)
    )
    return _to_single_line(f"{text} {link}")


def _is_special_character(character: str) -> bool:
    """Return whether `character` is a non-ASCII Latin letter, or is escaped as a command."""
    is_latin = unicodedata.name(character, "").startswith("LATIN")
    return (is_latin and not character.isascii()) or "\\" in _escape_characters(character)


def _format_special_character(character: str) -> str:
    """Return `character` as a command in braces, which BibTeX treats as one letter.

    BibTeX cuts initials and labels by the byte, which would split a UTF-8 sequence or a command.
    """
    latex, *marks = list(unicodedata.normalize("NFD", character))
    if character in LETTER_COMMANDS:
        latex = rf"\{LETTER_COMMANDS[character]}"
    elif ord(character) in BIBTEX_ESCAPES:
        latex = _escape_characters(character)
    elif latex.isascii() and set(marks) <= ACCENT_COMMANDS.keys():
        for mark in marks:
            latex = rf"\{ACCENT_COMMANDS[mark]}{{{latex}}}"
    else:
        latex = rf"\relax {character}"
    return f"{{{latex}}}"


def _format_bibtex_name(name: str, *, is_whole: bool = False) -> str:
    """Escape `name`. With `is_whole`, brace it as one token, with special characters unnested."""
    segments: list[str] = []
    characters = _to_single_line(unicodedata.normalize("NFC", name))
    for is_special, group in groupby(characters, _is_special_character):
        if is_special:
            segments += map(_format_special_character, group)
            continue
        text = _escape_characters("".join(group))
        segments.append(f"{{{text}}}" if is_whole else NAME_SEPARATOR_PATTERN.sub(r"{\g<0>}", text))
    return "".join(segments)


def _format_bibtex_author(author: AuthorName) -> str:
    if not author.given_names:
        return _format_bibtex_name(author.family_names, is_whole=True)
    parts = filter(None, [author.family_names, author.suffix, author.given_names])
    return ", ".join(map(_format_bibtex_name, parts))


def format_bibtex(citation: Citation) -> str:
    fields = {
        "author": " and ".join(map(_format_bibtex_author, citation.authors)),
        # The inner braces keep a bibliography style from changing the case of acronyms.
        "title": f"{{{escape_bibtex(citation.title)}}}",
        "year": str(citation.year),
        "note": escape_bibtex(citation.version),
        # Styles print these two verbatim. Neither can hold a brace or a backslash.
        "doi": citation.doi,
        "url": citation.url,
        "copyright": escape_bibtex(citation.license),
    }
    lines = [f"  {name} = {{{value}}},\n" for name, value in fields.items() if value]
    return f"@misc{{{citation.key},\n{''.join(lines)}}}\n"


def _build_cff_author(author: AuthorName) -> dict[str, str]:
    if not author.given_names:
        return {"name": author.family_names}
    names = {"family-names": author.family_names, "given-names": author.given_names}
    return names | ({"name-suffix": author.suffix} if author.suffix else {})


def format_cff(citation: Citation) -> str:
    """Return a file in the Citation File Format 1.2.0."""
    message = _("If you use this data, please cite it as below.")
    work: dict[str, Any] = {
        "title": citation.title,
        "authors": list(map(_build_cff_author, citation.authors)),
        "version": citation.version,
        "date-released": citation.release_date and citation.release_date.isoformat(),
        "doi": citation.doi,
        "url": citation.url,
    }
    if citation.license in SPDX_LICENSES:
        work["license"] = citation.license
    elif URL_PATTERN.fullmatch(citation.license):
        work["license-url"] = citation.license
    elif citation.license:
        message += " " + _("Licence: %s") % citation.license
    work = {name: value for name, value in work.items() if value}
    # Only a reference can have a year without a full date.
    reference = {"type": "data", **work, "year": citation.year}
    header = {"cff-version": "1.2.0", "message": message, "type": "dataset"}
    root_node = _build_yaml_node(header | work | {"preferred-citation": reference})
    return str(yaml.serialize(root_node, allow_unicode=True, width=2**20))


def _build_yaml_node(value: Any, style: str | None = '"') -> yaml.Node:
    """Quote every string value: PyYAML follows YAML 1.1, and CFF's 1.2 reads 1e3 as a number."""
    if isinstance(value, dict):
        pairs = [(_build_yaml_node(key, None), _build_yaml_node(value[key])) for key in value]
        return yaml.MappingNode("tag:yaml.org,2002:map", pairs)
    if isinstance(value, list):
        return yaml.SequenceNode("tag:yaml.org,2002:seq", list(map(_build_yaml_node, value)))
    if isinstance(value, int):
        return yaml.ScalarNode("tag:yaml.org,2002:int", str(value))
    return yaml.ScalarNode("tag:yaml.org,2002:str", value, style=style)


CITATION_FORMATTERS = {BIBTEX_FILE_NAME: format_bibtex, CFF_FILE_NAME: format_cff}


def build_citation_files(citation: Citation) -> list[tuple[str, str]]:
    """Return the (file name, content) of each format."""
    return [(name, formatter(citation)) for name, formatter in CITATION_FORMATTERS.items()]
