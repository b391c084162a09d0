"""Normalization of API responses, for comparison with the snapshot of a released version."""

import hashlib
import json
import re
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

SNAPSHOT_DIRECTORY = Path(__file__).parent.parent / "released"
PASSWORD = "the stored organizer's password"


def convert_trec_layout(body):
    """Return TREC topics in the layout of 0.1.0, which PyTerrier misread. Other content stays.

    That version wrote `<num>` first, closed no element, and left out empty ones.
    """
    if not body.startswith(b"<top>"):
        return body
    body = re.sub(rb"<(\w+)>(.*)</\1>", rb"<\1> \2", body)
    body = re.sub(rb"<(?:desc|narr)> \w+:\n\n", b"", body)
    return re.sub(rb"<top>\n\n(.*?)(<num>[^\n]*\n\n)", rb"<top>\n\n\2\1", body, flags=re.DOTALL)


def parse_response_body(body, content_type, site_url):
    if "json" in content_type and body.startswith((b"{", b"[")):
        return json.loads(body.replace(site_url.encode(), b""))
    if "zip" in content_type and body.startswith(b"PK"):
        archive = ZipFile(BytesIO(body))
        return {
            name: hashlib.sha256(convert_trec_layout(archive.read(name))).hexdigest()
            for name in archive.namelist()
        }
    return convert_trec_layout(body).decode(errors="backslashreplace")


def restrict_to_expected_keys(expected, actual):
    """Return `actual` without keys that `expected` lacks. Floats within 1e-12 become equal."""
    if isinstance(expected, dict) and isinstance(actual, dict):
        return {
            key: restrict_to_expected_keys(expected[key], actual[key])
            for key in expected
            if key in actual
        }
    if isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        return [restrict_to_expected_keys(*pair) for pair in zip(expected, actual, strict=True)]
    if isinstance(expected, float) and isinstance(actual, float) and abs(expected - actual) < 1e-12:
        return expected
    return actual
