from django.db import migrations


def record_earlier_withdrawals(apps, schema_editor):
    """Record each topic that a version pinned after its release, and that has left the split."""
    withdrawal_model = apps.get_model("campaign", "TopicWithdrawal")
    for version in apps.get_model("campaign", "QrelsVersion").objects.order_by("pk"):
        track, split = version.track, version.split
        released_at = track.topics_release_at if split == "test" else track.training_release_at
        if released_at is None or released_at > version.created_at:
            continue
        topics = track.topics.filter(state="accepted", split=split)
        current_ids = set(topics.values_list("identifier", flat=True))
        for identifier in sorted(set(version.topic_identifiers) - current_ids):
            withdrawal_model.objects.get_or_create(track=track, identifier=identifier, split=split)


class Migration(migrations.Migration):
    dependencies = [("campaign", "0012_topic_withdrawals")]

    operations = [migrations.RunPython(record_earlier_withdrawals, migrations.RunPython.noop)]
