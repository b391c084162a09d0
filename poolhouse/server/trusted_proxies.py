"""Applying X-Forwarded-For only to requests from POOLHOUSE_TRUSTED_PROXY."""

from collections.abc import Iterable, Sequence
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from django.core.exceptions import ImproperlyConfigured
lazy from waitress.proxy_headers import proxy_headers_middleware

type Network = IPv4Network | IPv6Network


def parse_trusted_proxies(text: str) -> list[Network]:
    if text.strip() == "*":
        return [ip_network("0.0.0.0/0"), ip_network("::/0")]
    try:
        return [ip_network(entry) for entry in text.replace(",", " ").split()]
    except ValueError as error:
        raise ImproperlyConfigured(
            "POOLHOUSE_TRUSTED_PROXY must be IP addresses or CIDR ranges separated by commas, "
            f"or *: {error}."
        ) from error


def apply_proxy_headers(
    application: WSGIApplication, networks: Sequence[Network]
) -> WSGIApplication:
    """Wrap `application`, for a waitress server with clear_untrusted_proxy_headers=False.

    Waitress's own `trusted_proxy` is compared with the peer's address as a string.
    """
    proxied_application = proxy_headers_middleware(
        application, trusted_proxy="*", trusted_proxy_headers={"x-forwarded-for"}
    )
    direct_application = proxy_headers_middleware(application)

    def dispatch_request(
        environ: WSGIEnvironment, start_response: StartResponse
    ) -> Iterable[bytes]:
        peer = ip_address(environ["REMOTE_ADDR"])
        is_trusted = any(peer in network for network in networks)
        return (proxied_application if is_trusted else direct_application)(environ, start_response)

    return dispatch_request
