"""The migrations, the models and a new site's tables agree."""

import sqlite3
import subprocess
import sys
from contextlib import closing

from django.core.management import call_command

from tests.support.servers import SiteRunner

MIGRATE_SCRIPT = """
import django
from django.core.management import call_command

django.setup()
call_command("migrate")
call_command("createcachetable")
"""
SCHEMA_QUERY = """
    SELECT tables.name, 'column', columns.name, columns.type, columns."notnull", columns.dflt_value
    FROM sqlite_master AS tables, pragma_table_info(tables.name) AS columns
    WHERE tables.type = 'table'
    UNION ALL
    SELECT tables.name, 'index', indexes."unique", indexes.partial, (
        SELECT group_concat(name) FROM pragma_index_info(indexes.name)
    ), NULL
    FROM sqlite_master AS tables, pragma_index_list(tables.name) AS indexes
    WHERE tables.type = 'table'
    UNION ALL
    SELECT tbl_name, 'trigger', name, NULL, NULL, NULL FROM sqlite_master WHERE type = 'trigger'
    UNION ALL
    SELECT app, 'migration', name, NULL, NULL, NULL FROM django_migrations
"""


def read_schema(database_path):
    with closing(sqlite3.connect(database_path)) as database:
        return set(database.execute(SCHEMA_QUERY))


def test_migrations_match_models(db):
    call_command("makemigrations", "--check", "--dry-run")


def test_new_site_has_the_schema_of_a_migrated_database(tmp_path):
    new_home, migrated_home = tmp_path / "new", tmp_path / "migrated"
    result = SiteRunner(new_home).run("manage", "sign_in_link", "ada@example.org", "--admin")
    assert result.returncode == 0, result.stderr
    env = SiteRunner(migrated_home, DJANGO_SETTINGS_MODULE="poolhouse.settings").env
    subprocess.run([sys.executable, "-c", MIGRATE_SCRIPT], env=env, check=True)

    migrated_schema = read_schema(migrated_home / "poolhouse.sqlite3")
    assert len(migrated_schema) > 300
    assert read_schema(new_home / "poolhouse.sqlite3") == migrated_schema
