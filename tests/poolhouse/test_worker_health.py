"""Reporting of queues that have no worker."""

from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from campaign.jobs import heartbeats
from campaign.models import Heartbeat, Job
from runs.models import Submission
from tests.poolhouse.uploads import post_run
from tests.support import factories

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("isolated_storage")]


def test_missing_worker_is_reported_to_organizers_participants_and_health_check(
    task, member_client, client
):
    organizer = factories.create_client(factories.make_user_with_role(task.campaign, "organizer"))
    receipt_url = post_run(member_client, task).json()["receipt"]
    Submission.objects.update(arrived_at=timezone.now() - timedelta(seconds=10))
    jobs_url, job_url = reverse("jobs", args=["clef"]), Job.objects.get().get_absolute_url()
    heartbeats.record_heartbeat(["checks", "scoring", "bulk"])
    assert "worker is missing" not in organizer.get(jobs_url).text + organizer.get(job_url).text
    assert "paused" not in member_client.get(receipt_url).text
    assert client.get("/healthz?workers").status_code == 200

    Heartbeat.objects.filter(queue="checks").update(seen_at=factories.get_time_from_now(-0.01))
    assert all("worker is missing" in organizer.get(url).text for url in (jobs_url, job_url))
    assert "no need to send it again" in member_client.get(receipt_url).text
    assert client.get("/healthz").status_code == 200
    assert client.get("/healthz?workers").text == "no worker for checks\n"
    queues = organizer.get(reverse("api:queues", args=["clef"])).json()
    assert [(queue["workers"], queue["waiting"]) for queue in queues] == [(0, 1), (1, 0), (1, 0)]
