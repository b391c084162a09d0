"""The URLs of the runs app's pages."""

import re

from django.urls import URLPattern, include, path, re_path

from campaign.http.paths import CAMPAIGN_PATH, RELEASE_PATH, RUN_PATH, TASK_PATH, TRACK_PATH
from runs.plots.registry import PLOTS
from runs.releases.citation_formats import BIBTEX_FILE_NAME, CFF_FILE_NAME
from runs.views import (
    baselines,
    candidates,
    citations,
    extensions,
    fusion,
    leaderboards,
    plots,
    releases,
    reports,
    runs,
    significance,
    submissions,
)

PLOT_FILE_PATTERN = rf"^(?P<plot>{'|'.join(map(re.escape, PLOTS))})\.(?P<file_format>[a-z]+)$"


def build_leaderboard_patterns(scope: str) -> list[URLPattern]:
    """Return the pages that both a task and a release have. `scope` prefixes their names."""
    return [
        # Leaderboard
        path("", leaderboards.show_leaderboard, name=scope),
        path("table.<slug:suffix>", leaderboards.download_leaderboard, name=f"{scope}-table"),
        path("qrels.txt", leaderboards.download_task_qrels, name=f"{scope}-qrels"),
        # Plots
        path("plots/", plots.list_plots, name=f"{scope}-plots"),
        re_path(PLOT_FILE_PATTERN, plots.serve_plot, name=f"{scope}-graph"),
        # Run reports
        path("reports/", reports.list_run_reports, name=f"{scope}-reports"),
        path("reports/<slug:key>/", reports.show_run_report, name=f"{scope}-report"),
        path("reports/<slug:key>.pdf", reports.download_run_report, name=f"{scope}-report-pdf"),
        path("compare/", reports.show_run_comparison, name=f"{scope}-compare"),
        path("rankings/", reports.show_topic_rankings, name=f"{scope}-rankings"),
        # Significance and reusability
        path("significance/", significance.show_significance, name=f"{scope}-significance"),
        path(
            "significance.tsv",
            significance.download_significance,
            name=f"{scope}-significance-file",
        ),
        path("reusability/", significance.show_reusability, name=f"{scope}-reusability"),
    ]


urlpatterns = [
    # Runs and submissions
    path(TASK_PATH + "runs/", runs.list_runs, name="runs"),
    path(RUN_PATH, runs.show_run, name="run"),
    path(RUN_PATH + "original/", runs.download_original_run, name="run-original"),
    path(RUN_PATH + "trec/", runs.download_trec_run, name="run-trec"),
    path(RUN_PATH + "ir-metadata/", runs.download_run_metadata, name="run-metadata"),
    path(RUN_PATH + "withdraw/", runs.handle_run_withdrawal, name="run-withdraw"),
    path(RUN_PATH + "priority/", runs.update_run_priority, name="run-prioritize"),
    path(TASK_PATH + "upload/", submissions.upload_run, name="upload"),
    path(RUN_PATH + "replace/", submissions.replace_run, name="run-replace"),
    path(TASK_PATH + "runs/uploads/<int:pk>/", submissions.show_receipt, name="submission"),
    path(
        TASK_PATH + "runs/uploads/<int:pk>/problems.csv",
        submissions.download_problems,
        name="submission-problems",
    ),
    # Re-ranking
    path(TASK_PATH + "candidates/", candidates.manage_candidates, name="candidates"),
    path(TASK_PATH + "candidates/file/", candidates.download_candidates, name="candidates-file"),
    # Deadline extensions
    path(TASK_PATH + "extensions/", extensions.manage_extensions, name="extensions"),
    path(
        TASK_PATH + "extensions/<int:team>/revoke/",
        extensions.revoke_extension,
        name="extension-revoke",
    ),
    # Baselines
    path(TASK_PATH + "baselines/", baselines.manage_baselines, name="baselines"),
    path(TASK_PATH + "baselines/fuse/", fusion.combine_runs, {"merges": False}, name="fuse"),
    path(TASK_PATH + "baselines/merge/", fusion.combine_runs, {"merges": True}, name="merge"),
    path(TASK_PATH + "baselines/<int:pk>/parts/", fusion.show_fusion_comparison, name="run-parts"),
    # Leaderboards
    path(TASK_PATH, include(build_leaderboard_patterns("task"))),
    path(RELEASE_PATH, include(build_leaderboard_patterns("release"))),
    # Releases
    path(TRACK_PATH + "releases/", releases.manage_releases, name="releases"),
    *(
        path(
            prefix + file_name,
            citations.download_citation,
            {"file_name": file_name},
            name=f"{scope}-{name}",
        )
        for scope, prefix in [("campaign", CAMPAIGN_PATH), ("release", RELEASE_PATH)]
        for name, file_name in [("bibtex", BIBTEX_FILE_NAME), ("cff", CFF_FILE_NAME)]
    ),
    path(RELEASE_PATH + "retract/", releases.confirm_retraction, name="release-retract"),
]
