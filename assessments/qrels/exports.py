"""Export of qrels versions and imported sources as (content, file name)."""

from django.utils.text import slugify

from assessments.models import JudgmentImport
from assessments.track_types import get_judging_scheme
from campaign.models import QrelsVersion
from campaign.storage.files import load_table


def export_qrels_version(version: QrelsVersion) -> tuple[bytes, str]:
    track = version.track
    content = get_judging_scheme(track).write_version_qrels(load_table(version.file), version)
    return content, version.build_file_name(track.slug)


def export_judgment_source(source: JudgmentImport) -> tuple[bytes, str]:
    suffix = "-model-labelled" if source.is_model else ""
    name = slugify(f"{source.track.slug}-{source.name}", allow_unicode=True)
    content = get_judging_scheme(source.track).write_qrels(load_table(source.file), source.track)
    return content, f"{name}{suffix}.txt"
