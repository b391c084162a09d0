"""OpenAPI tags, which group the endpoints in the schema."""

from drf_spectacular.openapi import AutoSchema


class ModuleTaggedSchema(AutoSchema):
    def get_tags(self) -> list[str]:
        """Return the view's module name. By URL, most endpoints would be "tracks" or "tasks"."""
        return [type(self.view).__module__.rpartition(".")[2].replace("_", " ")]
