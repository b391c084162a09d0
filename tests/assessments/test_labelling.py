"""Labelling a pool on the site, against the loopback mock of the chat API."""

import logging
from datetime import timedelta

import pytest
from django.core.exceptions import ValidationError
from django.urls import reverse
from django.utils import timezone

from assessments.adaptive.plans import request_adaptive_build
from assessments.labelling import job as job_module
from assessments.labelling import start
from assessments.labelling.permissions import set_permissions
from assessments.labelling.start import preview_labelling, start_labelling
from assessments.models import JudgmentImport, Labelling, LabellingPermission, ModelReply, PoolItem
from campaign.deletion.plans import delete_object, plan_deletion
from campaign.jobs import run_pending_jobs
from campaign.jobs.heartbeats import get_required_queues
from campaign.jobs.queue import cancel_job, retry_job
from campaign.jobs.runner import run_next_job
from campaign.models import AuditEvent, Job
from campaign.storage.files import load_table
from cranfield.labelling.endpoint import ModelEndpoint
from poolhouse.backups.tables import get_backup_models, serialize_rows
from tests.support import factories
from tests.support.chat_server import (
    API_KEY,
    MODEL,
    build_completion,
    build_error,
    run_chat_server,
    shorten_retry_delays,
)
from tests.support.form_posts import read_form_values
from tests.support.judgments import (
    create_qrels_version,
    get_or_create_pool_item,
    get_track_url,
    import_test_judgments,
    make_graded_track,
    make_judgment,
    read_version_grades,
)
from tests.support.pools import make_run
from tests.support.search import add_documents

TEXTS = {f"d{index}": f"grade {index % 3} of text {index}" for index in range(6)}
EXPECTED_GRADES = {("1", f"d{index}"): index % 3 for index in range(6)}


@pytest.fixture
def server(settings, monkeypatch):
    shorten_retry_delays(monkeypatch)
    monkeypatch.setattr(job_module, "CHECK_INTERVAL_SECONDS", 0)
    with run_chat_server() as server:
        settings.MODEL_ENDPOINT = ModelEndpoint(server.url, API_KEY)
        yield server


@pytest.fixture
def track(db, server):
    track = make_graded_track(guidelines="Recipes do not count.", topics_release_at=None)
    add_pooled_documents(track, TEXTS)
    allow(track)
    return track


@pytest.fixture
def organizer_client(track):
    return factories.create_client(factories.make_user_with_role(track.campaign, "organizer"))


def add_pooled_documents(track, texts):
    add_documents(track.get_collections().first(), texts)
    for document in texts:
        get_or_create_pool_item(track, "1", document)


def allow(track, collections=("news",), unreleased_topics=True):
    set_permissions(track, collections=collections, unreleased_topics=unreleased_topics, actor=None)


def queue_labelling(track, **options):
    return start_labelling(track, actor=None, **{"model": MODEL, "concurrency": 1} | options)


def finish_labelling(labelling):
    run_pending_jobs()
    return Labelling.objects.get(pk=labelling.pk)


def run_labelling(track, **options):
    return finish_labelling(queue_labelling(track, **options))


def read_grades(source):
    return {(topic, document): grade for topic, document, grade in load_table(source.file).rows()}


def call_after_replies(monkeypatch, reply_count, action):
    """Call `action` once in the job's thread, when `reply_count` replies are stored."""
    poll, pending_actions = job_module.AttemptMonitor.poll, [action]

    def poll_after_action(monitor):
        if pending_actions and ModelReply.objects.count() >= reply_count:
            pending_actions.pop()()
        poll(monitor)

    monkeypatch.setattr(job_module.AttemptMonitor, "poll", poll_after_action)


def test_labels_become_a_model_source_outside_default_qrels(track, server, organizer_client):
    make_judgment(PoolItem.objects.get(document="d0"), 2)
    import_test_judgments(track, "2 0 d0 1\n")
    labelling = run_labelling(track, prompt="Be strict.")
    source = labelling.source
    assert (source.name, source.is_model, read_grades(source)) == (MODEL, True, EXPECTED_GRADES)
    assert (labelling.requests, labelling.prompt_tokens, labelling.reply_tokens) == (6, 600, 36)
    assert (labelling.job.done, labelling.job.total) == (6, 6)
    request = server.requests[0]
    assert request.instructions == labelling.instructions
    assert "Recipes do not count." in request.instructions
    assert all(f"{grade} = {label}" in request.instructions for grade, label in track.grade_scale)
    assert request.data["topic"]["title"] == "Topic 1"
    page = organizer_client.get(get_track_url("judgment-source", track, source.pk)).text
    assert all(text in page for text in ("Model-labelled", "Be strict.", "judge-v1", "json_schema"))
    assert ("1", "d1") not in read_version_grades(create_qrels_version(track))
    version = create_qrels_version(track, sources=["assessors", MODEL])
    assert read_version_grades(version) == EXPECTED_GRADES | {("1", "d0"): 2}


def test_adaptive_pool_is_labelled_with_all_candidates(db, server):
    track = make_graded_track()
    add_documents(track.get_collections().first(), TEXTS)
    allow(track)
    for documents in ("d0 d1 d2 d3", "d5 d4 d3 d2"):
        make_run(track, {"1": documents})
    request_adaptive_build(track, depth=4, judgments=2, actor=None)
    run_pending_jobs()
    assert PoolItem.objects.count() <= 2
    assert read_grades(run_labelling(track).source) == EXPECTED_GRADES


def test_items_without_grade_are_counted_and_shown(track, organizer_client):
    add_pooled_documents(track, {text: text for text in ("9", "prose", "refuse", "truncate")})
    add_pooled_documents(track, {"overlong": "overlong"})
    get_or_create_pool_item(track, "1", "absent")
    labelling = run_labelling(track)
    assert read_grades(labelling.source) == EXPECTED_GRADES
    assert labelling.outcomes == {"graded": 6} | dict.fromkeys(
        ["off_scale", "unusable", "refused", "truncated", "failed", "no_text"], 1
    )
    page = organizer_client.get(labelling.get_absolute_url()).text
    assert "&lt;b&gt;Quite&lt;/b&gt; relevant" in page
    assert "<dt>Off the scale</dt><dd>1</dd>" in page and "Maximum context length" in page


def test_labelling_without_any_grade_creates_no_source(track, server):
    server.respond = lambda request: build_completion("No idea")
    labelling = run_labelling(track)
    assert (labelling.job.state, labelling.source) == ("refused", None)
    assert labelling.outcomes == {"unusable": 6}


def test_trial_prefers_judged_items_and_its_replies_are_reused(track, server, organizer_client):
    import_test_judgments(track, "1 0 d4 0\n1 0 d5 1\n")
    url = get_track_url("api:labelling-list", track)
    response = organizer_client.post(url, {"model": MODEL, "trial_size": 2}, format="json")
    assert response.status_code == 202
    run_pending_jobs()
    trial = organizer_client.get(f"{url}{response.json()['id']}/").json()
    rows = [(row["document"], row["grade"], row["human_grade"]) for row in trial["examples"]]
    assert (rows, trial["source"]) == ([("d4", 1, 0), ("d5", 2, 1)], None)
    preview = organizer_client.post(f"{url}preview/", {"model": MODEL}, format="json").json()
    assert (preview["estimate"]["cached_items"], preview["estimate"]["requests"]) == (2, 4)
    assert preview["replaced_source"] is None
    assert run_labelling(track).requests == 4
    assert len(server.requests) == 6


def test_estimate_of_a_large_pool_is_extrapolated(track, monkeypatch):
    exact_estimate = preview_labelling(track, model=MODEL).labelling.estimate
    monkeypatch.setattr(start, "ESTIMATE_SAMPLE_SIZE", 2)
    preview = preview_labelling(track, model=MODEL)
    assert preview.is_sampled and preview.labelling.estimate == exact_estimate


def test_page_starts_only_after_an_estimate_for_the_same_options(track, organizer_client):
    url = get_track_url("labelling-new", track)
    values = read_form_values(organizer_client.get(url)) | {"model": MODEL}
    response = organizer_client.post(url, values)
    assert "Expected cost" in response.text
    values["start"] = response.context["form"].compute_digest()
    assert "Expected cost" in organizer_client.post(url, values | {"prompt": "Other."}).text
    assert not Labelling.objects.exists()
    assert organizer_client.post(url, values).url == Labelling.objects.get().get_absolute_url()
    run_pending_jobs()
    assert (
        "replaces the model source “judge”"
        in organizer_client.post(url, values | {"start": ""}).text
    )


def test_cap_keeps_partial_labels_and_next_labelling_continues(track, server, organizer_client):
    labelling = run_labelling(track, max_requests=4)
    assert (labelling.outcomes, labelling.source.judgments) == ({"graded": 4, "capped": 2}, 4)
    source_url = get_track_url("judgment-source", track, labelling.source_id)
    assert "gave no grade to 2 of 6 items" in organizer_client.get(source_url).text
    assert read_grades(run_labelling(track).source) == EXPECTED_GRADES
    assert JudgmentImport.objects.current(track, "test").count() == 1
    assert len(server.requests) == 6


def test_edited_topic_is_labelled_again(track):
    run_labelling(track)
    assert run_labelling(track).requests == 0
    track.topics.get(identifier="1").texts.update(narrative="Only floods.")
    assert run_labelling(track).requests == 6


def test_crashed_job_resumes_within_its_cap(track, server, monkeypatch):
    def crash():
        raise SystemExit

    call_after_replies(monkeypatch, 2, crash)
    labelling = queue_labelling(track, max_requests=5)
    with pytest.raises(SystemExit):
        run_pending_jobs()
    Job.objects.update(available_at=timezone.now())
    assert finish_labelling(labelling).outcomes == {"graded": 5, "capped": 1}
    assert len(server.requests) == 5


def test_cancelled_job_stops_and_retry_pays_only_for_the_rest(track, server, monkeypatch):
    labelling = queue_labelling(track)
    call_after_replies(monkeypatch, 2, lambda: cancel_job(labelling.job, actor=None))
    labelling = finish_labelling(labelling)
    assert (labelling.job.state, labelling.source, len(server.requests)) == ("cancelled", None, 2)
    retry_job(labelling.job, actor=None)
    assert read_grades(finish_labelling(labelling).source) == EXPECTED_GRADES
    assert len(server.requests) == 6


def test_long_job_has_its_own_queue_and_pauses_for_a_trial(track, server, monkeypatch):
    monkeypatch.setattr(job_module, "MIN_TIME_SLICE_SECONDS", 0)
    monkeypatch.setattr(job_module, "TIME_SLICE_FACTOR", 0)
    labelling = queue_labelling(track)
    trial = queue_labelling(track, prompt="Be strict.", trial_size=1)
    assert not run_next_job("bulk") and not run_next_job("scoring")
    for _attempt in range(2):
        run_next_job("labelling")
    assert [request.instructions for request in server.requests] == [
        labelling.instructions,
        trial.instructions,
    ]
    assert read_grades(finish_labelling(labelling).source) == EXPECTED_GRADES
    assert len(server.requests) == 7


def test_job_pauses_before_its_timeout_without_using_attempts(track, server, monkeypatch):
    initialize = job_module.AttemptMonitor.__init__

    def start_three_hours_ago(monitor, *args):
        initialize(monitor, *args)
        monitor.started_at -= 3 * 3600

    monkeypatch.setattr(job_module.AttemptMonitor, "__init__", start_three_hours_ago)
    labelling = run_labelling(track)
    assert labelling.job.attempts > Job().attempts_allowed
    assert (read_grades(labelling.source), len(server.requests)) == (EXPECTED_GRADES, 6)


def test_same_model_and_prompt_never_run_at_once(track, server):
    cancelled_job = queue_labelling(track).job
    with pytest.raises(ValidationError, match="is unfinished"):
        queue_labelling(track, name="again")
    cancel_job(cancelled_job, actor=None)
    lease_end = timezone.now() + timedelta(minutes=1)
    running_job = queue_labelling(track, name="again").job
    Job.objects.filter(pk=running_job.pk).update(state="running", available_at=lease_end)
    retry_job(cancelled_job, actor=None)
    run_pending_jobs()
    assert (Job.objects.get(pk=cancelled_job.pk).state, server.requests) == ("queued", [])


@pytest.mark.parametrize(
    ("change", "expected_message"),
    [
        (lambda track: allow(track, collections=[]), "restricted collection “news”"),
        (lambda track: allow(track, unreleased_topics=False), "unreleased topics"),
        (lambda track: LabellingPermission.objects.update(host="localhost"), "must allow"),
        (
            lambda track: track.tasks.get().collections.add(
                factories.make_collection(track.campaign, "later")
            ),
            "restricted collection “later”",
        ),
    ],
)
def test_permissions_are_checked_at_start_and_in_the_job(track, server, change, expected_message):
    labelling = queue_labelling(track)
    change(track)
    job = finish_labelling(labelling).job
    assert job.state == "refused" and expected_message in job.error
    with pytest.raises(ValidationError, match=expected_message):
        queue_labelling(track, trial_size=1)
    assert server.requests == []


def test_withdrawn_permission_stops_a_running_job(track, server, monkeypatch):
    call_after_replies(monkeypatch, 2, lambda: allow(track, collections=[]))
    assert (run_labelling(track).job.state, len(server.requests)) == ("refused", 2)


def test_open_collection_and_released_topics_need_no_permission(track):
    allow(track, [], False)
    track.get_collections().update(is_restricted=False)
    track.topics_release_at = factories.get_time_from_now(-1)
    track.save()
    assert run_labelling(track).job.state == "done"


def test_permissions_are_set_by_page_and_api_and_audited(track, organizer_client):
    url = get_track_url("api:labelling-permissions", track)
    organizer_client.post(get_track_url("labelling-permissions", track), {"collections": "news"})
    body = {"collections": ["news"], "unreleased_topics": False}
    assert organizer_client.get(url).json() == body | {"host": "127.0.0.1"}
    event = AuditEvent.objects.filter(action="labelling_permissions.changed").latest("pk")
    assert event.details["unreleased_topics"] == [True, False]
    assert organizer_client.put(url, body | {"collections": ["x"]}, "json").status_code == 400
    assert organizer_client.put(url, body | {"collections": []}, "json").json()["collections"] == []


def test_nothing_is_sent_without_an_endpoint(track, server, settings, organizer_client):
    labelling = queue_labelling(track)
    assert "labelling" in get_required_queues()
    settings.MODEL_ENDPOINT = None
    assert "labelling" not in get_required_queues()
    assert "no model endpoint" in finish_labelling(labelling).job.error
    assert "no model endpoint" in organizer_client.get(get_track_url("labellings", track)).text
    assert server.requests == []


@pytest.mark.parametrize(
    "options",
    [
        {"url": "http://127.0.0.1/v1"},
        {"name": "Assessors"},
        {"name": "outside"},
        {"concurrency": 65},
        {"trial_size": 0},
        {"max_requests": 0},
    ],
)
def test_invalid_option_is_rejected_by_name(track, organizer_client, options):
    import_test_judgments(track, "1 0 d0 1\n")
    url = get_track_url("api:labelling-list", track)
    response = organizer_client.post(url, {"model": MODEL} | options, format="json")
    assert (response.status_code, list(response.json())) == (400, list(options))
    assert not Labelling.objects.exists()


def test_human_source_imported_meanwhile_is_not_replaced(track):
    labelling = queue_labelling(track)
    human_source, _report, _is_new = import_test_judgments(track, "1 0 d0 1\n", name=MODEL)
    assert finish_labelling(labelling).job.state == "refused"
    assert JudgmentImport.objects.current(track, "test").get() == human_source


def test_topic_recreated_during_the_job_gets_no_labels(track, monkeypatch):
    def recreate_topic():
        track.topics.get(identifier="1").delete()
        factories.make_topic(track, "1", "Another subject")

    get_or_create_pool_item(track, "2", "d1")
    call_after_replies(monkeypatch, 2, recreate_topic)
    assert read_grades(run_labelling(track).source) == {("2", "d1"): 1}


@pytest.mark.parametrize(
    "remove_data",
    [
        lambda track: track.tasks.get().collections.clear(),
        lambda track: track.topics.filter(identifier="1").update(state="rejected"),
        lambda track: track.topics.filter(identifier="1").update(split="training"),
        lambda track: track.topics.all().delete(),
    ],
)
@pytest.mark.parametrize("trial_size", [None, 6])
def test_data_that_left_the_track_is_not_sent(track, server, monkeypatch, remove_data, trial_size):
    call_after_replies(monkeypatch, 2, lambda: remove_data(track))
    labelling = run_labelling(track, trial_size=trial_size)
    assert (len(server.requests), labelling.source) == (2, None)
    assert labelling.job.state == ("done" if trial_size else "refused")


def test_topic_edited_during_the_job_is_labelled_with_its_new_text(track, server, monkeypatch):
    def edit_topic():
        track.topics.get(identifier="1").texts.update(title="Floods")
        track.topics.filter(identifier="1").update(revision=2)

    call_after_replies(monkeypatch, 2, edit_topic)
    assert read_grades(run_labelling(track).source) == EXPECTED_GRADES
    titles = [request.data["topic"]["title"] for request in server.requests]
    assert titles == ["Topic 1"] * 2 + ["Floods"] * 6


def test_source_newer_than_the_request_is_not_replaced(track, server):
    cancelled_labelling = queue_labelling(track, prompt="Be strict.", max_requests=1)
    with pytest.raises(ValidationError, match="will create the source “judge”"):
        queue_labelling(track)
    cancel_job(cancelled_labelling.job, actor=None)
    source = run_labelling(track).source
    retry_job(cancelled_labelling.job, actor=None)
    assert "was not replaced" in finish_labelling(cancelled_labelling).job.error
    assert JudgmentImport.objects.current(track, "test").get() == source
    assert len(server.requests) == 6


def test_track_deletion_lists_and_removes_labelling_data(track):
    run_labelling(track)
    plan = plan_deletion(track)
    assert "cached replies of a model: 6" in plan.format_confirmation_request()
    delete_object(track, track.campaign, actor=None, confirmed=plan.total)
    assert not any(model.objects.exists() for model in (Labelling, LabellingPermission, ModelReply))


def test_key_and_url_are_in_no_page_log_or_backup(track, server, organizer_client, caplog):
    caplog.set_level(logging.DEBUG)
    echo = f"Bearer {API_KEY}"
    server.script = [build_completion(echo), build_error(400, f"{echo} {server.url}")]
    server.script += [build_error(404, echo)]
    labelling = run_labelling(track)
    assert labelling.job.state == "refused" and len(labelling.examples) == 2
    urls = [labelling.get_absolute_url(), labelling.job.get_absolute_url()]
    urls += [get_track_url(name, track) for name in ("labellings", "api:labelling-list")]
    urls += [reverse("audit-log", args=[track.campaign.slug])]
    texts = [caplog.text, *(organizer_client.get(url).text for url in urls)]
    for model in get_backup_models().values():
        texts += ["".join(rows) for rows in serialize_rows(model, "default")]
    assert sum("Bearer [redacted]" in text for text in texts) >= 5
    assert not any(API_KEY in text or server.url in text for text in texts)
