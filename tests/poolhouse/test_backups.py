"""Creating and restoring backups."""

import json
import shutil
import threading
import zipfile
from datetime import UTC, datetime

import pytest
from allauth.socialaccount.models import SocialAccount
from django.contrib.auth.models import Permission
from django.contrib.contenttypes.models import ContentType
from django.core.exceptions import ValidationError
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.db import connection

from campaign.accounts.sign_in_links import Purpose, create_sign_in_link
from campaign.models import Campaign, Job, Team, TopicImage, User
from campaign.storage.files import get_referenced_files, open_file, save_file
from poolhouse.backups import create, tables
from poolhouse.backups.create import create_backup
from poolhouse.backups.restore import restore_backup
from tests.support import factories
from tests.support.requirements import ROOT

pytestmark = pytest.mark.django_db(transaction=True)
JOINED_AT = datetime(2026, 3, 29, 1, 2, 3, 456789, UTC)
SPECIAL_CHARACTERS = 'Zoë\t"\\N"\n\\.\u2028😀'


@pytest.fixture
def image():
    track = factories.make_track(factories.make_campaign())
    factories.make_task(track)
    factories.make_member(factories.make_team(track.campaign, SPECIAL_CHARACTERS))
    User.objects.update(joined_at=JOINED_AT)
    SocialAccount.objects.create(user=User.objects.get(), provider="https://id.example", uid="1")
    Job.objects.create(title="t", arguments={"x": [1e-300, None, SPECIAL_CHARACTERS]}, result="12")
    name = save_file("test", factories.make_uploaded_file("a.png", b"pixels"))
    return TopicImage.objects.create(topic=track.topics.first(), file=name)


def read_all_rows():
    return {
        table: list(model._base_manager.order_by("pk").values())
        for table, model in tables.get_backup_models().items()
    }


def clear_site():
    for name in get_referenced_files():
        default_storage.delete(name)
    call_command("flush", interactive=False)


def rewrite_archive(path, member, transform):
    """Return the path of a valid copy of the zip file with `transform` applied to `member`."""
    with zipfile.ZipFile(path) as source, zipfile.ZipFile(path.with_name("new.zip"), "w") as target:
        for name in source.namelist():
            target.writestr(
                name, transform(source.read(name)) if name == member else source.read(name)
            )
    return path.with_name("new.zip")


@pytest.mark.concurrency
def test_restore_recovers_every_row_and_file_and_reuses_no_id(image, tmp_path):
    deleted_pk = factories.make_team(Campaign.objects.get()).pk
    Team.objects.filter(pk=deleted_pk).delete()
    expected_rows = read_all_rows()
    create_backup(tmp_path / "b.zip")
    assert (tmp_path / "b.zip").stat().st_mode & 0o777 == 0o600
    clear_site()
    create_sign_in_link(Purpose.FIRST_ORGANIZER)
    restore_backup(tmp_path / "b.zip")
    assert read_all_rows() == expected_rows
    assert (User.objects.get().joined_at, Team.objects.get().name) == (
        JOINED_AT,
        SPECIAL_CHARACTERS,
    )
    assert SocialAccount.objects.get().provider == "https://id.example"
    assert open_file(image.file).read() == b"pixels"
    assert factories.make_team(Campaign.objects.get()).pk > deleted_pk


@pytest.mark.concurrency
def test_concurrent_changes_do_not_affect_backup_rows_or_files(image, tmp_path, monkeypatch):
    def modify_database():
        Campaign.objects.get().tracks.all().delete()
        factories.make_user("latecomer")
        connection.close()

    def write_rows(*args, original=create._write_rows):
        thread = threading.Thread(target=modify_database)
        thread.start()
        thread.join()
        original(*args)

    expected_rows = read_all_rows()
    monkeypatch.setattr(create, "_write_rows", write_rows)
    assert create_backup(tmp_path / "b.zip").files == [image.file.name]
    assert not TopicImage.objects.exists()
    clear_site()
    restore_backup(tmp_path / "b.zip")
    assert read_all_rows() == expected_rows


@pytest.mark.concurrency
def test_backup_with_older_schema_is_restored_and_migrated(tmp_path):
    def remove_token_migration(text):
        manifest = json.loads(text)
        manifest["migrations"].remove("campaign.0002_api_tokens")
        del manifest["tables"]["campaign_apitoken"]
        return json.dumps(manifest)

    expected_migrations = tables.get_applied_migrations()
    shutil.copy(ROOT / "tests/released/0.1.0/backup.zip", tmp_path / "b.zip")
    manifest = restore_backup(
        rewrite_archive(tmp_path / "b.zip", "manifest.json", remove_token_migration)
    )
    rows = read_all_rows()
    assert len(rows["campaign_user"]) == manifest.tables["campaign_user"].rows > 0
    assert rows["campaign_apitoken"] == []
    assert tables.get_applied_migrations() == expected_migrations
    clear_site()


def test_backup_and_restore_never_overwrite(image, tmp_path):
    create_backup(tmp_path / "b.zip")
    with pytest.raises(ValidationError, match="exists already"):
        create_backup(tmp_path / "b.zip")
    with pytest.raises(ValidationError, match="has data already"):
        restore_backup(tmp_path / "b.zip")
    clear_site()
    default_storage.save(image.file.name, factories.make_uploaded_file("x", b"another's"))
    with pytest.raises(ValidationError, match="differs from the backup's"):
        restore_backup(tmp_path / "b.zip")
    assert open_file(image.file).read() == b"another's" and not User.objects.exists()


def test_invalid_backup_is_rejected_and_stores_nothing(image, tmp_path):
    def edit_manifest(**changes):
        return "manifest.json", lambda text: json.dumps(json.loads(text) | changes)

    path = tmp_path / "b.zip"
    create_backup(path)
    clear_site()
    for (member, transform), expected_message in [
        (("rows/campaign_user.jsonl", lambda rows: rows.replace(b"456789", b"456780")), "checksum"),
        ((f"files/{image.file}", bytes.upper), "checksum"),
        (edit_manifest(format=2), "Upgrade"),
        (edit_manifest(migrations=["runs.0099_later"]), "a later Poolhouse"),
        (edit_manifest(files=[]), "lacks the file"),
        (("manifest.json", lambda text: text.replace(b'"rows": 1,', b'"rows": 2,')), "2 rows"),
    ]:
        with pytest.raises(ValidationError, match=expected_message):
            restore_backup(rewrite_archive(path, member, transform))
        nonempty_tables = {table for table, rows in read_all_rows().items() if rows}
        assert nonempty_tables == {Permission._meta.db_table, ContentType._meta.db_table}
        assert not default_storage.exists(image.file.name)
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(ValidationError, match="damaged"):
        restore_backup(path)


def test_missing_file_is_reported_and_other_data_is_backed_up(image, tmp_path):
    default_storage.delete(image.file.name)
    assert create_backup(tmp_path / "b.zip").missing_files == [image.file.name]
    clear_site()
    assert restore_backup(tmp_path / "b.zip").missing_files == [image.file.name]
    assert Team.objects.get().name == SPECIAL_CHARACTERS
