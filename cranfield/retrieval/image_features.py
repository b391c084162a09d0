"""Image features: colour and texture histograms."""

import io
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

import numpy as np

from cranfield.arrays import FloatArray, IntArray, divide_or_zero
from cranfield.diagnostics import Report
from cranfield.formats.documents import Document, is_media, iterate_members
from cranfield.formats.files import Source, Upload
from cranfield.registry import import_optional_module

# Other formats are excluded, because Pillow runs external programs to decode some.
IMAGE_FORMATS = ("AVIF", "BMP", "GIF", "JPEG", "PNG", "TIFF", "WEBP")
THUMBNAIL_PIXELS = 96
HUE_BINS, SATURATION_VALUE_BINS, GRAY_BINS = 18, 3, 4
COLOR_BINS = HUE_BINS * SATURATION_VALUE_BINS * SATURATION_VALUE_BINS + GRAY_BINS
DIRECTION_BINS, GRADIENT_THRESHOLDS = 8, (4, 12, 32, 64)
TEXTURE_BINS = DIRECTION_BINS * len(GRADIENT_THRESHOLDS) + 1


class UnreadableImageError(ValueError):
    pass


def extract_image_features(image_bytes: bytes) -> FloatArray:
    """Return both histograms as one vector that sums to 1. Pixels are weighted by opacity.

    Raises UnreadableImageError if `image_bytes` cannot be decoded.
    """
    pillow = import_optional_module("PIL.Image", "images")
    try:
        with pillow.open(io.BytesIO(image_bytes), formats=IMAGE_FORMATS) as image:
            image.draft(None, (THUMBNAIL_PIXELS, THUMBNAIL_PIXELS))
            thumbnail = image.convert("RGBA").resize(
                (THUMBNAIL_PIXELS, THUMBNAIL_PIXELS), pillow.Resampling.BOX
            )
    except Exception as error:  # each of Pillow's decoders has errors of its own
        raise UnreadableImageError(str(error)) from None
    opacity, rgb_image = np.asarray(thumbnail)[..., 3].ravel() / 255, thumbnail.convert("RGB")
    histograms = [
        np.bincount(
            compute_color_bins(np.asarray(rgb_image.convert("HSV"), dtype=int)), opacity, COLOR_BINS
        ),
        np.bincount(
            compute_texture_bins(np.asarray(rgb_image.convert("L"), dtype=float)),
            opacity,
            TEXTURE_BINS,
        ),
    ]
    return divide_or_zero(np.concatenate(histograms), 2 * opacity.sum()).astype(np.float32)


def compute_color_bins(hsv: IntArray) -> IntArray:
    """Return each pixel's colour bin (Smith and Chang, 1996).

    There are 18 hues x 3 saturations x 3 values, and 4 greys.
    """
    hue, saturation, value = hsv.reshape(-1, 3).T
    colour = (
        hue * HUE_BINS // 256 * SATURATION_VALUE_BINS + saturation * SATURATION_VALUE_BINS // 256
    ) * SATURATION_VALUE_BINS
    is_grey = (saturation < 32) | (value < 32)
    return np.where(
        is_grey, value * GRAY_BINS // 256, GRAY_BINS + colour + value * SATURATION_VALUE_BINS // 256
    )


def compute_texture_bins(grey: FloatArray) -> IntArray:
    """Return each pixel's texture bin: flat, or an edge in one of 8 directions and 4 strengths."""
    y_gradient, x_gradient = (gradient.ravel() for gradient in np.gradient(grey))
    direction = (
        np.round(np.arctan2(y_gradient, x_gradient) / np.pi * DIRECTION_BINS).astype(int)
        % DIRECTION_BINS
    )
    strength = np.digitize(np.hypot(y_gradient, x_gradient), GRADIENT_THRESHOLDS)
    return np.where(strength == 0, 0, direction * len(GRADIENT_THRESHOLDS) + strength)


def read_document_images(
    documents: Iterable[Document], source: Source, report: Report
) -> Iterator[tuple[str, bytes]]:
    """Yield (document id, image bytes), and warn in `report` of missing images.

    A document's `image` is a path within the directory or archive `source`, or relative to the
    directory of the file `source`.
    """
    document_ids_by_path: dict[PurePosixPath, list[str]] = {}
    for document in documents:
        if isinstance(path := document.fields.get("image"), str) and path:
            document_ids_by_path.setdefault(PurePosixPath(path), []).append(document.id)
    for path, image_bytes in _read_image_files(source, set(document_ids_by_path)):
        yield from (
            (document_id, image_bytes) for document_id in document_ids_by_path.pop(path, [])
        )
    for path in document_ids_by_path:
        remedy = "Its document was left out of the visual search."
        report.warn("missing picture", f"the picture {path} was not found", remedy)


def _read_image_files(
    source: Source, image_paths: set[PurePosixPath]
) -> Iterator[tuple[PurePosixPath, bytes]]:
    for name, stream in iterate_members(source):
        if name:
            # An archive often has a top-level directory that the documents' paths omit.
            parts = PurePosixPath(name).parts
            suffixes = (PurePosixPath(*parts[start:]) for start in range(len(parts)))
            if is_media(name) and (path := next((p for p in suffixes if p in image_paths), None)):
                yield path, stream.read()
        elif not isinstance(source, Upload):
            directory = Path(source).resolve().parent
            for path in sorted(image_paths):
                file = (directory / path).resolve()
                if file.is_relative_to(directory) and file.is_file():
                    yield path, file.read_bytes()
