"""Request every track and task URL for a question answering and a generated-answer track."""

from django.urls import reverse

from assessments.assignments.manual import create_assignment
from assessments.models import PoolItem
from assessments.pools.build import build_pool
from campaign.jobs import run_pending_jobs
from runs.models import Run
from runs.releases.publish import release_results
from tests.access.fixtures import build_campaign_fixture, enter_phase
from tests.access.rules import large_collections
from tests.access.rules.qa import SECRETS
from tests.access.test_every_url import RULE_MODULES, send_and_roll_back
from tests.support.factories import create_client


def test_answer_track_urls_return_no_server_error_and_leak_no_secret(db):
    site = build_campaign_fixture()
    for module in RULE_MODULES.values():
        if hasattr(module, "populate_fixture"):
            module.populate_fixture(site)
    large_collections.enter_phase("secret", site)
    enter_phase("embargo", site)
    qa = site.qa
    release_results(qa.track, [qa.task], audience="participants", actor=None)
    site.track, site.task, site.assignment = qa.track, qa.task, qa.assignments["1"]
    site.topic, site.version = site.assignment.topic, qa.track.qrels_versions.get()
    site.item = PoolItem.objects.filter(topic=site.topic).first()
    site.run = Run.objects.get(name="worked")
    check_track_urls(site, "/qa", SECRETS)

    rag = site.rag_results
    build_pool(rag.track, rejudge_imported=True, actor=None)
    run_pending_jobs()
    release_results(rag.track, [rag.task], audience="participants", actor=None)
    site.track, site.task, site.version = rag.track, rag.task, rag.track.qrels_versions.get()
    site.topic, site.run = rag.track.topics.get(identifier="1"), rag.runs["partial"]
    site.assignment = create_assignment(site.topic, "en", site.users["assessor"], actor=None)
    site.item = PoolItem.objects.filter(topic=site.topic).first()
    check_track_urls(site, "/generated", ["missed-canary"])


def check_track_urls(site, path_part, secrets):
    """Request the URLs that contain `path_part`. The release gives the member no qrels."""
    site.submission = site.run.submission
    organizer, member = (create_client(site.users[role]) for role in ("organizer", "member"))
    violations, organizer_text = [], ""
    for name, rule in (entry for module in RULE_MODULES.values() for entry in module.RULES.items()):
        path = reverse(name, args=rule.arguments(site))
        if path_part not in path:
            continue
        for url in (f"{path}?{query}" for query in ("", *rule.queries)):
            organizer.raise_request_exception = False
            response, text = send_and_roll_back(organizer, "get", url)
            organizer_text += text
            violations += [f"{url} fails"] if response.status_code >= 500 else []
            text = send_and_roll_back(member, "get", url)[1] if response.status_code < 500 else ""
            violations += [f"{url} shows {secret}" for secret in secrets if secret in text]
    assert not violations, "\n".join(violations)
    assert [secret for secret in secrets if secret not in organizer_text] == []
