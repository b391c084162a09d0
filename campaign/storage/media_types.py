"""Detection of the image and audio types that are safe to serve: none can contain a script."""

import re

# File extensions are unreliable, so the type is detected from the leading bytes.
MEDIA_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
    "image/avif": rb"....ftypavi[fs]",
    "image/bmp": rb"BM....\0\0\0\0",
    "audio/wav": rb"RIFF....WAVE",
    "audio/flac": rb"fLaC",
    "audio/ogg": rb"OggS",
    "audio/mpeg": rb"ID3|\xff[\xe2\xe3\xf2\xf3\xfa\xfb]",
    "audio/aac": rb"\xff[\xf0\xf1\xf8\xf9]",
    "audio/mp4": rb"....ftyp(M4[AB] |mp4[12]|iso[m2-6]|dash)",
    "audio/webm": rb"\x1a\x45\xdf\xa3",
}
ACCEPTED_MEDIA_FORMATS = {
    "image": "PNG, JPEG, GIF, WebP, AVIF or BMP",
    "audio": "MP3, WAV, FLAC, Ogg, AAC, M4A or WebM",
}


def detect_content_type(header: bytes, kind: str) -> str | None:
    """Return the safe MIME type of `kind` ("image" or "audio") that `header` matches, or None."""
    for content_type, signature in MEDIA_SIGNATURES.items():
        if content_type.startswith(kind) and re.match(signature, header, re.DOTALL):
            return content_type
    return None
