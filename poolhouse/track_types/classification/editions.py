"""Copying items and label sets into the training split of a track's next edition."""

import polars as pl
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from assessments.models import PoolItem
from campaign.models import Split, Track
from poolhouse.track_types.classification.items import add_items
from poolhouse.track_types.classification.label_codes import LabelCodec


def copy_items(source_track: Track, track: Track) -> None:
    """Give each copied batch of `track` the items that it has in `source_track`."""
    items = PoolItem.objects.filter(topic__in=source_track.topics.accepted()).order_by("pk")
    if rows := list(items.values_list("topic__identifier", "document", "language")):
        schema = dict.fromkeys(["topic", "id", "language"], pl.String)
        add_items(track, Split.TRAINING, pl.DataFrame(rows, schema, orient="row"))


def copy_label_sets(source_track: Track, track: Track) -> dict[int, int]:
    """Return the grade in `track` of each grade of `source_track`. Labels are matched by name."""
    source_codec, codec = map(LabelCodec.from_track, (source_track, track))
    if codec.multi_label != source_codec.multi_label or set(source_codec.names) - set(codec.names):
        reason = _("“%s” cannot get training data, because its labels have changed.")
        raise ValidationError(reason % track)
    labels_by_grade = source_codec.decode_grades(None)
    grades = codec.encode_labels(list(labels_by_grade.values()))
    return dict(zip(labels_by_grade, grades, strict=True))
