"""Importing a file of judgments as one source, or as a source for each of its judges."""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from django.core.exceptions import ValidationError
from django.core.files import File
from django.db import transaction
from django.utils.translation import gettext as _

from assessments.judgments.imports import (
    attach_judgments,
    build_source,
    replace_source,
)
from assessments.models import JudgmentImport
from assessments.track_types import get_judging_scheme
from campaign.models import Track, User
from campaign.storage.files import discard_file
from cranfield.formats.files import Upload
from cranfield.formats.judges import SeveralJudgesError
from cranfield.formats.qrels import Qrels

MODEL_KIND = "model"


class FileSource(NamedTuple):
    name: str
    kind: str
    qrels: Qrels


def import_judgment_file(
    track: Track,
    file: Path | File,
    *,
    name: str,
    kind: str,
    split: str,
    model_judges: Collection[str] = (),
    actor: User | None,
) -> tuple[list[JudgmentImport], bool]:
    """Store all sources of `file` or none, and return them and whether any is new.

    `read_sources` describes their names and kinds.
    """
    topics = list(track.topics.accepted().filter(split=split).values_list("identifier", flat=True))
    file_sources = read_sources(
        track, file, topics, name=name, kind=kind, model_judges=model_judges
    )
    new_sources: list[JudgmentImport] = []
    try:
        for source_name, source_kind, qrels in file_sources:
            source = build_source(
                track, name=source_name, kind=source_kind, split=split, actor=actor
            )
            attach_judgments(source, qrels.judgments, qrels.report)
            new_sources.append(source)
    except BaseException:
        for source in new_sources:
            discard_file(str(source.file))
        raise
    with transaction.atomic():
        sources = list(map(replace_source, new_sources))
    return sources, any(source.pk for source in new_sources)


def read_sources(
    track: Track,
    file: Path | File,
    topics: Collection[str],
    *,
    name: str,
    kind: str,
    model_judges: Collection[str] = (),
) -> list[FileSource]:
    """Return the source of `file`, or one for each of its judges who graded one of `topics`.

    A judge's source is named "`name`: judge". Its kind is `kind`, unless it is in `model_judges`.
    """
    qrels_by_judge = _read_judges(track, file, name)
    if unknown_judges := sorted(set(model_judges) - qrels_by_judge.keys()):
        reason = _("The file has no judge with grades who is named %s.")
        raise ValidationError({"model_judges": reason % ", ".join(unknown_judges)})
    return [
        FileSource(
            f"{name.strip()}: {judge}" if judge else name,
            MODEL_KIND if judge in model_judges else kind,
            qrels,
        )
        for judge, qrels in _filter_judges(qrels_by_judge, list(topics)).items()
    ]


def _read_judges(track: Track, file: Path | File, name: str) -> dict[str, Qrels]:
    source = Upload(file.name or name, file) if isinstance(file, File) else file
    try:
        qrels = get_judging_scheme(track).read_judgments(track, source)
    except SeveralJudgesError as error:
        return error.qrels_by_judge
    # An only judge keeps the name that the source will have once others have graded too.
    return {qrels.judge: qrels}


def _filter_judges(qrels_by_judge: dict[str, Qrels], topics: list[str]) -> dict[str, Qrels]:
    """Omit the judges of other topics only. If that is all of them, validation reports it."""
    if len(qrels_by_judge) == 1:
        return qrels_by_judge
    return {
        judge: qrels
        for judge, qrels in qrels_by_judge.items()
        if qrels.judgments["topic"].is_in(topics).any()
    } or qrels_by_judge
