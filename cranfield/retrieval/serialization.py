"""The index file format: a NumPy .npz archive of plain arrays, with a JSON header array."""

import json
import zipfile
from collections.abc import Mapping
from typing import IO, Any

import numpy as np

from cranfield.arrays import NumericArray
from cranfield.registry import MethodError, check_argument


def write_arrays(
    stream: IO[bytes],
    file_format: str,
    header: Mapping[str, Any],
    arrays: Mapping[str, NumericArray],
) -> None:
    encoded = json.dumps({"form": file_format, **header}, ensure_ascii=False).encode()
    np.savez(stream, allow_pickle=False, header=np.frombuffer(encoded, np.uint8), **arrays)


def read_arrays(
    stream: IO[bytes], file_format: str
) -> tuple[dict[str, Any], dict[str, NumericArray]]:
    """Return the header and arrays of the seekable `stream`.

    Raises MethodError if a zip checksum fails or the file is not in `file_format`.
    """
    try:
        with np.lib.npyio.NpzFile(stream, allow_pickle=False) as file:
            header = json.loads(file["header"].tobytes())
            arrays = {name: file[name] for name in file.files if name != "header"}
    except (zipfile.BadZipFile, EOFError, KeyError, ValueError) as error:
        raise MethodError(f"The index is damaged ({error}). Build it again.") from None
    check_argument(header["form"] == file_format, f"The file is no {file_format}. Build it again.")
    return header, arrays
