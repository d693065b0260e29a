"""How to connect."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict
from urllib.parse import quote

from ._native import Settings
from ._values import Credentials, Duration

if TYPE_CHECKING:
    from opentelemetry.trace import Tracer

Path: TypeAlias = str | os.PathLike[str]


class Options(TypedDict, total=False):
    """The keyword arguments of `Db` and `AsyncDb`."""

    timeout: Duration
    """How long Redis may be silent. The default is two seconds."""
    credentials: Credentials | Callable[[], Credentials]
    """A function is called for each new connection, in a thread of its own."""
    ca_file: Path
    """For TLS: the PEM file of the authorities to trust, in place of the system's."""
    client_certificate: tuple[Path, Path]
    """For TLS: the PEM files of a certificate and of its private key."""
    tracer: Tracer
    """Gives each operation an OpenTelemetry span."""


def with_options(settings: Settings, options: Options) -> Settings:
    if unknown := options.keys() - Options.__optional_keys__:
        raise TypeError(f"there is no option `{min(unknown)}`")
    if "credentials" in options:
        settings = settings.credentials(options["credentials"])
    if "ca_file" in options:
        settings = settings.ca_file(options["ca_file"])
    if "client_certificate" in options:
        settings = settings.client_certificate(*options["client_certificate"])
    return settings


_CONNECTIONS = ("Connection", "SSLConnection", "UnixDomainSocketConnection")
_REFUSED = ("ssl_ca_data", "ssl_ca_path", "ssl_password", "ssl_context", "ssl_ciphers")


def of_client(client: Any) -> tuple[str, Options]:
    """The URL and the options of a `Redis` of redis-py or valkey-py, blocking or for asyncio."""
    pool = getattr(client, "connection_pool", None)
    if pool is None or pool.connection_class.__name__ not in _CONNECTIONS:
        raise TypeError("`from_client` takes a client of one server; use `cluster` or `sentinel`")
    given: dict[str, Any] = pool.connection_kwargs
    for name in _REFUSED:
        if given.get(name):
            raise ValueError(f"keyplan cannot honour the client's `{name}`")
    options = Options()
    if provider := given.get("credential_provider"):
        options["credentials"] = lambda: Credentials(*reversed(provider.get_credentials()))
    elif given.get("password"):
        options["credentials"] = Credentials(given["password"], given.get("username") or "default")
    if authorities := given.get("ssl_ca_certs"):
        options["ca_file"] = authorities
    if certificate := given.get("ssl_certfile"):
        options["client_certificate"] = (certificate, given.get("ssl_keyfile") or certificate)
    database = given.get("db") or 0
    if path := given.get("path"):
        return f"unix://{quote(os.path.abspath(path))}?db={database}", options
    scheme = "rediss" if pool.connection_class.__name__ == "SSLConnection" else "redis"
    host = given.get("host", "localhost")
    host = f"[{host}]" if ":" in host else host
    return f"{scheme}://{host}:{given.get('port', 6379)}/{database}", options
