"""Minimal PNG, WAV and ZIP content for tests."""

import io
import random
import struct
import wave
import zipfile
import zlib


def _build_png_chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


PNG = b"\x89PNG\r\n\x1a\n" + b"".join(
    [
        _build_png_chunk(b"IHDR", struct.pack(">IIBBBBB", 1, 1, 8, 2, 0, 0, 0)),
        _build_png_chunk(b"IDAT", zlib.compress(b"\0\x10\x60\x70")),
        _build_png_chunk(b"IEND", b""),
    ]
)


def make_noise_wav(samples):
    """Return a mono 8-bit WAV file of `samples` pseudorandom samples."""
    file = io.BytesIO()
    with wave.open(file, "wb") as recording:
        recording.setparams((1, 1, 8000, 0, "NONE", ""))
        recording.writeframes(random.Random(samples).randbytes(samples))
    return file.getvalue()


def make_zip(files):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def read_zip_response(response):
    archive = zipfile.ZipFile(io.BytesIO(response.getvalue()))
    return {name: archive.read(name) for name in archive.namelist()}
