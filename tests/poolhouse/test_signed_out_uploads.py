"""The response to an upload whose sender's session has ended."""

import pytest
from django.test import Client

from tests.support.factories import make_uploaded_file
from tests.support.requirements import ROOT

UPLOAD_URL = "/c/clef/tasks/mono/upload/"


@pytest.mark.parametrize("has_script", [False, True])
def test_upload_without_any_cookie_says_signed_out(db, has_script):
    client = Client(enforce_csrf_checks=True)
    if has_script:
        response = client.post(UPLOAD_URL, {"name": "run"}, headers={"Poolhouse-Upload": "true"})
    else:
        response = client.post(UPLOAD_URL, {"file": make_uploaded_file("run.txt", "1 a 1")})
    assert (response.status_code, response["Poolhouse-Signed-Out"]) == (403, "true")
    assert "You are signed out" in response.text


def test_api_upload_without_a_token_keeps_its_own_error(db, client):
    url = "/api/v1/campaigns/clef/tasks/mono/submissions/"
    assert client.post(url, {"file": make_uploaded_file("run.txt", "1 a 1")}).status_code == 401


def test_every_upload_form_has_the_failure_messages():
    sources = {path: path.read_text() for path in (ROOT / "templates").rglob("*.html")}
    upload_forms = [path for path, source in sources.items() if 'enctype="multipart' in source]
    assert len(upload_forms) >= 4
    assert [
        path for path in upload_forms if "forms/upload_progress.html" not in sources[path]
    ] == []
