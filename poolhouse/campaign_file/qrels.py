"""Merging one split's judgments, and freezing a qrels version when the file requires one."""

from collections.abc import Iterable

import polars as pl

from assessments.judgments.imports import hash_judgments
from assessments.judgments.judge_columns import (
    MODEL_KIND,
    FileSource,
    import_judgment_file,
    read_sources,
)
from assessments.judgments.snapshot import load_snapshot
from assessments.models import Judgment, JudgmentImport
from assessments.models.judgment_imports import ASSESSORS
from assessments.qrels.aggregation import QrelsSources, find_unfinished_topics
from assessments.qrels.versions import request_qrels_freeze
from assessments.track_types import get_judging_scheme
from campaign.common.validators import parse_language_codes
from campaign.jobs.synchronous import run_jobs_to_completion
from campaign.models import QrelsVersion
from campaign.storage.files import load_table
from campaign.topics.changes import compute_digest
from campaign.topics.deletions import get_deletion_times
from campaign.tracks.qrels_drift import count_relocated_documents
from cranfield.diagnostics import Report
from cranfield.judgment_details import select_judgment_columns
from poolhouse.campaign_file.merge import format_values
from poolhouse.campaign_file.schema import SPLIT_KEYS
from poolhouse.campaign_file.topics import TopicLoader


class QrelsLoader:
    """Loads the `qrels` or `training_qrels` of the track that `topic_loader` has merged."""

    def __init__(self, topic_loader: TopicLoader, split: str) -> None:
        self.merge, self.record = topic_loader.merge, topic_loader.record
        self.track, self.split = topic_loader.track, split
        section, self.key = topic_loader.section, SPLIT_KEYS[split][1]
        self.track_location, self.path = topic_loader.location, section[self.key]
        default_name = section.get("qrels_source", "campaign file")
        self.source_name = str(section.get(f"{self.key}_source", default_name)).strip()
        is_by_model = section.get(f"{self.key}_by_model", section.get("qrels_by_model", False))
        self.source_options = {
            "name": self.source_name,
            "kind": MODEL_KIND if is_by_model else "people",
            "model_judges": section.get(f"{self.key}_model_judges", []),
        }
        self.latest_version = QrelsVersion.objects.get_latest_frozen(self.track, split)
        self.file_topics = {
            topic for topic, topic_split in topic_loader.splits.items() if topic_split == split
        }
        # In the first pass, the file's new topics are not stored yet.
        new_topics = self.file_topics & topic_loader.added_ids
        topics = self.track.topics.filter(split=split).values_list("identifier", flat=True)
        self.accepted_topics = new_topics | set(topics.filter(state="accepted"))
        split_topics = new_topics | set(topics)
        self.excluded_topics = {
            topic: parse_language_codes(codes, "left_out")
            for topic, codes in section.get("left_out", {}).items()
            if topic in split_topics
        }
        self.file_sources = read_sources(
            self.track, self.path, self.accepted_topics, **self.source_options
        )
        self.source_names = [source.name for source in self.file_sources]
        self.sources = JudgmentImport.objects.filter(
            track=self.track, split=split, name__in=self.source_names
        )
        self.last_loaded_source = self.sources.filter(created_by=None).last()

    def load_qrels(self) -> bool:
        """Import and freeze where the file wins. Return whether a version was frozen."""
        site_change = self._describe_site_change()
        is_imported = self._should_import(site_change)
        has_new_exclusions = self._should_apply_exclusions(site_change)
        if not self.merge.is_applying:
            self._list_freeze(is_imported or has_new_exclusions, site_change)
            return False
        if is_imported:
            sources, _is_new = import_judgment_file(
                self.track, self.path, **self.source_options, split=self.split, actor=None
            )
            for source in sources:
                self.merge.print_warnings(
                    Report.from_dict(source.report | {"file": str(self.path)})
                )
        is_frozen = is_imported or has_new_exclusions or (not site_change and self._is_outdated())
        if is_frozen:
            self.merge.print_message(f"Freezing the {self.split} qrels of {self.track.slug}")
            has_several_judges = len(self.file_sources) > 1
            default_rule = QrelsVersion.Rule["MAJORITY" if has_several_judges else "PRIMARY"]
            job = request_qrels_freeze(
                self.track,
                split=self.split,
                rule=self.latest_version.rule if self.latest_version else default_rule,
                sources=self._get_source_names(),
                keep_unfinished=bool(self.latest_version and self.latest_version.kept_unfinished),
                left_out=self.excluded_topics,
                actor=None,
            )
            run_jobs_to_completion([job])
        self.merge.save_record(self.record)
        return is_frozen

    def _get_source_names(self) -> list[str]:
        """Return the file's sources, and the human sources that the latest version uses.

        Judgments added on the site since that version are included only when a user freezes them.
        """
        human_names = [source.name for source in self.file_sources if source.kind != MODEL_KIND]
        if not human_names:
            return self.source_names
        previous_sources = self.latest_version.sources if self.latest_version else []
        used_names = {source["name"] for source in previous_sources if source["judgments"]}
        # With no judgments the assessors change nothing, and the Qrels tab reports later ones.
        has_assessors = ASSESSORS in used_names or not self._count_assessor_judgments()
        imports = JudgmentImport.objects.current(self.track, self.split)
        imports = imports.filter(name__in=used_names - {self.source_name, *self.source_names})
        human_source_names = [source.name for source in imports if not source.is_model]
        return [ASSESSORS] * has_assessors + [*human_names, *human_source_names]

    def _count_assessor_judgments(self) -> int:
        judgments = Judgment.objects.graded()
        return judgments.filter(
            item__topic__track=self.track, item__topic__split=self.split
        ).count()

    def _list_freeze(self, is_certain: bool, site_change: str) -> None:
        """List the version that the second pass would freeze, and what goes into it."""
        if not is_certain and site_change:
            return
        is_certain = is_certain or self._is_outdated()
        if not (is_certain or (self.latest_version and self.merge.has_changed_qrels_inputs)):
            return
        names, judgment_count = self._get_source_names(), self._count_assessor_judgments()
        displayed_names = [name for name in names if name != ASSESSORS or judgment_count]
        text = "a new version from " + ", ".join(f"“{name}”" for name in displayed_names)
        excluded_topics = set(self.excluded_topics)
        if judgment_count and ASSESSORS not in names:
            text += f", without the assessors' judgments ({judgment_count:,})"
        elif judgment_count and not (self.latest_version and self.latest_version.kept_unfinished):
            # The file's judgments are not stored yet, and may finish some of these topics.
            snapshot = load_snapshot(self.track, self.split)
            excluded_topics.update(find_unfinished_topics(snapshot, QrelsSources(True, [])))
        if excluded_topics:
            text += f", leaving out at most these topics: {', '.join(sorted(excluded_topics))}"
        if not is_certain:
            text += ", if these changes affect judged documents or answer keys"
        self.merge.list_action("freeze", self.track_location.join(self.key), text)

    def _describe_site_change(self) -> str:
        """Return the user's change that importing and freezing would undo, or an empty string."""
        for name in self.source_names:
            latest_source = self.sources.filter(name=name).last()
            if latest_source and not latest_source.is_current:
                return f"the source “{name}” withdrawn"
            if latest_source and latest_source.created_by:
                return f"a source “{name}” imported by {latest_source.created_by}"
        if self.latest_version and self.latest_version.created_by:
            return f"{self.latest_version}, frozen by {self.latest_version.created_by}"
        if self.latest_version and (
            recreated_ids := self.accepted_topics & get_deletion_times(self.latest_version).keys()
        ):
            return f"a new topic {min(recreated_ids)} in place of the one that was judged"
        return ""

    def _should_import(self, site_change: str) -> bool:
        # A topic that the file adds brings judgments that were skipped before.
        digest = compute_digest(
            [
                value
                for name, kind, qrels in self.file_sources
                for value in (
                    hash_judgments(select_judgment_columns(qrels.judgments)),
                    name,
                    kind,
                    sorted(self.file_topics.intersection(qrels.judgments["topic"].unique())),
                )
            ]
        )
        base_digest, self.record.digests[self.key] = self.record.digests.get(self.key), digest
        current_sources = {source.name: source for source in self.sources.filter(is_current=True)}
        if all(
            _matches_source(source, current_sources.get(source.name), self.accepted_topics)
            for source in self.file_sources
        ):
            return False
        file_changed = base_digest != digest
        if base_digest is None and self.last_loaded_source:
            loaded_topics = load_table(self.last_loaded_source.file, ["topic"])["topic"].unique()
            file_changed = not _matches_source(
                self.file_sources[0],
                self.last_loaded_source,
                self.accepted_topics.union(loaded_topics),
            )
        site_text = ", ".join(
            f"{source.judgments:,} judgments in “{name}”"
            for name, source in current_sources.items()
        )
        judgment_count = sum(source.qrels.judgments.height for source in self.file_sources)
        return self.merge.resolve(
            self.track_location.join(self.key),
            f"{judgment_count:,} judgments in {self.path.name}",
            site_change or site_text or "none",
            file_changed=file_changed,
            site_changed=bool(site_change),
        )

    def _should_apply_exclusions(self, site_change: str) -> bool:
        # Per topic, because deleting or moving a topic on the site shortens `left_out`.
        digests = {
            f"left_out.{topic}": compute_digest(languages)
            for topic, languages in self.excluded_topics.items()
        }
        has_new_entry = not digests.items() <= self.record.digests.items()
        self.record.digests |= digests
        if (
            self.latest_version is None
            or self.excluded_topics.items() <= self.latest_version.left_out.items()
        ):
            return False
        file_text, site_text = format_values(self.excluded_topics, self.latest_version.left_out)
        return self.merge.resolve(
            self.track_location.join("left_out"),
            file_text,
            f"{site_text} ({site_change})" if site_change else site_text,
            file_changed=has_new_entry,
            site_changed=bool(site_change),
        )

    def _is_outdated(self) -> bool:
        """Return whether an interrupted load, or this load's changes, require a new version."""
        if self.last_loaded_source is None:
            return False
        if (
            self.latest_version is None
            or self.latest_version.created_at < self.last_loaded_source.created_at
        ):
            return True
        return self.merge.has_changed_qrels_inputs and (
            get_judging_scheme(self.track).has_outdated_version_data(self.latest_version)
            or self.latest_version.id_mapping_key != self.track.id_mapping_key
            or count_relocated_documents(self.latest_version) > 0
        )


def _matches_source(
    file_source: FileSource, stored_source: JudgmentImport | None, topics: Iterable[str]
) -> bool:
    """Return whether `stored_source` has the kind of `file_source`, and its grades of `topics`."""
    if stored_source is None or stored_source.kind != file_source.kind:
        return False
    judgments = select_judgment_columns(file_source.qrels.judgments)
    return stored_source.sha256 == hash_judgments(
        judgments.filter(pl.col("topic").is_in(list(topics)))
    )
