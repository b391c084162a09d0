"""The OpenAPI schema."""

from django.core.management import call_command
from drf_spectacular.drainage import GENERATOR_STATS


def test_schema_is_valid_and_generated_without_warnings(db, tmp_path):
    GENERATOR_STATS.reset()
    call_command("spectacular", validate=True, fail_on_warn=True, file=tmp_path / "schema.yaml")


def test_schema_is_public(db, client):
    schema = client.get("/api/v1/schema/", headers={"Accept": "application/json"}).json()
    upload = schema["paths"]["/api/v1/campaigns/{campaign}/tasks/{task}/submissions/"]["post"]
    assert list(upload["requestBody"]["content"]) == ["multipart/form-data"]
    assert {"knoxApiToken": []} in upload["security"]
