"""Helpers for tests of id mappings, candidate runs and zipped runs."""

import zipfile
from io import BytesIO


def build_zip(files):
    buffer = BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()
