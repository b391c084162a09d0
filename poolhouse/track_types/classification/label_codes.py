"""Conversion between label names and grades."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Self

import polars as pl

from campaign.models import QrelsVersion, Track
from poolhouse.track_types.classification.models import LabelSet

LABELS_TYPE = pl.List(pl.String)
# A label set's grade is its primary key plus this, so a label's code is never taken for a set.
MAX_LABEL_CODE = 1_000_000
EMPTY_SET_TEXT = "∅"


def is_multi_label(track: Track) -> bool:
    return bool(track.type_settings.get("multi_label"))


def format_labels(labels: Sequence[str]) -> str:
    return "; ".join(labels) or EMPTY_SET_TEXT


@dataclass(frozen=True)
class LabelCodec:
    """A track's labels, as they are now or as a qrels version pins them."""

    track_id: int
    # The same form as `Track.grades`.
    names_by_code: Mapping[str, str]
    multi_label: bool

    @classmethod
    def from_track(cls, track: Track) -> Self:
        return cls(track.pk, dict(track.grades), is_multi_label(track))

    @classmethod
    def from_version(cls, version: QrelsVersion) -> Self:
        return cls(version.track_id, **version.type_data)

    def get_version_data(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if name != "track_id"}

    @cached_property
    def codes_by_name(self) -> dict[str, int]:
        """The labels in the track's order, which is that of their codes."""
        codes = sorted(map(int, self.names_by_code))
        return {self.names_by_code[str(code)]: code for code in codes}

    @property
    def names(self) -> list[str]:
        return list(self.codes_by_name)

    def encode_labels(self, label_lists: Sequence[Sequence[str]]) -> list[int]:
        """Return the grade of each list of known labels. Stores the label sets that are new."""
        codes = self.codes_by_name
        if not self.multi_label:
            return [codes[label] for (label,) in label_lists]
        texts = [
            " ".join(map(str, sorted({codes[label] for label in labels}))) for labels in label_lists
        ]
        digests = {text: hashlib.sha256(text.encode()).hexdigest() for text in dict.fromkeys(texts)}
        stored_sets = LabelSet.objects.filter(track=self.track_id, digest__in=digests.values())
        set_ids = dict(stored_sets.values_list("codes", "pk"))
        if new_sets := [
            LabelSet(track_id=self.track_id, codes=text, digest=digest)
            for text, digest in digests.items()
            if text not in set_ids
        ]:
            LabelSet.objects.bulk_create(new_sets, ignore_conflicts=True)
            set_ids = dict(stored_sets.values_list("codes", "pk"))
        return [MAX_LABEL_CODE + set_ids[text] for text in texts]

    def decode_grades(self, grades: Iterable[int] | None) -> dict[int, list[str]]:
        """Return the labels of each valid one of `grades`, or of all grades if it is None."""
        names = self.names_by_code
        if not self.multi_label:
            grades = self.codes_by_name.values() if grades is None else grades
            return {grade: [names[str(grade)]] for grade in grades if str(grade) in names}
        label_sets = LabelSet.objects.filter(track=self.track_id)
        if grades is not None:
            label_sets = label_sets.filter(
                pk__in=[grade - MAX_LABEL_CODE for grade in grades if 0 < grade < 2**31]
            )
        rows = ((pk, text.split()) for pk, text in label_sets.values_list("pk", "codes"))
        return {
            MAX_LABEL_CODE + pk: [names[code] for code in codes]
            for pk, codes in rows
            if names.keys() >= set(codes)
        }

    def add_label_column(self, judgments: pl.DataFrame) -> pl.DataFrame:
        """Return `judgments` with the column `labels`, decoded from the column `grade`."""
        labels_by_grade = self.decode_grades(judgments["grade"].unique().to_list())
        labels = pl.DataFrame(
            [list(labels_by_grade), list(labels_by_grade.values())],
            {"grade": judgments.schema["grade"], "labels": LABELS_TYPE},
            orient="col",
        )
        return judgments.join(labels, on="grade", maintain_order="left")
