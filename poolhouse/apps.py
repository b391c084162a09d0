from importlib import import_module

from django.apps import AppConfig
from django.conf import settings


class PoolhouseConfig(AppConfig):
    name = "poolhouse"

    def ready(self) -> None:
        import_module("poolhouse.track_types.registry").register_installed_track_types()
        import_module("poolhouse.exports.jobs")  # Registers its job handler.
        if settings.REDIS_URL:
            job_queued = import_module("campaign.jobs.queue").job_queued
            job_queued.connect(import_module("poolhouse.celery").job_publisher)
