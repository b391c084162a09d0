from importlib import import_module

from django.apps import AppConfig

# Importing these registers their job handlers and hook implementations.
REGISTERING_MODULES = [
    "runs.hooks",
    "runs.analysis.reusability_job",
    "runs.baselines.fusion",
    "runs.baselines.index_job",
    "runs.baselines.jobs",
    "runs.scores.jobs",
    "runs.submissions.validation_job",
]


class RunsConfig(AppConfig):
    name = "runs"

    def ready(self) -> None:
        for module_name in REGISTERING_MODULES:
            import_module(module_name)
