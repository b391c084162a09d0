from importlib import import_module

from django.apps import AppConfig


class RagConfig(AppConfig):
    name = "poolhouse.track_types.rag"

    def ready(self) -> None:
        import_module(f"{self.name}.hooks")
        import_module(f"{self.name}.drafting")  # Registers its job handler.
        import_module(f"{self.name}.cited_documents")  # Registers its job handler.
