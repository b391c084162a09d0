"""Deployment checks and administrative commands, run as subprocesses."""

from tests.support.requirements import ROOT
from tests.support.servers import SiteRunner, run_postgresql_server


def test_deployment_checks_pass_with_public_url(tmp_path):
    result = SiteRunner(tmp_path, POOLHOUSE_URL="https://example.org").run(
        "manage", "check", "--deploy"
    )
    assert "no issues (0 silenced)" in result.stdout, result.stderr


def test_s3_without_keys_is_rejected_before_any_request(tmp_path):
    result = SiteRunner(tmp_path, POOLHOUSE_S3_URL="http://127.0.0.1:9/bucket").run("serve")
    assert result.returncode == 2 and "POOLHOUSE_S3_ACCESS_KEY" in result.stderr


def test_backup_moves_site_from_sqlite_to_postgresql_with_same_results(tmp_path):
    sqlite_site, backup_path = SiteRunner(tmp_path / "old"), tmp_path / "site.zip"
    load_result = sqlite_site.run("load", ROOT / "poolhouse/demo/data/campaign.toml")
    campaign = load_result.stderr.rpartition("Loaded ")[2].partition(".")[0]
    assert sqlite_site.run("backup", backup_path).returncode == 0
    with run_postgresql_server() as database_url:
        postgresql_site = SiteRunner(tmp_path / "new", DATABASE_URL=database_url)
        restore_result = postgresql_site.run("restore", backup_path)
        assert restore_result.returncode == 0, restore_result.stderr
        before, after = (
            site.run("results", campaign, "multi").stdout for site in (sqlite_site, postgresql_site)
        )
    assert before == after and "bm25-td-dict" in after


def test_sign_in_link_command_works_on_uninitialized_site(tmp_path):
    result = SiteRunner(tmp_path).run("manage", "sign_in_link", "ada@example.org", "--admin")
    assert result.returncode == 0 and result.stdout.startswith("/"), result.stderr
