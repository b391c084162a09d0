"""Views for an assessor's assignment list, the judging screen and its media files."""

from typing import Any

from django.contrib import messages
from django.db.models import Case, Q, When
from django.http import FileResponse, Http404, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.templatetags.static import static
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from assessments.assignments.queries import (
    annotate_assignments,
    expects_more_items,
    get_user_assignments,
    has_open_items,
    has_own_grade,
    is_fully_judged,
    list_annotated_assignments,
    list_assignment_documents,
)
from assessments.judgments.item_access import ItemAccess
from assessments.judgments.postgresql_jit import disable_jit
from assessments.judgments.save import MAX_COMMENT_LENGTH, MAX_PASSAGE_LENGTH
from assessments.judgments.subtopics import list_subtopic_choices
from assessments.models import Assignment, PoolItem
from assessments.rendering.documents import (
    MAX_CUSTOM_TERMS_LENGTH,
    MEDIA_KINDS,
    build_displays,
    render_displays,
)
from assessments.rendering.grade_labels import get_localized_grade_scale
from assessments.track_types import get_judging_scheme
from campaign.http.media import serve_track_media, set_private_cache_control
from campaign.models import Campaign, Role, Track
from campaign.storage.files import open_file
from campaign.teams.agreements import must_accept_agreement, require_accepted_agreement
from campaign.views.agreement_redirect import redirect_to_agreement
from campaign.views.base import (
    AuthenticatedHttpRequest,
    paginate_rows,
    render_page,
)
from cranfield.formats.topics.subtopics import SUBTOPIC_FIELD
from cranfield.qa.answers import build_item_name

# Documents embedded in the page, which can be judged before any API request completes.
PRELOADED_DOCUMENT_COUNT = 5


def get_assessor_campaign_or_404(request: AuthenticatedHttpRequest, slug: str) -> Campaign:
    campaigns = Campaign.objects.joined_by(request.user, Role.Kind.ASSESSOR)
    return get_object_or_404(campaigns, slug=slug)


@require_safe
@never_cache
def list_my_assignments(request: AuthenticatedHttpRequest, campaign_slug: str) -> HttpResponse:
    campaign = get_assessor_campaign_or_404(request, campaign_slug)
    assignments = list_annotated_assignments(request.user, campaign)
    return render_page(
        request,
        "assessments/assignments/my_judging.html",
        campaign,
        work=summarize_assignments(assignments),
        paged=paginate_rows(request, assignments, 50),
    )


def summarize_assignments(assignments: list[Any]) -> dict[str, Any]:
    """Return the totals of `assignments`, a result of `list_annotated_assignments`."""
    return {
        "count": len(assignments),
        "done": sum(assignment.done_at is not None for assignment in assignments),
        "judged": sum(assignment.judged for assignment in assignments),
        "total": sum(assignment.total for assignment in assignments),
        "to_review": sum(assignment.to_review for assignment in assignments),
        "expects_more": expects_more_items(assignments),
        "is_idle": all(
            assignment.done_at or is_fully_judged(assignment) for assignment in assignments
        ),
        "has_tracks": len({assignment.topic.track_id for assignment in assignments}) > 1,
    }


@require_safe
@never_cache
def show_judging_screen(
    request: AuthenticatedHttpRequest, campaign_slug: str, pk: int
) -> HttpResponse:
    campaign = get_assessor_campaign_or_404(request, campaign_slug)
    queryset = get_user_assignments(campaign, request.user).filter(pk=pk)
    assignments = annotate_assignments(queryset, request.user, campaign)
    if not assignments:
        get_object_or_404(Assignment, pk=pk, assessor=request.user, topic__track__campaign=campaign)
        messages.info(request, _("That topic is no longer assigned to you. Your judgments stay."))
        return redirect("my-judging", campaign_slug)
    if must_accept_agreement(request.user, campaign):
        return redirect_to_agreement(campaign, request.path)
    assignment = assignments[0]
    if subtopics := list_subtopic_choices(assignment.topic):
        # The buttons replace the field.
        for text in assignment.texts:  # type: ignore[attr-defined]
            text.extra = {name: text.extra[name] for name in text.extra if name != SUBTOPIC_FIELD}
    following = get_next_assignment(assignment)
    return render_page(
        request,
        "assessments/judging/screen.html",
        assignment.topic.track,
        assignment=assignment,
        topic=assignment.topic,
        subtopics=subtopics,
        following=following,
        next_url=reverse("judging", args=[campaign.slug, following.pk])
        if following
        else reverse("my-judging", args=[campaign.slug]),
        start=build_initial_state(assignment),
        **get_judging_scheme(assignment.topic.track).get_judging_context(
            request.user, assignment.topic, assignment.language
        ),
        longest={"comment": MAX_COMMENT_LENGTH, "terms": MAX_CUSTOM_TERMS_LENGTH},
    )


@disable_jit()
def get_next_assignment(assignment: Assignment) -> Assignment | None:
    """Return the assessor's next open, non-empty assignment by primary key, or None.

    It wraps around only to an assignment that has gained items since the assessor last opened it.
    """
    campaign = assignment.topic.track.campaign
    assignments = get_user_assignments(campaign, assignment.assessor).filter(
        has_open_items(campaign) | has_own_grade()
    )
    is_later = Q(pk__gt=assignment.pk)
    is_reopened = Q(pk__lt=assignment.pk, has_new_items=True)
    open_assignments = assignments.filter(is_later | is_reopened, done_at=None).prefetch_related(
        None
    )
    return open_assignments.order_by(Case(When(is_later, 0), default=1), "pk").first()


def build_initial_state(assignment: Any) -> dict[str, Any]:
    """Return the judging screen's initial data, which saves it the first API requests.

    `assignment` must come from `annotate_assignments`.
    """
    topic, items = assignment.topic, list_assignment_documents(assignment)
    campaign_slug = topic.track.campaign.slug
    # The client identifies an item by a single string that combines document ID and answer.
    for item in items:
        item["document"] = build_item_name(item["document"], item["answer"])
    ungraded_names = [
        item["document"]
        for item in items
        if not item["judgment"] or item["judgment"]["grade"] is None
    ]
    preloaded_names = ungraded_names[:PRELOADED_DOCUMENT_COUNT]
    preloaded_items = [
        item
        for item in PoolItem.objects.filter(topic=topic).matching_documents(preloaded_names)
        if item.name in preloaded_names
    ]
    script = get_judging_scheme(topic.track).item_list_script
    track_type = topic.track.type
    if track_type.grading.has_opaque_grades:
        saved_grades = {item["judgment"]["grade"] for item in items if item["judgment"]} - {None}
        grades = track_type.get_grade_labels(topic.track, saved_grades)
    else:
        grades = dict(get_localized_grade_scale(topic.track))
    return {
        "assignment": assignment.pk,
        "topic": topic.identifier,
        "revision": topic.revision,
        "total": assignment.total,
        "grades": grades,
        "hasOpaqueGrades": track_type.grading.has_opaque_grades,
        "relevantGrades": topic.track.type.grading.get_relevant_grades(1),
        "judgesDocuments": topic.track.type.judges_documents,
        "itemListScript": script and static(script),
        "longestPassage": MAX_PASSAGE_LENGTH,
        "items": items,
        "displays": render_displays(build_displays(topic, preloaded_items)),
        "urls": {
            "judgments": reverse("api:my-judgment-list", args=[campaign_slug]),
            "displays": reverse("api:pooled-display", args=topic.track.url_args),
            "assignment": reverse("api:my-assignment-detail", args=[campaign_slug, assignment.pk]),
            "items": reverse("api:my-assignment-items", args=[campaign_slug, assignment.pk]),
            "done": reverse("api:my-assignment-done", args=[campaign_slug, assignment.pk]),
        },
    }


@require_safe
def serve_example_image(
    request: AuthenticatedHttpRequest, campaign_slug: str, pk: int, image: int
) -> HttpResponseBase:
    """Serve an image of the assignment's topic, even if the topic is not released."""
    assignments = get_user_assignments(
        get_assessor_campaign_or_404(request, campaign_slug), request.user
    )
    topic_image = get_object_or_404(get_object_or_404(assignments, pk=pk).topic.images, pk=image)
    response = FileResponse(open_file(topic_image.file), content_type=topic_image.content_type)
    set_private_cache_control(response)
    return response


@require_safe
def serve_document_media(
    request: AuthenticatedHttpRequest, campaign_slug: str, track_slug: str, kind: str
) -> HttpResponseBase:
    track = get_object_or_404(
        Track.objects.visible_to(request.user).filter_by_slugs(campaign_slug, track_slug)
    )
    document = request.GET.get("document", "")
    items = PoolItem.objects.filter(topic__track=track, document=document)
    if kind not in MEDIA_KINDS or not any(map(ItemAccess(request.user, track).can_read, items)):
        raise Http404
    require_accepted_agreement(request.user, track.campaign)
    return serve_track_media(request, track, document, kind)
