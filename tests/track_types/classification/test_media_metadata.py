"""Items' media lose their metadata, and nothing else. Pillow and `wave` are the references."""

import random
import wave
import zipfile
from io import BytesIO

import pytest
from PIL import Image, ImageSequence, PngImagePlugin
from PIL.ExifTags import Base

from cranfield.diagnostics import Report
from poolhouse.track_types.classification.media_metadata import remove_metadata
from tests.support.classification import import_item_text, make_label_site
from tests.track_types.classification.test_items import download_items, read_items

LABEL = b"sea lion"
IMAGE_CASES = [
    ("PNG", {}),
    ("PNG", {"save_all": True}),
    ("JPEG", {}),
    ("JPEG", {"progressive": True, "restart_marker_blocks": 1}),
    ("GIF", {"save_all": True, "loop": 0}),
    ("WEBP", {}),
    ("WEBP", {"save_all": True, "lossless": True}),
]


def build_image(image_format, byte_order=">", **options):
    generator = random.Random(0)
    first, second = (Image.frombytes("RGB", (24, 16), generator.randbytes(1152)) for _ in range(2))
    exif, text, output = Image.Exif(), PngImagePlugin.PngInfo(), BytesIO()
    exif.endian = byte_order
    exif.update({Base.ImageDescription: LABEL.decode(), Base.Orientation: 6})
    text.add_text("Title", LABEL.decode())
    text.add_text("Description", LABEL.decode(), zip=True)
    options |= {"append_images": [second]} if options.get("save_all") else {}
    first.save(output, image_format, exif=exif, pnginfo=text, comment=LABEL, xmp=LABEL, **options)
    return output.getvalue()


def decode_image(content):
    with Image.open(BytesIO(content)) as image:
        frames = [frame.convert("RGB").tobytes() for frame in ImageSequence.Iterator(image)]
        return frames, image.getexif().get(Base.Orientation), image.info.get("loop")


@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize(("image_format", "options"), IMAGE_CASES)
def test_image_keeps_only_its_pixels_and_orientation(image_format, options, byte_order):
    content = build_image(image_format, byte_order, **options)
    filtered_content = remove_metadata(content + LABEL, "image")
    assert LABEL in content and LABEL not in filtered_content
    assert b"zTXt" not in filtered_content
    assert decode_image(filtered_content) == decode_image(content)


@pytest.mark.parametrize(("image_format", "options"), IMAGE_CASES)
def test_corrupt_image_raises_no_error_and_never_grows(image_format, options):
    generator, content = random.Random(1), build_image(image_format, **options)
    for _ in range(300):
        corrupt_content = bytearray(content[: generator.randrange(1, len(content))])
        corrupt_content[generator.randrange(len(corrupt_content))] = generator.randrange(256)
        assert len(remove_metadata(bytes(corrupt_content), "image") or b"") <= len(content)


def test_audio_loses_its_tags():
    with wave.open(output := BytesIO(), "wb") as writer:
        writer.setparams((1, 2, 8_000, 0, "NONE", ""))
        writer.writeframes(bytes(range(200)))
    body = output.getvalue()[8:] + b"LIST\x14\0\0\0INFOINAM\x08\0\0\0" + LABEL
    tagged_content = b"RIFF" + len(body).to_bytes(4, "little") + body
    assert remove_metadata(tagged_content, "audio") == output.getvalue()
    frame = b"\xff\xfb\x90\0" + bytes(413)
    # The size 0x0148 has seven bits in each byte, so it is 200.
    tagged_content = b"ID3\x04\0\0\0\0\x01\x48" + LABEL * 25 + frame + (b"TAG" + LABEL).ljust(128)
    assert remove_metadata(tagged_content, "audio") == frame


def test_teams_receive_filtered_media_and_the_import_names_the_others(db):
    site, archive = make_label_site(), BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        writer.writestr("items.csv", "id,image\n1,a.jpg\n2,b.avif\n")
        writer.writestr("a.jpg", build_image("JPEG"))
        writer.writestr("b.avif", b"\0\0\0\x1cftypavif")
    job = import_item_text(site, archive.getvalue(), "items.zip")
    warnings = "".join(Report.from_dict(job.result["report"]).lines())
    assert "teams receive b.avif with its metadata" in warnings and "a.jpg" not in warnings
    files = download_items(site)
    [content] = (files[item["image"]] for item in read_items(files) if item["id"] == "1")
    assert LABEL not in content and decode_image(content) == decode_image(build_image("JPEG"))
