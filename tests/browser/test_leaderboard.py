from tests.support import factories
from tests.support.leaderboards import (
    PERFECT_RUN,
    QRELS,
    add_run,
    import_and_freeze_qrels,
    release_tasks,
)
from tests.support.submissions import make_submission_fixture, submit_and_validate


def test_bilingual_run_score_fits_narrow_viewport(page_factory):
    track = factories.make_track(factories.make_campaign(is_public=True), topics="12")
    task = factories.make_task(track, topic_languages=["pt"])
    add_run(task, "a-run-of-ours-with-a-long-name", PERFECT_RUN, details={"topic_language": "pt"})
    import_and_freeze_qrels(track, QRELS.replace("b 2", "b 1"))
    page = page_factory(None, viewport={"width": 390, "height": 800})
    page.goto(release_tasks(task).get_absolute_url())
    score = page.locator("#leaderboard td.best").first.bounding_box()
    container = page.locator(".scroll:has(#leaderboard)").bounding_box()
    assert score["x"] + score["width"] <= container["x"] + container["width"]
    name, team = (page.locator("#leaderboard tbody bdi").nth(n).bounding_box() for n in (0, 1))
    assert name["height"] > team["height"] and abs(name["y"] - team["y"]) < 2


def test_run_buttons_fit_narrow_viewport(page_factory):
    submission_fixture = make_submission_fixture()
    submit_and_validate(submission_fixture)
    page = page_factory(submission_fixture.member, viewport={"width": 390, "height": 800})
    page.goto("/c/clef/tasks/mono/runs/")
    button = page.get_by_role("button", name="Withdraw").bounding_box()
    assert button["x"] + button["width"] <= 390
