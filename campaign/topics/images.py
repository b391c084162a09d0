"""Adding, importing and removing a topic's example images."""

from contextlib import ExitStack
from pathlib import Path, PurePosixPath

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.files import File
from django.db import transaction
from django.db.models import F
from django.utils.translation import gettext as _

from campaign.audit.log import record_event
from campaign.common.locks import lock_row
from campaign.models import Topic, TopicImage, Track, User
from campaign.storage.files import compute_sha256, open_file, save_file
from campaign.storage.media_types import ACCEPTED_MEDIA_FORMATS, detect_content_type
from cranfield.formats.files import open_source
from cranfield.limits import Limits

SIGNATURE_BYTES = 32


def add_images(topic: Topic, images: list[File], *, actor: User | None) -> list[TopicImage]:
    """Add `images` to `topic` atomically. Raises ValidationError if any is invalid."""
    rows = [_build_validated_image(topic, upload) for upload in images]
    for row, upload in zip(rows, images, strict=True):
        row.file = save_file("topic-images", upload)
    with transaction.atomic():
        _record_image_change(topic, actor, "topic.images_added", rows)
        TopicImage.objects.bulk_create(rows)
    return rows


def get_image_digests(topic: Topic) -> set[str]:
    digests = set()
    for image in topic.images.all():
        with open_file(image.file) as file:
            digests.add(compute_sha256(file))
    return digests


def import_images(track: Track, identifier: str, paths: list[Path]) -> None:
    """Add the files at `paths` to topic `identifier`, skipping those whose SHA-256 it has."""
    if (topic := track.topics.filter(identifier=identifier).first()) is None:
        raise ValidationError(_("The track has no topic %(id)s.") % {"id": identifier})
    existing_digests = get_image_digests(topic)
    with ExitStack() as stack:
        files = [File(stack.enter_context(open_source(path)), path.name) for path in paths]
        if new_files := [file for file in files if compute_sha256(file) not in existing_digests]:
            add_images(topic, new_files, actor=None)


@transaction.atomic
def remove_image(image: TopicImage, *, actor: User | None) -> None:
    _record_image_change(image.topic, actor, "topic.image_removed", [image])
    image.delete()


def _build_validated_image(topic: Topic, upload: File) -> TopicImage:
    name, max_bytes = (
        PurePosixPath(upload.name or "image").name[-255:],
        settings.LIMITS.document_bytes,
    )
    upload.seek(0)
    content_type = detect_content_type(upload.read(SIGNATURE_BYTES), "image")
    if content_type is None:
        reason = _("%(name)s is not an image that browsers show safely. Convert it to %(types)s.")
        raise ValidationError(
            {"images": reason % {"name": name, "types": ACCEPTED_MEDIA_FORMATS["image"]}}
        )
    if upload.size > max_bytes:
        reason = _(
            "%(name)s is over the limit of %(limit)s bytes. Shrink it, or raise %(setting)s."
        )
        message_params = {
            "name": name,
            "limit": f"{max_bytes:,}",
            "setting": Limits.get_variable_name("document_bytes"),
        }
        raise ValidationError({"images": reason % message_params})
    return TopicImage(topic=topic, name=name, content_type=content_type)


def _record_image_change(
    topic: Topic, actor: User | None, action: str, images: list[TopicImage]
) -> None:
    lock_row(topic.track)
    # Images are part of the information need, so judgments of earlier revisions need a review.
    Topic.objects.filter(pk=topic.pk).update(revision=F("revision") + 1)
    record_event(
        topic.track.campaign, actor, action, topic, images=[image.name for image in images]
    )
