"""The fields of an id mapping, which a track has and a qrels version pins."""

from typing import Any

from django.db import models


class IdMappingFields(models.Model):
    # Parquet: id, class. Rows of several tracks and versions may name one file.
    id_mapping_file = models.FileField(blank=True, default="", db_default="", editable=False)
    # `passage_separator`, and for a file: `file_name`, `id_count` and `digest`, which covers the
    # file's bytes and the options that it was read with.
    id_mapping_details = models.JSONField(blank=True, default=dict, editable=False)

    class Meta:
        abstract = True

    @property
    def id_mapping_key(self) -> tuple[str, str]:
        """A value that is equal for two rows only if they map ids alike."""
        details = self.id_mapping_details
        return details.get("passage_separator", ""), details.get("digest", "")

    def get_id_mapping_fields(self) -> dict[str, Any]:
        return {
            "id_mapping_file": str(self.id_mapping_file),
            "id_mapping_details": self.id_mapping_details,
        }
