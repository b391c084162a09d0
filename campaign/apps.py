from importlib import import_module

from django.apps import AppConfig, apps
from django.db.models import FileField
from django.db.models.signals import post_delete

from campaign.common.lookups import register_in_lookup
from campaign.storage.files import delete_instance_files
from campaign.storage.sharing import SHARED_FILE_MODELS, release_shared_files

# Importing these registers their job handlers and signal receivers.
REGISTERING_MODULES = [
    "campaign.documents.datasets",
    "campaign.documents.imports",
    "campaign.documents.retention",
    "campaign.mail.outbox",
]


class CampaignConfig(AppConfig):
    name = "campaign"

    def ready(self) -> None:
        register_in_lookup()
        for model in apps.get_models():
            if model._meta.label in SHARED_FILE_MODELS:
                post_delete.connect(release_shared_files, sender=model)
            elif any(isinstance(field, FileField) for field in model._meta.fields):
                post_delete.connect(delete_instance_files, sender=model)
        for module_name in REGISTERING_MODULES:
            import_module(module_name)
