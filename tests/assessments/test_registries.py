"""One registry entry adds a pooling method or a kind of source to every interface."""

import runpy

import pytest
from click.testing import CliRunner

from assessments.api.pools import PoolStrategy
from assessments.models import JudgmentImport
from assessments.pools.strategies import build_strategy
from assessments.qrels.aggregation import select_sources
from assessments.views.judgment_imports import JudgmentImportForm
from assessments.views.pool_forms import StrategyForm
from campaign.models.source_kinds import SOURCE_KINDS, SourceKind
from cranfield.pooling import POOLING_METHODS, PoolingMethod
from poolhouse.cli import pool as pool_command
from tests.support import factories
from tests.support.judgments import get_track_url, make_graded_track

pytestmark = pytest.mark.django_db


def test_registered_pooling_method_is_available_in_command_form_and_api(monkeypatch, tmp_path):
    method = PoolingMethod("Deepest first", lambda rank: rank / 1000)
    monkeypatch.setitem(POOLING_METHODS, "deepest", method)
    run_path = tmp_path / "run.txt"
    run_path.write_text("1 Q0 a 1 2.0 run\n1 Q0 b 2 1.0 run\n")
    command = runpy.run_path(pool_command.__file__)["command"]
    result = CliRunner().invoke(command, [str(run_path), "--budget", "1", "--by", "deepest"])
    assert result.stdout == "1\tb\n"

    track, options = make_graded_track(), {"budget": 1, "weighting": "deepest", "order": "shuffled"}
    form, serializer = StrategyForm(track, "test", data=options), PoolStrategy(data=options)
    assert "Deepest first" in str(form["weighting"])
    assert form.is_valid() and serializer.is_valid()
    assert "Deepest first" in str(build_strategy(track, **serializer.validated_data))


def test_registered_model_kind_is_available_and_excluded_from_qrels_by_default(monkeypatch):
    monkeypatch.setitem(SOURCE_KINDS, "ensemble", SourceKind("Several models", is_model=True))
    assert "Several models" in str(JudgmentImportForm()["kind"])
    track = make_graded_track()
    client = factories.create_client(factories.make_user_with_role(track.campaign, "organizer"))
    body = {
        "file": factories.make_uploaded_file("q.txt", "1 0 a 1\n"),
        "name": "x",
        "kind": "ensemble",
    }
    assert client.post(get_track_url("api:judgment-source-list", track), body).status_code == 201
    assert JudgmentImport.objects.get().is_model
    assert select_sources(track, "test").imports == []
