"""A short-lived cache of released leaderboard pages for anonymous users."""

import threading
from collections.abc import Callable
from hashlib import sha256
from typing import Any

from django.conf import settings
from django.core.cache import caches
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from campaign.common.prepared_queries import prepare_query
from runs.leaderboards.leaderboard import Leaderboard
from runs.models import Release, Score

# The key covers the release and its scores, so only text such as a title can be stale.
CACHE_TIMEOUT_SECONDS = 3

_render_locks = [threading.Lock() for _ in range(16)]


@prepare_query
def _select_active_release_ids(task_id: int) -> QuerySet[Any, int]:
    return Release.objects.active().filter(task=task_id).values_list("pk", flat=True)


@prepare_query
def _select_score_states(scoring_id: int) -> QuerySet[Any, tuple[int, str, bool]]:
    scores = Score.objects.filter(scoring=scoring_id).order_by("pk")
    return scores.values_list("pk", "run__state", "run__is_late")


def render_with_anonymous_cache(
    request: HttpRequest, leaderboard: Leaderboard, render: Callable[[], HttpResponse]
) -> HttpResponse:
    """Return `render()`, cached for released leaderboards if the request has no session.

    `leaderboard` must already be authorized for `request`.
    """
    is_visitor = request.COOKIES.keys().isdisjoint([settings.SESSION_COOKIE_NAME, "messages"])
    if not (leaderboard.release and is_visitor and request.user.is_anonymous):
        return render()
    key_fields = (
        request.get_full_path(),
        leaderboard.release.pk,
        leaderboard.task.stays_open,
        leaderboard.reference,
        _select_active_release_ids(leaderboard.task.pk),
        _select_score_states(leaderboard.release.scoring_id),
    )
    key = f"visitors:{sha256(repr(key_fields).encode()).hexdigest()}"
    cache = caches["derived"]
    if (content := cache.get(key)) is None:
        # Requests that miss together wait for one rendering.
        with _render_locks[hash(key) % len(_render_locks)]:
            content = cache.get_or_set(key, lambda: render().content, CACHE_TIMEOUT_SECONDS)
    return HttpResponse(content)
