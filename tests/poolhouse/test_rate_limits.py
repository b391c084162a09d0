"""Rate limits on uploads, token requests and token creation."""

from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from campaign.accounts.users import issue_token
from runs.models import Submission
from tests.poolhouse.uploads import RUN_TEXT, post_run
from tests.support import factories

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("isolated_storage")]


def test_uploads_and_dry_runs_share_limit_across_pages_and_api(task, member_client, settings):
    settings.UPLOADS_PER_MINUTE = 2
    assert [
        post_run(member_client, task, dry_run=dry_run).status_code for dry_run in (True, False)
    ] == [202, 202]
    Submission.objects.update(arrived_at=timezone.now() - timedelta(seconds=20))
    form = {"topic_language": "en", "construction": "manual", "modality": "text", "dry_run": "1"}
    form |= {
        "team": task.campaign.teams.get().pk,
        "file": factories.make_uploaded_file("run.txt", RUN_TEXT),
    }
    for response in (
        post_run(member_client, task),
        member_client.post(reverse("upload", args=task.url_args), form),
    ):
        assert response.status_code == 429 and 30 < int(response["Retry-After"]) <= 40
        assert "at most 2 a minute" in response.text
    other_client = factories.create_client(factories.make_member(task.campaign.teams.get()))
    assert post_run(other_client, task).status_code == 202
    Submission.objects.update(arrived_at=timezone.now() - timedelta(seconds=61))
    assert post_run(member_client, task).status_code == 202


def test_tokens_of_one_user_share_limit_and_sessions_are_unlimited(settings):
    settings.TOKEN_REQUESTS_PER_MINUTE = 2
    user, url = factories.make_user(), reverse("api:account")
    headers = [{"Authorization": f"Token {issue_token(user, 't')[1]}"} for _ in range(3)]
    responses = [
        factories.create_client(None).get(url, headers=token_headers) for token_headers in headers
    ]
    assert [response.status_code for response in responses] == [200, 200, 429]
    assert 0 < int(responses[-1]["Retry-After"]) <= 60
    assert {factories.create_client(user).get(url).status_code for _ in range(3)} == {200}


def test_token_creation_is_limited_to_twenty_per_minute():
    client = factories.create_client(factories.make_user())
    responses = [client.post(reverse("api:token-list"), {"name": "t"}) for _ in range(21)]
    assert [response.status_code for response in responses] == [201] * 20 + [429]
