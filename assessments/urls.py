"""The URLs of the assessments app's pages."""

from django.urls import path

from assessments.views import (
    adaptive,
    adjudication,
    assignments,
    estimates,
    id_mappings,
    judging,
    judgment_imports,
    labelling,
    pools,
    progress,
    provisional,
    qrels,
    qrels_comparisons,
    quality,
    search,
    topic_judgments,
)
from campaign.http.paths import (
    CAMPAIGN_PATH,
    JUDGING_PATH,
    JUDGMENT_SOURCE_PATH,
    QRELS_VERSION_PATH,
    TASK_PATH,
    TOPIC_PATH,
    TRACK_PATH,
)

urlpatterns = [
    # Id mappings
    path(TRACK_PATH + "id-mapping/", id_mappings.manage_id_mapping, name="id-mapping"),
    path(TRACK_PATH + "id-mapping/file/", id_mappings.download_id_table, name="id-mapping-file"),
    # Pools
    path(TRACK_PATH + "pool/", pools.manage_pool, name="pool"),
    path(TRACK_PATH + "pool/preview/", pools.show_pool_preview, name="pool-preview"),
    path(TRACK_PATH + "pool/pool.tsv", pools.download_pool, name="pool-file"),
    path(TRACK_PATH + "pool/budget/", adaptive.add_budget, name="pool-budget"),
    path(TRACK_PATH + "pool/settings/", adaptive.configure_plan, name="pool-settings"),
    path(TRACK_PATH + "pool/stop/", adaptive.stop_plan, name="pool-stop"),
    path(TRACK_PATH + "pool/resume/", adaptive.resume_plan, name="pool-resume"),
    path(TRACK_PATH + "pool/complete/", adaptive.complete_pool, name="pool-complete"),
    path(TRACK_PATH + "pool/estimates/", estimates.show_estimates, name="pool-estimates"),
    path(
        TRACK_PATH + "pool/estimates/order.<slug:file_format>",
        estimates.serve_order_plot,
        name="pool-order-plot",
    ),
    # Assignments
    path(TRACK_PATH + "assignments/", assignments.manage_assignments, name="assignments"),
    path(
        TRACK_PATH + "assignments/automatic/",
        assignments.allocate_assignments,
        name="assignments-automatic",
    ),
    path(
        TRACK_PATH + "assignments/from/<int:assessor>/",
        assignments.allocate_assignments,
        name="assignments-hand-over",
    ),
    path(
        TRACK_PATH + "assignments/twice/",
        assignments.update_twice_percent,
        name="assignments-twice",
    ),
    # Judging
    path(CAMPAIGN_PATH + "judging/", judging.list_my_assignments, name="my-judging"),
    path(JUDGING_PATH, judging.show_judging_screen, name="judging"),
    path(JUDGING_PATH + "images/<int:image>/", judging.serve_example_image, name="judging-image"),
    path(TRACK_PATH + "media/<slug:kind>/", judging.serve_document_media, name="document-media"),
    # Interactive search
    path(TOPIC_PATH + "search/", search.show_topic_search, name="topic-search"),
    path(TOPIC_PATH + "search/image/", search.serve_topic_search_image, name="topic-search-image"),
    path(JUDGING_PATH + "search/", search.show_judging_search, name="judging-search"),
    path(
        JUDGING_PATH + "search/image/",
        search.serve_judging_search_image,
        name="judging-search-image",
    ),
    path(JUDGING_PATH + "search/add/", search.add_search_result, name="judging-search-add"),
    # Progress
    path(TRACK_PATH + "progress/", progress.show_progress, name="progress"),
    path(TRACK_PATH + "progress/flags/", progress.list_flagged_judgments, name="progress-flags"),
    path(TRACK_PATH + "progress/hours.csv", progress.download_hours, name="progress-hours"),
    # Agreement and adjudication
    path(TRACK_PATH + "judgments/", topic_judgments.find_topic_judgments, name="track-judgments"),
    path(
        TRACK_PATH + "judgments/<int:pk>/",
        topic_judgments.list_topic_judgments,
        name="topic-judgments",
    ),
    path(
        TRACK_PATH + "quality/adjudication/", adjudication.list_disagreements, name="adjudication"
    ),
    path(
        TRACK_PATH + "quality/adjudication/<int:pk>/",
        adjudication.decide_disagreement,
        name="adjudicate",
    ),
    path(TRACK_PATH + "quality/", quality.show_assessor_agreement, name="quality"),
    path(
        TASK_PATH + "qrels-comparisons/",
        qrels_comparisons.list_qrels_comparisons,
        name="qrels-comparisons",
    ),
    path(
        TASK_PATH + "qrels-comparisons/<int:pk>/",
        qrels_comparisons.show_qrels_comparison,
        name="qrels-comparison",
    ),
    path(
        TASK_PATH + "qrels-comparisons/<int:pk>/table.csv",
        qrels_comparisons.download_qrels_comparison,
        name="qrels-comparison-table",
    ),
    # Imported judgments
    path(TRACK_PATH + "qrels/import/", judgment_imports.import_source, name="judgment-import"),
    path(JUDGMENT_SOURCE_PATH, judgment_imports.show_source, name="judgment-source"),
    path(
        JUDGMENT_SOURCE_PATH + "download/",
        judgment_imports.download_source,
        name="judgment-source-download",
    ),
    path(
        JUDGMENT_SOURCE_PATH + "withdraw/",
        judgment_imports.withdraw_judgment_source,
        name="judgment-source-withdraw",
    ),
    # Model labels
    path(TRACK_PATH + "qrels/labellings/", labelling.list_labellings, name="labellings"),
    path(TRACK_PATH + "qrels/labellings/new/", labelling.create_labelling, name="labelling-new"),
    path(TRACK_PATH + "qrels/labellings/<int:pk>/", labelling.show_labelling, name="labelling"),
    path(
        TRACK_PATH + "qrels/labellings/permissions/",
        labelling.edit_permissions,
        name="labelling-permissions",
    ),
    # Qrels versions
    path(TASK_PATH + "provisional/", provisional.show_provisional_scores, name="provisional"),
    path(TRACK_PATH + "qrels/", qrels.list_qrels_versions, name="qrels"),
    path(TRACK_PATH + "qrels/freeze/", qrels.freeze_qrels_version, name="qrels-freeze"),
    path(QRELS_VERSION_PATH, qrels.show_qrels_version, name="qrels-version"),
    path(QRELS_VERSION_PATH + "download/", qrels.download_qrels_version, name="qrels-download"),
    path(QRELS_VERSION_PATH + "changes/", qrels.show_qrels_diff, name="qrels-changes"),
    # Question answering
]
