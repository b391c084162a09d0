"""Id mappings, candidate runs and a run's metadata file."""

from assessments.pools.id_mappings import set_id_mapping
from runs.submissions.candidates import set_candidate_run
from tests.access.matrix import (
    COMPETITORS,
    OVERSEERS,
    AccessRule,
    allow_from_phase,
    get_task_args,
    get_track_args,
)
from tests.access.rules.submissions import FILE_READERS, SUBMITTERS
from tests.support.factories import make_uploaded_file
from tests.support.large_collections import build_zip
from tests.support.submissions import submit_and_validate

CANDIDATE_READERS = allow_from_phase("open", COMPETITORS, before=OVERSEERS)
SECRETS = {
    "mapped-duplicate": OVERSEERS,
    "metadata-author": FILE_READERS,
    "first-stage-hit": CANDIDATE_READERS,
}


def enter_phase(phase, site):
    """Add this module's data here, so that the other modules' runs need not be candidates."""
    if phase != "secret":
        return
    with site.run.submission.upload.open("rb") as stream:
        run_text = stream.read()
    content = build_zip({"run.txt": run_text, "ir-metadata.yml": "actor: metadata-author\n"})
    site.member = site.users["organizer"]
    site.zipped_run = submit_and_validate(site, content, "run.zip", exempt=True).run
    options = {"is_confirmed": True, "actor": None}
    candidates = make_uploaded_file("top100.txt", "1 Q0 first-stage-hit 1 1 bm25\n")
    set_candidate_run(site.task, candidates, **options)
    classes = make_uploaded_file("classes.txt", "mapped-class mapped-duplicate\n")
    set_id_mapping(site.track, file=classes, **options)


def get_zipped_run_args(site):
    return [*get_task_args(site), site.zipped_run.pk]


RULES = {
    "id-mapping": AccessRule(get_track_args, get=OVERSEERS, post=OVERSEERS),
    "id-mapping-file": AccessRule(get_track_args, get=OVERSEERS, queries=("version=1",)),
    "api:id-mapping": AccessRule(get_track_args, get=OVERSEERS, put=OVERSEERS, delete=OVERSEERS),
    "api:id-mapping-file": AccessRule(get_track_args, get=OVERSEERS, queries=("version=1",)),
    "candidates": AccessRule(get_task_args, get=SUBMITTERS, post=OVERSEERS),
    "candidates-file": AccessRule(get_task_args, get=CANDIDATE_READERS),
    "api:candidates": AccessRule(
        get_task_args, get=CANDIDATE_READERS, put=OVERSEERS, delete=OVERSEERS
    ),
    "run-metadata": AccessRule(get_zipped_run_args, get=FILE_READERS),
    "api:run-metadata": AccessRule(get_zipped_run_args, get=FILE_READERS),
}
