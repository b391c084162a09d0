"""Creating a new site's tables from the models, which is quicker than replaying every migration.

No migration inserts rows into an empty database, so the result is the same.
"""

from typing import cast

from django.apps import apps
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Model


def create_initial_schema(loader: MigrationLoader) -> None:
    """Create every table and record every migration of `loader` as applied, in one transaction."""
    recorder = MigrationRecorder(connection)
    with connection.schema_editor(atomic=True) as schema_editor:
        schema_editor.create_model(cast(type[Model], recorder.Migration))
        for model in apps.get_models():
            if model._meta.can_migrate(connection):
                schema_editor.create_model(model)
        recorder.migration_qs.bulk_create(
            recorder.Migration(app=app_label, name=name) for app_label, name in loader.graph.nodes
        )
