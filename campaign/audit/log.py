"""Writing to the audit log. Every write operation calls `record_event` or `save_and_record`."""

from typing import Any

from django.core.exceptions import ValidationError
from django.db import IntegrityError, models, transaction
from django.db.models.functions import Concat, Substr
from django.utils.translation import gettext as _

from campaign.common.concurrent_edits import end_edit, merge_concurrent_changes
from campaign.common.localization import use_source_language
from campaign.common.prepared_queries import insert_row
from campaign.models import AuditEvent, Campaign, Job, User
from campaign.slugs import SluggedModel, record_former_slug, require_unreserved_slug

SECRET_FIELDS = {"password", "digest"}


def record_event(
    campaign: Campaign | None, actor: User | None, action: str, subject: object, /, **details: Any
) -> None:
    """Record `action`, such as "pool.built". `actor` is None for a management command."""
    with use_source_language():
        subject = str(subject)
        insert_row(
            AuditEvent(
                campaign=campaign, actor=actor, action=action, subject=subject, details=details
            )
        )


@transaction.atomic
def save_and_record(
    instance: models.Model, campaign: Campaign | None, actor: User | None
) -> dict[str, list]:
    """Validate and save `instance`, and record each changed field's old and new value.

    Returns the changes. An unchanged instance is neither written nor recorded. After `begin_edit`,
    a field that the caller did not change keeps its stored value. Raises ValidationError if
    `instance` is invalid or conflicts with a concurrent change.
    """
    merge_concurrent_changes(instance)
    instance.full_clean()
    end_edit(instance)
    queryset = type(instance)._base_manager.filter(pk=instance.pk)
    previous = None if instance._state.adding else queryset.select_for_update().get()
    changes = {}
    for field in instance._meta.fields:
        if field.editable and not field.primary_key:
            old = field.value_from_object(previous) if previous else None
            new = field.value_from_object(instance)
            if isinstance(field, models.FileField):
                old, new = str(old or ""), str(new or "")
            if old != new and (previous or new not in field.empty_values):
                changes[field.name] = ["…", "…"] if field.name in SECRET_FIELDS else [old, new]
    if previous and not changes:
        return changes
    slugged_instance = (
        instance if "slug" in changes and isinstance(instance, SluggedModel) else None
    )
    if slugged_instance:
        require_unreserved_slug(slugged_instance)
    try:
        instance.save(update_fields=list(changes) if previous else None)
    except IntegrityError as error:
        raise ValidationError(_("Someone has just saved the same name. Choose another.")) from error
    if slugged_instance:
        # On PostgreSQL, the save may have waited for a concurrent rename to release this slug.
        require_unreserved_slug(slugged_instance)
        if previous:
            record_former_slug(slugged_instance, str(changes["slug"][0]))
            _update_job_links(previous, instance)
    verb = "changed" if previous else "created"
    record_event(campaign, actor, f"{instance._meta.model_name}.{verb}", instance, **changes)
    return changes


def _update_job_links(previous: Any, current: Any) -> None:
    """Update the URL prefix in `Job.link` after a slug change from `previous` to `current`."""
    old_url, new_url = previous.get_absolute_url(), current.get_absolute_url()
    new_link = Concat(
        models.Value(new_url), Substr("link", len(old_url) + 1), output_field=models.TextField()
    )
    Job.objects.filter(link__startswith=old_url).update(link=new_link)
