from importlib import import_module

from django.apps import AppConfig

# Importing these registers their job handlers and hook implementations.
REGISTERING_MODULES = [
    "assessments.adaptive.plans",
    "assessments.hooks",
    "assessments.labelling.job",
    "assessments.pools.build",
    "assessments.qrels.versions",
    "assessments.quality.comparison_job",
]


class AssessmentsConfig(AppConfig):
    name = "assessments"

    def ready(self) -> None:
        for module_name in REGISTERING_MODULES:
            import_module(module_name)
