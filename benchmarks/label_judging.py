"""From key press to next item, with 57 labels: `python -m benchmarks.label_judging [KEYS]`."""

import statistics
import sys

from benchmarks.classification import CLASS_COUNT
from benchmarks.key_to_screen import measure_latencies, run_server
from benchmarks.sites import open_scratch_site
lazy from assessments.assignments.manual import create_assignment
lazy from assessments.models import Judgment
lazy from tests.support import classification, factories
lazy from tests.support.assignments import get_judging_url

ITEM_COUNT = 1_200


def main(key_count: int) -> None:
    with open_scratch_site():
        site = classification.make_label_site(labels=[f"c{index}" for index in range(CLASS_COUNT)])
        item_text = classification.format_item_file(
            {f"i{index}": "" for index in range(ITEM_COUNT)}
        )
        classification.import_item_text(site, item_text, batch_size=ITEM_COUNT)
        user = factories.make_user_with_role(site.campaign, "assessor")
        assignment = create_assignment(site.track.topics.get(), "en", user, actor=None)
        session = factories.create_client(user).cookies["poolhouse_session"].value
        with run_server() as url:
            screen_path = get_judging_url(assignment)
            latencies, cpu_ms, _load_ms = measure_latencies(url, session, screen_path, key_count)
        saved_count = Judgment.objects.graded().count()
    median, p95 = statistics.median(latencies), statistics.quantiles(latencies, n=20)[-1]
    print(f"{key_count} keys, {saved_count} judgments saved")
    print(
        f"key to screen: median {median:.1f} ms, p95 {p95:.1f} ms; page CPU {cpu_ms:.1f} ms a key"
    )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200)
