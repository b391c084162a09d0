"""Extraction of the translatable messages from templates and Python files."""

import ast
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import Any

from babel.messages import Catalog
from babel.messages.extract import DEFAULT_KEYWORDS, extract
from django.utils.translation import templatize

KEYWORDS = DEFAULT_KEYWORDS | {
    "gettext_lazy": None,
    "gettext_noop": None,
    "ngettext_lazy": DEFAULT_KEYWORDS["ngettext"],
    "pgettext_lazy": DEFAULT_KEYWORDS["pgettext"],
}


def extract_messages(root: Path, sources: list[str]) -> Catalog:
    """Return the messages of `sources`, which are in the form of `MESSAGE_SOURCES`.

    Raises LookupError if a source matches no file or no definition below `root`.
    """
    catalog = Catalog()
    for source in sources:
        pattern, _, name_list = source.partition(":")
        if not (paths := sorted(root.glob(pattern))):
            raise LookupError(f"No file matches the message source {pattern}.")
        names = set(filter(None, name_list.split(",")))
        missing_names = set(names)
        for path in paths:
            definitions = list(_find_definitions(path, names)) if names else []
            missing_names -= {name for name, _lines in definitions}
            code = _read_as_python(path)
            messages = extract("python", BytesIO(code.encode()), KEYWORDS, ["Translators:"])
            for line, message_id, comments, context in messages:
                if not names or any(line in lines for _name, lines in definitions):
                    location: Any = (path.relative_to(root).as_posix(), None)
                    catalog.add(message_id, None, [location], (), comments, context=context)
        if missing_names:
            raise LookupError(f"The message source {pattern} lacks {sorted(missing_names)}.")
    return catalog


def _read_as_python(path: Path) -> str:
    text = path.read_text(encoding="utf-8")
    if path.suffix != ".html":
        return text
    # Python's tokenizer would reject a template's indentation.
    return "\n".join(line.strip() for line in templatize(text).splitlines())


def _find_definitions(path: Path, names: set[str]) -> Iterator[tuple[str, range]]:
    """Yield the name and line numbers of each definition of `names` in the Python file `path`."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.stmt | ast.keyword) and (name := _get_defined_name(node)) in names:
            yield str(name), range(node.lineno, (node.end_lineno or node.lineno) + 1)


def _get_defined_name(node: ast.AST) -> str | None:
    match node:
        case ast.FunctionDef() | ast.ClassDef():
            return node.name
        case ast.keyword():
            return node.arg
        case ast.AnnAssign(target=ast.Name(id=name)) | ast.Assign(targets=[ast.Name(id=name)]):
            return name
    return None
