"""Recover earlier renames from the audit log, and keep assessors who are on a team allowed."""

from django.db import migrations


def recover_former_slugs(apps, schema_editor):
    for kind in ("campaign", "track", "task", "collection"):
        _recover_slugs_of_kind(apps, kind)


def _recover_slugs_of_kind(apps, kind):
    """Replay the log backwards. An event has no object id, only its old and new slug."""

    def get_key(campaign_id, slug):
        return (None if kind == "campaign" else campaign_id, slug)

    scope_field = "pk" if kind == "campaign" else "campaign_id"
    rows = apps.get_model("campaign", kind).objects.values_list("pk", scope_field, "slug")
    # The object that held each slug at the time of the event being replayed.
    holders = {get_key(campaign_id, slug): pk for pk, campaign_id, slug in rows}
    taken_keys = set(holders)
    events = apps.get_model("campaign", "AuditEvent").objects.filter(
        action__in=[f"{kind}.created", f"{kind}.changed"],
        campaign__isnull=False,
        details__has_key="slug",
    )
    for event in events.order_by("-pk"):
        old_slug, new_slug = event.details["slug"]
        pk = holders.pop(get_key(event.campaign_id, new_slug), None)
        if pk is None or not old_slug:
            continue
        key = get_key(event.campaign_id, old_slug)
        holders[key] = pk
        if key not in taken_keys:
            taken_keys.add(key)
            values = {"campaign_id": event.campaign_id, f"{kind}_id": pk}
            apps.get_model("campaign", "FormerSlug").objects.create(
                kind=kind, slug=old_slug, **values
            )


def allow_existing_assessing_members(apps, schema_editor):
    roles = apps.get_model("campaign", "Role").objects

    def get_holders(kind):
        return set(roles.filter(kind=kind).values_list("campaign", "user"))

    overlaps = (get_holders("assessor") & get_holders("member")) - get_holders("organizer")
    campaigns = apps.get_model("campaign", "Campaign").objects
    campaigns.filter(pk__in={pk for pk, _user in overlaps}).update(members_may_assess=True)


class Migration(migrations.Migration):
    dependencies = [("campaign", "0005_former_slugs_and_roles")]

    operations = [
        migrations.RunPython(recover_former_slugs, migrations.RunPython.noop),
        migrations.RunPython(allow_existing_assessing_members, migrations.RunPython.noop),
    ]
