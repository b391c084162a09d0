"""The page cache for anonymous visitors."""

from campaign.models import Campaign
from runs.views import page_cache
from tests.support import factories
from tests.support.leaderboards import (
    PERFECT_RUN,
    QRELS,
    add_run,
    import_and_freeze_qrels,
    release_tasks,
)


def test_cached_page_is_shared_only_by_visitors_and_invalidated_on_change(db, monkeypatch):
    monkeypatch.setattr(page_cache, "CACHE_TIMEOUT_SECONDS", 600)
    task = factories.make_task(factories.make_track(factories.make_campaign(is_public=True)))
    team = add_run(task, "good", PERFECT_RUN)
    import_and_freeze_qrels(task.track, QRELS.replace(" 2\n", " 1\n"))
    release_tasks(task, audience="public")
    member, url = factories.create_client(factories.make_member(team)), task.get_absolute_url()
    visitor = factories.create_client(None)
    assert "(yours)" in member.get(url).text
    first, second = visitor.get(url), visitor.get(url)
    assert first.templates and not second.templates and first.text == second.text
    assert "(yours)" not in second.text and "(yours)" in member.get(url).text
    release_tasks(task, audience="public")
    assert "Release 2." in visitor.get(url).text
    Campaign.objects.update(is_public=False)
    assert visitor.get(url).status_code == 404
