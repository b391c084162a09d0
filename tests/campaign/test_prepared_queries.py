"""Prepared queries return what the same queryset returns through Django's own compilation."""

import random
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.contrib.auth.models import AnonymousUser
from django.contrib.sessions.backends.db import SessionStore as DjangoSessionStore
from django.db import IntegrityError, connection, transaction
from django.db.models import Count, Q
from django.urls import reverse
from django.utils import timezone
from django.utils.functional import SimpleLazyObject
from knox.models import AuthToken

from campaign.accounts.sessions import SessionStore
from campaign.accounts.users import issue_token
from campaign.common.prepared_queries import fetch_instances, insert_row, prepare_query
from campaign.models import AuditEvent, Campaign, Role, Topic, User
from tests.support import factories

pytestmark = pytest.mark.django_db


def build_topic_query(ids, identifiers, is_reversed):
    topics = Topic.objects.filter(Q(pk__in=ids) | Q(identifier__in=identifiers))
    topics = topics.select_related("track__campaign").annotate(text_count=Count("texts"))
    return topics.order_by("-pk" if is_reversed else "pk")


def describe_topics(topics):
    return [
        (topic.pk, topic.text_count, topic.track.grades, topic.track.campaign.slug)
        for topic in topics
    ]


def test_results_equal_the_queryset_for_lists_of_any_length():
    identifiers = [str(number) for number in range(8)]
    track = factories.make_track(factories.make_campaign(), topics=identifiers)
    ids = [*track.topics.values_list("pk", flat=True), 0, 2**40]
    select_topics, rng = prepare_query(build_topic_query), random.Random(1)
    row_counts = set()
    for _ in range(60):
        arguments = (
            rng.choices(ids, k=rng.choice([0, 1, 2, 3, 5, 65])),
            set(rng.choices([*identifiers, "%s", "'", ""], k=rng.choice([0, 1, 3]))),
            rng.random() < 0.5,
        )
        expected = describe_topics(build_topic_query(*arguments))
        assert describe_topics(select_topics(*arguments)) == expected
        assert describe_topics(fetch_instances(build_topic_query(*arguments))) == expected
        row_counts.add(len(expected))
    assert {0, 1, 8} <= row_counts


def test_query_for_visitors_is_compiled_once_and_never_answers_a_user():
    public = factories.make_campaign(slug="public", is_public=True)
    private = factories.make_campaign(slug="private", is_public=False)
    organizer, built_for = factories.make_user_with_role(private, "organizer"), []

    @prepare_query
    def select_campaigns(user):
        built_for.append(user)
        return Campaign.objects.visible_to(user).order_by("pk")

    assert select_campaigns(AnonymousUser()) == [public]
    assert select_campaigns(SimpleLazyObject(lambda: organizer)) == [public, private]
    assert select_campaigns(SimpleLazyObject(AnonymousUser)) == [public]
    assert built_for == [AnonymousUser(), organizer]


def test_instances_equal_those_that_django_builds():
    campaign = factories.make_campaign()
    factories.make_member(factories.make_team(campaign))
    factories.make_user_with_role(campaign, "assessor", languages=["de"])

    def build_role_query(campaign_id):
        roles = Role.objects.filter(campaign=campaign_id)
        return roles.select_related("team", "user").defer("user__name")

    def describe_instance(instance):
        if instance is None:
            return None
        related = {
            name: describe_instance(value) for name, value in instance._state.fields_cache.items()
        }
        return vars(instance) | {"_state": (instance._state.adding, instance._state.db, related)}

    expected = list(map(describe_instance, build_role_query(campaign.pk)))
    roles = prepare_query(build_role_query)(campaign.pk)
    assert list(map(describe_instance, roles)) == expected
    assert [role.team is None for role in roles] == [False, True]
    assert roles[0].user.name == User.objects.get(pk=roles[0].user_id).name


def test_sql_is_built_once_and_rows_are_read_each_time():
    user, build_count = factories.make_user("Ada"), 0

    @prepare_query
    def select_names(pk, before):
        nonlocal build_count
        build_count += 1
        return User.objects.filter(pk=pk, joined_at__lt=before).values_list("name", flat=True)

    assert select_names(user.pk, user.joined_at) == []
    # psycopg prepares a statement on the server only after several executions.
    for name in "abcdefgh":
        User.objects.update(name=name)
        assert select_names(user.pk, user.joined_at + timedelta(microseconds=1)) == [name]
    assert build_count == 1
    assert select_names(2**70, timezone.now()) == []


@pytest.mark.django_db(transaction=True)
def test_threads_get_their_own_results():
    users = [factories.make_user() for _ in range(4)]

    def load_emails(user):
        try:
            return {User.objects.get(pk=user.pk).email for _ in range(50)}
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as executor:
        assert list(executor.map(load_emails, users)) == [{user.email} for user in users]


def test_insert_row_stores_what_save_stores():
    campaign = factories.make_campaign()
    fields = {"campaign": campaign, "action": "a.b", "subject": "100%s", "details": {"é": [None]}}
    saved_event, inserted_event = AuditEvent.objects.create(**fields), AuditEvent(**fields)
    insert_row(inserted_event)
    columns = ["campaign", "actor", "action", "subject", "details"]
    expected = AuditEvent.objects.values(*columns).get(pk=saved_event.pk)
    assert AuditEvent.objects.values(*columns).get(pk=inserted_event.pk) == expected
    assert AuditEvent.objects.get(pk=inserted_event.pk).at == inserted_event.at >= saved_event.at


def test_failed_insert_rolls_back_its_transaction():
    email = factories.make_user().email
    with transaction.atomic():
        factories.make_user()
        with pytest.raises(IntegrityError):
            insert_row(User(email=email))
    assert User.objects.count() == 1


def test_session_from_the_stock_engine_is_valid_until_it_expires():
    session = DjangoSessionStore()
    session["name"] = "Ada"
    session.create()
    assert SessionStore(session.session_key).get("name") == "Ada"
    session.set_expiry(timezone.now())
    session.save()
    assert SessionStore(session.session_key).get("name") is None


def request_account(authorization):
    client = factories.create_client(None)
    return client.get(reverse("api:account"), HTTP_AUTHORIZATION=authorization).status_code


@pytest.mark.parametrize(
    "revoke",
    [
        lambda: AuthToken.objects.update(expiry=timezone.now()),
        lambda: AuthToken.objects.all().delete(),
        lambda: User.objects.update(is_active=False),
    ],
)
def test_revoked_token_is_refused_at_once(revoke):
    secret = issue_token(factories.make_user(), "script")[1]
    assert request_account(f"Token {secret}") == 200
    revoke()
    assert request_account(f"Token {secret}") == 401


@pytest.mark.parametrize("token", ["é", "a\0b", "0" * 64])
def test_malformed_token_is_refused(token):
    assert request_account(f"Token {token}") == 401
