"""Recording, reserving and resolving former slugs, as `save_and_record` does on a rename."""

from collections.abc import Mapping
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from campaign.common.prepared_queries import prepare_query
from campaign.models import Campaign, Collection, Task, Track
from campaign.models.slugs import FormerSlug

SluggedModel = Campaign | Track | Task | Collection


def _get_kind(instance: SluggedModel) -> str:
    return str(instance._meta.model_name)


def _get_scope(instance: SluggedModel) -> dict[str, Any]:
    """Return the `FormerSlug` field values within which the slug of `instance` is unique."""
    if isinstance(instance, Campaign):
        return {"kind": _get_kind(instance)}
    return {"kind": _get_kind(instance), "campaign_id": instance.campaign_id}


def _filter_former_slugs(instance: SluggedModel) -> QuerySet[FormerSlug]:
    return FormerSlug.objects.filter(**_get_scope(instance))


def require_unreserved_slug(instance: SluggedModel) -> None:
    """Raise ValidationError if `instance.slug` is a former slug of another object."""
    record = _filter_former_slugs(instance).filter(slug=instance.slug).first()
    if record is None or record.target == instance:
        return
    if record.target is None:
        message = _(
            "“%(slug)s” is reserved: it is in the URLs of releases that were deleted. "
            "Choose another short name."
        )
    else:
        message = _(
            "“%(slug)s” was renamed to “%(current)s”, and its old URLs still lead there. "
            "Use the new short name to refer to it, or choose another one."
        )
    params = {"slug": instance.slug, "current": record.target and record.target.slug}
    raise ValidationError({"slug": message % params})


def record_former_slug(instance: SluggedModel, former_slug: str) -> None:
    """Make `former_slug` resolve to `instance`, which has been saved with its new slug."""
    _filter_former_slugs(instance).filter(slug=instance.slug).delete()
    FormerSlug.objects.update_or_create(
        {_get_kind(instance): instance}, slug=former_slug, **_get_scope(instance)
    )


def reserve_slugs(instance: SluggedModel) -> None:
    """Keep the current and former slugs of `instance` reserved after it has been deleted."""
    kind = _get_kind(instance)
    _filter_former_slugs(instance).filter(**{kind: instance}).update(**{kind: None})
    FormerSlug.objects.get_or_create(slug=instance.slug, **_get_scope(instance))


@prepare_query
def _select_former_slugs(slugs: list[str]) -> QuerySet[FormerSlug]:
    return FormerSlug.objects.filter(slug__in=slugs).order_by()


def resolve_former_slugs(slugs: Mapping[str, str]) -> dict[str, str]:
    """Return the current slug for each value of `slugs` that is a former one.

    `slugs` maps kinds to slugs, and must have "campaign". The result is not authorized: load the
    object through a visibility queryset before showing it. Runs one query if nothing was renamed.
    """
    candidates = [
        record
        for record in _select_former_slugs(list(slugs.values()))
        if slugs.get(record.kind) == record.slug
    ]
    current_slugs: dict[str, str] = {}
    # The campaign comes first, because it is the scope of the other kinds.
    for record in sorted(
        candidates, key=lambda candidate: candidate.kind != FormerSlug.Kind.CAMPAIGN
    ):
        if not (record.campaign and record.target):
            continue
        campaign_slug = current_slugs.get("campaign", slugs["campaign"])
        if record.kind == FormerSlug.Kind.CAMPAIGN or record.campaign.slug == campaign_slug:
            current_slugs[record.kind] = record.target.slug
    return current_slugs


def get_current_campaign_slug(slug: str) -> str:
    """Return the slug that the campaign once named `slug` has now, or else `slug`."""
    return resolve_former_slugs({"campaign": slug}).get("campaign", slug)
