"""The site's cache of model replies."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict

from django.db import transaction
from django.db.models import F

from assessments.models import Labelling, ModelReply
from campaign.models import Track
from cranfield.labelling.messages import ChatReply


class TrackReplyCache:
    """The ReplyCache that all of a track's requests share."""

    def __init__(self, track_id: int) -> None:
        self.track_id = track_id

    def load_replies(self, digests: Sequence[str]) -> dict[str, ChatReply]:
        rows = ModelReply.objects.filter(track=self.track_id, digest__in=digests)
        # Sorted here, because ORDER BY makes SQLite prefer the primary key to the index.
        return {
            digest: ChatReply(**reply)
            for _pk, digest, reply in sorted(rows.values_list("pk", "digest", "reply"))
        }

    @transaction.atomic
    def store_replies(self, replies: Mapping[str, ChatReply]) -> None:
        # The track may have been deleted while the requests were in flight.
        if Track.objects.filter(pk=self.track_id).exists():
            ModelReply.objects.bulk_create(
                ModelReply(track_id=self.track_id, digest=digest, reply=asdict(reply))
                for digest, reply in replies.items()
            )


class DatabaseReplyCache(TrackReplyCache):
    """A track's cache, whose stored replies are charged to `labelling`."""

    def __init__(self, labelling: Labelling) -> None:
        super().__init__(labelling.track_id)
        self.labelling = labelling

    @transaction.atomic
    def store_replies(self, replies: Mapping[str, ChatReply]) -> None:
        prompt_tokens = sum(reply.prompt_tokens for reply in replies.values())
        reply_tokens = sum(reply.reply_tokens for reply in replies.values())
        Labelling.objects.filter(pk=self.labelling.pk).update(
            requests=F("requests") + len(replies),
            prompt_tokens=F("prompt_tokens") + prompt_tokens,
            reply_tokens=F("reply_tokens") + reply_tokens,
        )
        super().store_replies(replies)
