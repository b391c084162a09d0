"""Collections, documents and topics."""

from campaign.documents.imports import import_documents
from campaign.jobs import run_pending_jobs
from campaign.topics.images import add_images
from campaign.topics.workflow import propose_topic, review_topic, save_topic_text
from tests.access.matrix import (
    ASSESSORS,
    CAMPAIGN_USERS,
    COMPETITORS,
    EVERYONE,
    MANAGERS,
    ORGANIZERS,
    OVERSEERS,
    TRANSLATORS,
    AccessRule,
    allow_from_phase,
    get_campaign_args,
    get_track_args,
)
from tests.support import factories
from tests.support.media import PNG

RELEASED = allow_from_phase("open", CAMPAIGN_USERS, before=MANAGERS)
AUTHOR = MANAGERS | {"assessor"}
DOWNLOADERS = ORGANIZERS | COMPETITORS
SECRETS = {
    "open-wording": DOWNLOADERS,
    "assessors-proposal": AUTHOR,
    "review-remark": AUTHOR,
    "managers-remark": MANAGERS,
    "rejected-topic": MANAGERS,
    "training-topic": TRANSLATORS,
    "example-pixels": RELEASED,
    # The judging screen shows an assigned assessor every text of the topic.
    "draft-translation": TRANSLATORS | {"assessor"},
}


def populate_fixture(campaign_fixture):
    organizer, track = campaign_fixture.users["organizer"], campaign_fixture.track
    campaign_fixture.open_collection = factories.make_collection(
        campaign_fixture.campaign, "open", is_restricted=False
    )
    records = factories.make_uploaded_file(
        "open.jsonl", '{"id": "o", "text": "open-wording", "image": "o.png"}'
    )
    import_documents(
        campaign_fixture.open_collection,
        [records, factories.make_uploaded_file("o.png", PNG)],
        actor=organizer,
    )
    run_pending_jobs()
    text_fields = {"title": "assessors-proposal"}
    campaign_fixture.own_proposal = propose_topic(
        track, text_fields, language="en", actor=campaign_fixture.users["assessor"]
    )
    review_topic(campaign_fixture.own_proposal, comment="review-remark", actor=organizer)
    review_topic(campaign_fixture.topic, comment="managers-remark", actor=organizer)
    factories.make_topic(track, "rejected", "rejected-topic", state="rejected")
    factories.make_topic(track, "training", "training-topic", split="training")
    draft = {"version": 0, "original_version": 1, "is_final": False}
    save_topic_text(
        campaign_fixture.topic, "de", {"title": "draft-translation"}, **draft, actor=organizer
    )
    (campaign_fixture.proposal_image,) = add_images(
        campaign_fixture.own_proposal, [factories.make_uploaded_file("a.png", PNG)], actor=organizer
    )
    other_topic = track.topics.get(identifier="2")
    (campaign_fixture.example,) = add_images(
        other_topic,
        [factories.make_uploaded_file("b.png", PNG + b"example-pixels")],
        actor=organizer,
    )


def get_restricted_collection_args(campaign_fixture):
    return [*campaign_fixture.collection.url_args]


def get_open_collection_args(campaign_fixture):
    return [*campaign_fixture.open_collection.url_args]


def get_replacement_args(campaign_fixture):
    return [*get_restricted_collection_args(campaign_fixture), campaign_fixture.comparison_job.pk]


def get_batch_args(campaign_fixture):
    return [
        *get_restricted_collection_args(campaign_fixture),
        campaign_fixture.collection.batches.first().pk,
    ]


def get_media_args(campaign_fixture):
    return [*get_open_collection_args(campaign_fixture), "image"]


def get_topic_args(campaign_fixture):
    return [*campaign_fixture.topic.url_args]


def get_proposal_args(campaign_fixture):
    return [*campaign_fixture.own_proposal.url_args]


def get_example_image_args(campaign_fixture):
    return [*get_track_args(campaign_fixture), campaign_fixture.example.pk]


LIST_QUERIES = ("state=proposed", "state=rejected", "split=training", "language=de", "search=topic")
DOWNLOAD_QUERIES = (
    "language=en",
    "language=de",
    "language=en&split=training",
    "language=en&task=mono",
)
LOOKUP_QUERIES = ("id=DOCID-1", "id=o")

RULES = {
    "collections": AccessRule(get_campaign_args, get=EVERYONE),
    "collection-new": AccessRule(get_campaign_args, get=ORGANIZERS, post=ORGANIZERS),
    "collection": AccessRule(get_restricted_collection_args, get=EVERYONE),
    "collection-settings": AccessRule(
        get_restricted_collection_args, get=ORGANIZERS, post=ORGANIZERS
    ),
    "collection-delete": AccessRule(get_open_collection_args, get=ORGANIZERS, post=ORGANIZERS),
    "collection-download": AccessRule(get_open_collection_args, get=DOWNLOADERS),
    "document-import-new": AccessRule(
        get_restricted_collection_args, get=ORGANIZERS, post=ORGANIZERS
    ),
    "document-preview": AccessRule(get_restricted_collection_args, post=ORGANIZERS),
    "api:document-preview": AccessRule(get_restricted_collection_args, post=ORGANIZERS),
    "document-replacement": AccessRule(get_replacement_args, get=ORGANIZERS, post=ORGANIZERS),
    "api:document-replacement": AccessRule(
        get_replacement_args, post=ORGANIZERS, delete=ORGANIZERS
    ),
    "document-import": AccessRule(get_batch_args, get=ORGANIZERS),
    "document-import-delete": AccessRule(get_batch_args, get=ORGANIZERS, post=ORGANIZERS),
    "documents": AccessRule(get_restricted_collection_args, get=ORGANIZERS, queries=LOOKUP_QUERIES),
    # Requires a document id. tests/campaign/test_documents.py tests access with one.
    "collection-media": AccessRule(get_media_args, queries=LOOKUP_QUERIES),
    "topics": AccessRule(get_track_args, get=CAMPAIGN_USERS, queries=LIST_QUERIES),
    "topics-upload": AccessRule(get_track_args, get=MANAGERS, post=MANAGERS),
    "topics-delete": AccessRule(get_track_args, get=OVERSEERS, post=OVERSEERS),
    "api:topic-delete": AccessRule(get_track_args, post=OVERSEERS),
    "topics-release": AccessRule(get_track_args, post=MANAGERS),
    "topics-download": AccessRule(get_track_args, get=CAMPAIGN_USERS, queries=DOWNLOAD_QUERIES),
    "topic-propose": AccessRule(
        get_track_args, get=MANAGERS | ASSESSORS, post=MANAGERS | ASSESSORS
    ),
    "topic": AccessRule(get_topic_args, get=RELEASED),
    "topic-text": AccessRule(get_proposal_args, get=AUTHOR, post=AUTHOR, queries=("language=de",)),
    "topic-review": AccessRule(get_proposal_args, post=AUTHOR),
    "topic-move": AccessRule(get_proposal_args, post=MANAGERS),
    "topic-images": AccessRule(get_proposal_args, post=AUTHOR),
    "topic-delete": AccessRule(get_topic_args, get=OVERSEERS, post=OVERSEERS),
    "topic-image": AccessRule(get_example_image_args, get=RELEASED),
    "topic-image-delete": AccessRule(
        lambda campaign_fixture: [
            *get_track_args(campaign_fixture),
            campaign_fixture.proposal_image.pk,
        ],
        post=AUTHOR,
    ),
    "api:collection-list": AccessRule(get_campaign_args, get=EVERYONE, post=ORGANIZERS),
    "api:collection-detail": AccessRule(
        get_restricted_collection_args, get=EVERYONE, patch=ORGANIZERS, delete=ORGANIZERS
    ),
    "api:collection-download": AccessRule(get_restricted_collection_args, get=ORGANIZERS),
    "api:collection-media": AccessRule(get_media_args, queries=LOOKUP_QUERIES),
    "api:document-list": AccessRule(
        get_restricted_collection_args, get=ORGANIZERS, queries=LOOKUP_QUERIES
    ),
    "api:document-import-list": AccessRule(
        get_restricted_collection_args, get=ORGANIZERS, post=ORGANIZERS
    ),
    "api:document-import-detail": AccessRule(get_batch_args, get=ORGANIZERS, delete=ORGANIZERS),
    "api:document-import-preview": AccessRule(get_batch_args, get=ORGANIZERS),
    "api:topic-list": AccessRule(
        get_track_args, get=CAMPAIGN_USERS, post=MANAGERS | ASSESSORS, queries=LIST_QUERIES
    ),
    "api:topic-detail": AccessRule(get_topic_args, get=RELEASED, patch=MANAGERS, delete=OVERSEERS),
    "api:topic-import": AccessRule(get_track_args, post=MANAGERS),
    "api:topic-release": AccessRule(get_track_args, post=MANAGERS),
    "api:topics-download": AccessRule(get_track_args, get=CAMPAIGN_USERS, queries=DOWNLOAD_QUERIES),
    "api:topic-text": AccessRule(
        lambda campaign_fixture: [*get_proposal_args(campaign_fixture), "en"], put=AUTHOR
    ),
    "api:topic-comment-list": AccessRule(get_proposal_args, get=AUTHOR, post=AUTHOR),
    "api:topic-image-list": AccessRule(get_topic_args, post=MANAGERS),
    "api:topic-image-detail": AccessRule(
        lambda campaign_fixture: [
            *campaign_fixture.example.topic.url_args,
            campaign_fixture.example.pk,
        ],
        get=RELEASED,
        delete=MANAGERS,
    ),
}
