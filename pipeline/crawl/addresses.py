"""The guard that keeps a page on the web from steering the crawler into a private network."""

import ipaddress
import socket
from collections.abc import Collection

from aiohttp.abc import AbstractResolver, ResolveResult

PRIVATE = "a private or loopback address"

_NAT64 = ipaddress.ip_network("64:ff9b::/96")


class PrivateAddressError(OSError):
    """A name that leads to no public address."""


def is_private(hostname: str) -> bool:
    """Whether `hostname` is an IP address off the public internet. A name is not."""
    try:
        address = ipaddress.ip_address(hostname.strip("[]"))
    except ValueError:
        return False
    if isinstance(address, ipaddress.IPv6Address):
        translated = ipaddress.IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        address = address.ipv4_mapped or address.sixtofour or translated or address
    site_local = getattr(address, "is_site_local", False)
    return not address.is_global or address.is_multicast or address.is_reserved or site_local


class PublicResolver(AbstractResolver):
    """Checks the very addresses that will be connected to, so a name cannot change in between."""

    def __init__(self, inner: AbstractResolver, start_hosts: Collection[str]) -> None:
        self._inner, self._start_hosts = inner, start_hosts

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        found = await self._inner.resolve(host, port, family)
        if f"{host}:{port}" in self._start_hosts or (
            port in (80, 443) and host in self._start_hosts
        ):
            return found
        if public := [result for result in found if not is_private(result["host"])]:
            return public
        raise PrivateAddressError(PRIVATE)

    async def close(self) -> None:
        await self._inner.close()
