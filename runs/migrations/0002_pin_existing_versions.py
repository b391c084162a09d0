"""Pin each existing qrels version to the topics and documents that it is scored on today."""

import hashlib
import json

from django.db import migrations


def build_catalog(apps, database, collection_ids):
    collections = apps.get_model("campaign", "Collection").objects.using(database)
    batches = apps.get_model("campaign", "DocumentBatch").objects.using(database)
    selected = list(collections.filter(pk__in=collection_ids).order_by("pk"))
    is_ambiguous = sum(not collection.size for collection in selected) > 1
    return {
        "collections": [
            {
                "id": collection.pk,
                "unlisted_language": None if collection.size else collection.language,
                "languages": sorted(collection.size_by_language) or [collection.language],
            }
            for collection in selected
            if collection.size or not is_ambiguous
        ],
        "indexes": [
            {"collection": batch.collection_id, "file": str(batch.index)}
            for batch in sorted(
                batches.filter(collection__in=selected).order_by("pk"),
                key=lambda batch: not (batch.has_text or batch.has_images or batch.media_files),
            )
        ],
    }


def has_collections(catalog, collection_ids):
    return set(collection_ids) <= {entry["id"] for entry in catalog["collections"]}


def pin_versions(apps, schema_editor):
    database = schema_editor.connection.alias
    collections = apps.get_model("campaign", "Collection").objects.using(database)
    batches = apps.get_model("campaign", "DocumentBatch").objects.using(database)
    scorings = apps.get_model("runs", "Scoring").objects.using(database)
    for version in list(apps.get_model("campaign", "QrelsVersion").objects.using(database)):
        searched = collections.filter(tasks__track=version.track_id).distinct().order_by("pk")
        languages = [list(pair) for pair in searched.values_list("pk", "language")]
        collection_ids = [pk for pk, _language in languages]
        batch_ids = sorted(batches.filter(collection__in=collection_ids).values_list("pk", flat=True))
        topics = version.track.topics.filter(state="accepted", split=version.split)
        version.topic_identifiers = list(topics.order_by("pk").values_list("identifier", flat=True))
        version.catalogs = [build_catalog(apps, database, collection_ids)]
        for scoring in list(scorings.filter(version=version)):
            settings = scoring.settings
            if (settings["track_collections"], settings["batches"]) == (languages, batch_ids):
                # The live scoring gets the key that it is now looked up by, so it stays in use.
                del settings["track_collections"], settings["batches"]
                settings["catalog"] = 0
                encoded = json.dumps(settings, sort_keys=True).encode()
                scoring.fingerprint = hashlib.sha256(encoded).hexdigest()
                scoring.save()
            elif scoring.releases.exists() and not any(
                has_collections(catalog, settings["collections"]) for catalog in version.catalogs
            ):
                former_ids = [pk for pk, _language in settings["track_collections"]]
                version.catalogs.append(build_catalog(apps, database, former_ids))
        version.save()


class Migration(migrations.Migration):
    dependencies = [("runs", "0001_initial"), ("campaign", "0008_pinned_qrels_inputs")]

    operations = [migrations.RunPython(pin_versions, migrations.RunPython.noop)]
