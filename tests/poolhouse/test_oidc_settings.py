"""The POOLHOUSE_OIDC_ variables."""

import os
import subprocess
import sys

import pytest
from django.core.exceptions import ImproperlyConfigured

from campaign.common.oidc_providers import OidcProvider
from poolhouse.config.environment import Environment
from poolhouse.config.oidc import read_oidc_providers


def build_variables(provider_id, **values):
    values = {
        "ISSUER": "https://id.example/",
        "CLIENT_ID": "id",
        "CLIENT_SECRET": "hidden",
    } | values
    return {f"POOLHOUSE_OIDC_{provider_id}_{key}": value for key, value in values.items()}


def test_providers_are_read_by_slug_and_empty_variables_are_unset():
    discovery_url = "https://uni.example/realm/.well-known/openid-configuration"
    environment = Environment(
        build_variables("ORCID")
        | build_variables("UNI2", ISSUER=discovery_url, NAME="Université")
        | build_variables("OLD", ISSUER="", CLIENT_ID="", CLIENT_SECRET="")
    )
    providers = read_oidc_providers(environment)
    assert providers == {
        "orcid": OidcProvider("orcid", "ORCID", "https://id.example", "id", "hidden"),
        "uni2": OidcProvider("uni2", "Université", "https://uni.example/realm", "id", "hidden"),
    }
    assert "hidden" not in repr(providers)
    assert environment.check_unread_variables([]) == []


@pytest.mark.parametrize(
    "variables, expected_message",
    [
        (build_variables("UNI", CLIENT_SECRET=""), "Set POOLHOUSE_OIDC_UNI_CLIENT_SECRET"),
        (build_variables("UNI", ISSUER="http://id.example"), "UNI_ISSUER must be an https"),
        (build_variables("UNI", ISSUER="id.example"), "UNI_ISSUER must be an https"),
        (build_variables("UNI", ISSUER="https://id.example:port"), "UNI_ISSUER must be an https"),
        (build_variables("UNI", ISSUER="https://id.example/?a"), "UNI_ISSUER must be an https"),
        (build_variables("UNI", SECRET="a"), "POOLHOUSE_OIDC_UNI_SECRET is not a setting"),
        ({"POOLHOUSE_OIDC_ISSUER": "a"}, "POOLHOUSE_OIDC_ISSUER is not a setting"),
        (build_variables("A") | build_variables("B"), "have the issuer https://id.example"),
    ],
)
def test_invalid_provider_stops_the_start(variables, expected_message):
    with pytest.raises(ImproperlyConfigured, match=expected_message):
        read_oidc_providers(Environment(variables))


def test_provider_without_the_extra_names_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "jwt", None)
    with pytest.raises(ImproperlyConfigured, match="needs the oidc extra"):
        read_oidc_providers(Environment(build_variables("UNI")))


def test_site_without_a_provider_loads_its_urls_without_the_extra(tmp_path):
    script = """
import sys, django
sys.modules.update(jwt=None, oauthlib=None, requests=None)
django.setup()
from django.core.management import call_command
call_command("check")
"""
    variables = {"DJANGO_SETTINGS_MODULE": "poolhouse.settings", "POOLHOUSE_HOME": str(tmp_path)}
    output = subprocess.check_output([sys.executable, "-c", script], env=os.environ | variables)
    assert b"no issues" in output
