import io
import zipfile

import numpy as np
from PIL import Image
from pytest import approx

from cranfield.diagnostics import Report
from cranfield.formats.documents import Document
from cranfield.retrieval.image_features import extract_image_features, read_document_images
from cranfield.retrieval.visual import (
    VisualIndex,
    VisualSearch,
    build_visual_index,
    search_visually,
)
from tests.cranfield.retrieval.helpers import get_document_scores, make_ranking

RED, BLUE, CLEAR = (255, 0, 0, 255), (0, 0, 255, 255), (0, 255, 0, 0)


def encode_png(pixels):
    Image.fromarray(np.array(pixels, dtype=np.uint8)).save(stream := io.BytesIO(), "PNG")
    return stream.getvalue()


def compute_similarity(first, second):
    return np.minimum(
        extract_image_features(encode_png(first)), extract_image_features(encode_png(second))
    ).sum()


def test_colour_and_texture_each_count_for_half():
    assert compute_similarity([[RED]], [[RED]]) == approx(1)
    assert compute_similarity([[RED]], [[BLUE]]) == approx(0.5)
    vertical_edge, horizontal_edge = [[RED, BLUE]] * 2, [[RED] * 2, [BLUE] * 2]
    # The 2 of 96 columns at the edge differ, in direction.
    assert compute_similarity(vertical_edge, horizontal_edge) == approx(0.5 + 0.5 * 94 / 96)


def test_transparent_background_has_no_colour():
    assert compute_similarity([[RED, CLEAR]], [[RED]]) == approx(0.5 + 0.5 * 47 / 48)


def test_visual_search_uses_text_run_examples_and_feedback():
    index = VisualIndex(
        make_ranking(a=3, b=2, c=1)["document"], np.array([[1, 0], [0.6, 0.4], [0, 1]])
    )
    index.save(stream := io.BytesIO())
    index, text = VisualIndex.load(stream), make_ranking(pictureless=3, a=2, c=1)
    without_feedback = search_visually(index, text, VisualSearch(examples=1, feedback=0))
    assert get_document_scores(without_feedback) == approx({"a": 1, "b": 0.6, "c": 0})
    with_feedback = search_visually(
        index, text, VisualSearch(examples=1, feedback=2)
    )  # with 0.8, 0.2
    assert get_document_scores(with_feedback) == approx({"a": 0.8, "b": 0.8, "c": 0.2})


def test_unreadable_image_is_skipped_with_warning():
    report = Report("images")
    index = build_visual_index([("a", encode_png([[RED]])), ("b", b"<svg/>")], report)
    assert index.documents.to_list() == ["a"] and "document b" in report.lines()[0]


def make_image_documents(**paths):
    return [Document(name, "", fields={"image": path}) for name, path in paths.items()]


def test_images_outside_collection_directory_are_not_read(tmp_path):
    (directory := tmp_path / "collection").mkdir()
    for path in (directory / "documents.jsonl", directory / "a.png", tmp_path / "b.png"):
        path.write_bytes(b"bytes")
    for source in (directory, directory / "documents.jsonl"):
        report = Report("images")
        images = read_document_images(
            make_image_documents(a="./a.png", b="../b.png"), source, report
        )
        assert dict(images) == {"a": b"bytes"} and "../b.png" in report.lines()[0]


def test_images_are_found_under_archive_top_directory(tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.writestr("all/files/a.png", b"bytes")
    images = read_document_images(
        make_image_documents(a="files/a.png"), tmp_path / "all.zip", Report("images")
    )
    assert dict(images) == {"a": b"bytes"}
