"""The `ir-metadata.yml` that a zip may hold beside a run."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath

import yaml

from cranfield.diagnostics import Report, build_input_error
from cranfield.formats.archives import is_ir_metadata_path, iterate_members
from cranfield.formats.encodings import decode_text
from cranfield.formats.files import (
    Source,
    detect_archive_format,
    get_source_name,
    open_source,
    peek_head,
)

FILE_NAME = "ir-metadata.yml"
MAX_BYTES = 2**20
MAX_NESTING_DEPTH = 50
MAX_EVENT_COUNT = 100_000
# The value of an unfilled field in the template that LongEval distributes.
PLACEHOLDER = "ENTER_VALUE_HERE"
# The specification's delimiters of a metadata header, which are not YAML.
DELIMITER_PATTERN = re.compile(r"(?m)^ir_metadata\.(start|end)[ \t\r]*$")
BOOLEANS = {"true": True, "yes": True, "false": False, "no": False}
# The document is composed into nodes, so no tag constructs an object and no alias is expanded.
LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


@dataclass(frozen=True)
class IrMetadata:
    """The file's content, and the fields that describe a run. A missing field is empty or None."""

    content: bytes
    tag: str
    description: str
    repository: str
    is_automatic: bool | None
    report: Report


def read_ir_metadata_content(source: Source) -> tuple[str, bytes] | None:
    """Return the name and content of the metadata file in the zip `source`, or None."""
    with open_source(source) as stream:
        if detect_archive_format(peek_head(stream)) != "zip":
            return None
    metadata_file = None
    for path, member in iterate_members(source):
        if not is_ir_metadata_path(path):
            continue
        name = f"{get_source_name(source)}/{path}"
        if metadata_file:
            reason = f"is a second metadata file, after {PurePosixPath(metadata_file[0]).name}"
            raise build_input_error(name, "two metadata files", reason, "Pack only one.")
        metadata_file = name, member.read(MAX_BYTES + 1)
        if len(metadata_file[1]) > MAX_BYTES:
            reason = f"is larger than the limit of {MAX_BYTES:,} bytes"
            raise build_input_error(name, "too large", reason, "Shorten it.")
    return metadata_file


def read_ir_metadata(source: Source) -> IrMetadata | None:
    """Return the metadata in the zip `source`, or None if it has none. Raises InputError."""
    if (metadata_file := read_ir_metadata_content(source)) is None:
        return None
    name, content = metadata_file
    report = Report(name)
    text = DELIMITER_PATTERN.sub("", decode_text(content, report))
    root = _compose_document(text, name)
    if placeholder := re.search(rf"(?m)^[^#\n]*{PLACEHOLDER}", text):
        line = text.count("\n", 0, placeholder.end()) + 1
        report.warn("unfilled metadata", f"a value is still {PLACEHOLDER}", "Fill it in.", line)
    automatic = _get_text(root, "method", "automatic").lower()
    if automatic and automatic not in BOOLEANS:
        reason = f"method.automatic is {automatic[:40]!r}, and is ignored"
        report.warn("bad metadata value", reason, "Write true or false.")
    return IrMetadata(
        content,
        tag=_get_text(root, "tag"),
        description=_get_text(root, "research goal", "description")
        or _get_text(root, "method", "description"),
        repository=_get_text(root, "implementation", "source", "repository"),
        is_automatic=BOOLEANS.get(automatic),
        report=report,
    )


def _compose_document(text: str, name: str) -> yaml.MappingNode:
    try:
        # Composing is recursive, so the depth is checked first.
        depth = 0
        for event_count, event in enumerate(yaml.parse(text, LOADER), 1):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_NESTING_DEPTH or event_count > MAX_EVENT_COUNT:
                reason = f"has more than {MAX_NESTING_DEPTH} levels or {MAX_EVENT_COUNT:,} elements"
                line = event.start_mark.line + 1 if event.start_mark else None
                raise build_input_error(name, "too large", reason, "Simplify it.", line)
        root = yaml.compose(text, LOADER)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        reason = f"is not YAML: {getattr(error, 'problem', None) or getattr(error, 'reason', '')}"
        remedy = "Correct it, or leave the file out."
        raise build_input_error(name, "syntax", reason, remedy, mark and mark.line + 1) from None
    if not isinstance(root, yaml.MappingNode):
        remedy = "Write keys such as tag, method and implementation."
        raise build_input_error(name, "syntax", "is not a YAML mapping", remedy)
    return root


def _get_text(node: yaml.Node | None, *keys: str) -> str:
    """Return the scalar under `keys`, or an empty string if it is missing, null or unfilled."""
    for key in keys:
        entries = node.value if isinstance(node, yaml.MappingNode) else []
        node = next(
            (
                value
                for name, value in entries
                if isinstance(name, yaml.ScalarNode)
                and re.sub("[-_]", " ", name.value.lower()) == key
            ),
            None,
        )
    if not isinstance(node, yaml.ScalarNode) or PLACEHOLDER in node.value:
        return ""
    is_null = not node.style and node.value.lower() in ("~", "null")
    return "" if is_null else node.value.replace("\0", "").strip()
