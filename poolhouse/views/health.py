"""The health check endpoint, for load balancers and scripts."""

from django.contrib.auth.decorators import login_not_required
from django.db import Error
from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from campaign.jobs.heartbeats import count_workers_by_queue


@login_not_required
@require_safe
@never_cache
def check_health(request: HttpRequest) -> HttpResponse:
    """Return 503 if the database is unreachable or, with `?workers`, a queue has no worker.

    Workers are not required by default, because uploads and judgments are accepted without them.
    """
    try:
        unserved_queues = [
            queue for queue, worker_count in count_workers_by_queue().items() if not worker_count
        ]
    except Error:
        return HttpResponse("no database\n", "text/plain", status=503)
    if unserved_queues and "workers" in request.GET:
        return HttpResponse(
            f"no worker for {', '.join(unserved_queues)}\n", "text/plain", status=503
        )
    return HttpResponse("ok\n", "text/plain")
