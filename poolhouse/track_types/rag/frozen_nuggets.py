"""Pinning the accepted nuggets in a qrels version, so that later edits move no score."""

import polars as pl
from django.utils.translation import gettext as _

from assessments.track_types import VersionData
from campaign.models import Track
from campaign.storage.files import save_table
from cranfield.rag.items import decode_assignments
from poolhouse.track_types.rag.models import StoredNugget
from poolhouse.track_types.rag.nugget_store import load_nugget_table


def pin_nuggets(track: Track, split: str, qrels: pl.DataFrame) -> VersionData:
    nuggets = load_nugget_table(track, split)
    topics = track.topics.accepted().filter(split=split)
    judged_topics = qrels.select("topic").unique()
    unjudged_nuggets = nuggets.join(judged_topics, "topic", "semi").join(
        decode_assignments(qrels), ["topic", "nugget_key"], "anti"
    )
    counts_by_note = {
        _("Nuggets with no judgment, which no answer gets credit for: %d."): len(unjudged_nuggets),
        _("Judged topics with no nugget, whose nugget scores are 0: %d."): len(
            judged_topics.join(nuggets, "topic", "anti")
        ),
        _("Drafts of a model that nobody has accepted, left out: %d."): (
            StoredNugget.objects.filter(topic__in=topics, is_draft=True).count()
        ),
    }
    notes = [_("Nuggets: %d.") % nuggets.height]
    notes += [note % count for note, count in counts_by_note.items() if count]
    return VersionData({"type_file": save_table("qrels", nuggets)}, notes)
