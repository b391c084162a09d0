"""Each topic's version: a random token that database triggers replace in every relevant write.

Triggers also cover bulk updates, cascades and raw SQL, so application code never sets a version.
A token is random because a counter would repeat after a rollback, a restore or the reuse of an id.

The table holds derived data and is not a model. It and the triggers are dropped before migrations
and created after them, because SQLite cannot rebuild a table that a trigger refers to. To change a
trigger on existing sites, release it with any migration.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.apps import AppConfig
from django.db import DEFAULT_DB_ALIAS, connections, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.models import TextField
from django.db.models.expressions import RawSQL
from django.db.models.signals import post_migrate, pre_migrate
from django.dispatch import receiver

VERSION_TABLE = "assessments_topic_version"
TRIGGER_EVENTS = [("INSERT", "NEW"), ("UPDATE", "OLD"), ("UPDATE", "NEW"), ("DELETE", "OLD")]


@dataclass(frozen=True)
class WatchedTable:
    name: str
    # The columns of a changed row that `topic_query` reads.
    columns: tuple[str, ...] = ("topic_id",)
    # Selects the `topic_id` of each topic that the rows in `{changed}` affect.
    topic_query: str = "SELECT topic_id FROM {changed}"


CAMPAIGN_TOPIC_QUERY = (
    "SELECT topic.id AS topic_id FROM {changed} "
    "JOIN campaign_track track ON track.campaign_id = changed.campaign_id "
    "JOIN campaign_topic topic ON topic.track_id = track.id"
)
# Every table that a cached computation reads, apart from what it passes as `inputs`.
WATCHED_TABLES = [
    WatchedTable("campaign_topic", ("id",), "SELECT id AS topic_id FROM {changed}"),
    WatchedTable("campaign_translationchange"),
    WatchedTable("assessments_poolitem"),
    WatchedTable("assessments_assignment"),
    WatchedTable(
        "assessments_judgment",
        ("item_id",),
        "SELECT (SELECT topic_id FROM assessments_poolitem WHERE id = changed.item_id) AS topic_id "
        "FROM {changed}",
    ),
    WatchedTable(
        "campaign_role",
        ("campaign_id", "is_model"),
        CAMPAIGN_TOPIC_QUERY + " WHERE changed.is_model",
    ),
    WatchedTable("campaign_formermodel", ("campaign_id",), CAMPAIGN_TOPIC_QUERY),
]


def build_version_expression() -> RawSQL:
    """Return the version of each row in a query on `Topic`."""
    is_postgresql = connections[DEFAULT_DB_ALIAS].vendor == "postgresql"
    column = "string_agg(token, ' ' ORDER BY token)" if is_postgresql else "CAST(token AS text)"
    query = f"SELECT {column} FROM {VERSION_TABLE} WHERE topic_id = campaign_topic.id"
    return RawSQL(query, [], TextField())


def install_version_triggers(using: str = DEFAULT_DB_ALIAS) -> None:
    """Create the table and the triggers, unless they exist or migrations are pending."""
    connection = connections[using]
    if VERSION_TABLE in connection.introspection.table_names():
        return
    executor = MigrationExecutor(connection)
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        return
    is_postgresql = connection.vendor == "postgresql"
    with transaction.atomic(using), connection.cursor() as cursor:
        for statement in _generate_postgresql_ddl() if is_postgresql else _generate_sqlite_ddl():
            cursor.execute(statement)


def drop_version_triggers(using: str = DEFAULT_DB_ALIAS) -> None:
    """Drop the table and the triggers, if they exist."""
    connection = connections[using]
    with transaction.atomic(using), connection.cursor() as cursor:
        for table in WATCHED_TABLES:
            if connection.vendor == "postgresql":
                cursor.execute(f"DROP FUNCTION IF EXISTS {table.name}_version CASCADE")
            else:
                for event, row in TRIGGER_EVENTS:
                    cursor.execute(f"DROP TRIGGER IF EXISTS {table.name}_version_{event}_{row}")
        cursor.execute(f"DROP TABLE IF EXISTS {VERSION_TABLE}")


def _generate_sqlite_ddl() -> Iterator[str]:
    """Yield the SQLite DDL. SQLite has one writer at a time, so each topic has one row."""
    yield f"CREATE TABLE {VERSION_TABLE} (topic_id integer PRIMARY KEY, token integer NOT NULL)"
    yield f"INSERT INTO {VERSION_TABLE} SELECT id, random() FROM campaign_topic"
    for table in WATCHED_TABLES:
        for event, row in TRIGGER_EVENTS:
            columns = ", ".join(f"{row}.{column} AS {column}" for column in table.columns)
            topic_query = table.topic_query.format(changed=f"(SELECT {columns}) changed")
            yield f"""
                CREATE TRIGGER {table.name}_version_{event}_{row} AFTER {event} ON {table.name}
                BEGIN
                    INSERT INTO {VERSION_TABLE}
                    SELECT topic_id, random() FROM ({topic_query}) WHERE topic_id IS NOT NULL
                    ON CONFLICT (topic_id) DO UPDATE SET token = excluded.token;
                END"""


def _generate_postgresql_ddl() -> Iterator[str]:
    """Yield the PostgreSQL DDL, in which a topic's version is its set of tokens.

    A write adds a token and deletes the topic's unlocked tokens.

    Updating one row per topic would make writers wait for each other, and deadlock two
    transactions that change the same topics in different orders. These triggers never wait.
    """
    columns = "topic_id bigint, token text, PRIMARY KEY (topic_id, token)"
    yield f"CREATE TABLE {VERSION_TABLE} ({columns})"
    yield f"INSERT INTO {VERSION_TABLE} SELECT id, gen_random_uuid() FROM campaign_topic"
    for table in WATCHED_TABLES:
        yield f"""
            CREATE FUNCTION {table.name}_version() RETURNS trigger LANGUAGE plpgsql AS $$
            DECLARE topic_ids bigint[] := ARRAY(
                SELECT DISTINCT topic_id FROM ({table.topic_query.format(changed="changed")}) topics
                WHERE topic_id IS NOT NULL
            );
            BEGIN
                DELETE FROM {VERSION_TABLE} WHERE (topic_id, token) IN (
                    SELECT topic_id, token FROM {VERSION_TABLE} WHERE topic_id = ANY(topic_ids)
                    FOR UPDATE SKIP LOCKED
                );
                INSERT INTO {VERSION_TABLE} SELECT unnest(topic_ids), gen_random_uuid();
                RETURN NULL;
            END $$"""
        for event, row in TRIGGER_EVENTS:
            yield f"""
                CREATE TRIGGER version_{event}_{row} AFTER {event} ON {table.name}
                REFERENCING {row} TABLE AS changed
                FOR EACH STATEMENT EXECUTE FUNCTION {table.name}_version()"""


@receiver(pre_migrate)
def _drop_before_migrations(sender: AppConfig, using: str, plan: list, **kwargs: Any) -> None:
    if sender.label == "assessments" and plan:
        drop_version_triggers(using)


@receiver(post_migrate)
def _install_after_migrations(sender: AppConfig, using: str, **kwargs: Any) -> None:
    if sender.label == "assessments":
        install_version_triggers(using)
