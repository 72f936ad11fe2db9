"""Reads what a `resource_url` names: a public host, or a host or folder that the operator lists."""

import ipaddress
import mimetypes
import socket
import time
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit
from urllib.request import url2pathname

import httpx
from django.conf import settings

from memory.errors import InvalidInput
from memplane.version import __version__

MOST_REDIRECTS = 5
SECONDS = 60
# Through these, an IPv6 address can stand for any IPv4 one.
IPV4_CARRIERS = [ipaddress.ip_network(net) for net in ("::/8", "2002::/16", "2001::/32")]


class Fetched(NamedTuple):
    data: bytes
    extension: str = ""  # by the server's word
    encoding: str = ""


class Unfetchable(InvalidInput):
    def __init__(self, message: str) -> None:
        super().__init__(message, "resource_url")


def fetch(url: str) -> Fetched:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https"):
            return _download(httpx.URL(url))
        return _read_file(Path(url2pathname(parts.path) if parts.scheme == "file" else url))
    except ValueError, httpx.InvalidURL:
        raise Unfetchable("This is not a valid URL.") from None
    except (OSError, httpx.HTTPError) as error:
        raise Unfetchable(f"It could not be read ({type(error).__name__}).") from None


def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address) and (
        ip.is_site_local or any(ip in network for network in IPV4_CARRIERS)
    ):
        return False
    return ip.is_global and not ip.is_multicast


def _read_file(path: Path) -> Fetched:
    path = path.resolve()
    if not any(path.is_relative_to(folder.resolve()) for folder in settings.WORKSPACE_FOLDERS):
        raise Unfetchable(
            "Only http and https URLs are fetched. Upload the file, or list its folder in"
            " MEMPLANE_SOURCE_FOLDERS."
        )
    if not path.is_file():
        raise Unfetchable("There is no such file.")
    _check_size(path.stat().st_size)
    return Fetched(path.read_bytes())


def _download(url: httpx.URL) -> Fetched:
    deadline = time.monotonic() + SECONDS
    for _ in range(MOST_REDIRECTS + 1):
        headers = {
            "Host": url.netloc.decode(),
            "User-Agent": f"Memplane/{__version__}",
            "Accept-Encoding": "identity",
        }
        # The connection goes to the address that was checked, whatever the name resolves to next.
        pinned = url.copy_with(host=_permitted_address(url))
        tls = {"sni_hostname": url.raw_host.decode()}
        with (
            httpx.Client(timeout=15, trust_env=False) as client,
            client.stream("GET", pinned, headers=headers, extensions=tls) as response,
        ):
            if not response.has_redirect_location:
                return _body(response, deadline)
            url = url.join(response.headers["Location"])
    raise Unfetchable(f"It redirects more than {MOST_REDIRECTS} times.")


def _permitted_address(url: httpx.URL) -> str:
    if url.scheme not in ("http", "https") or not url.host:
        raise Unfetchable("Only http and https URLs are fetched.")
    found = socket.getaddrinfo(url.raw_host.decode(), None, type=socket.SOCK_STREAM)
    addresses = [str(entry[4][0]) for entry in found]
    if url.netloc.decode() not in settings.WORKSPACE_HOSTS and not all(map(is_public, addresses)):
        raise Unfetchable(
            f"{url.netloc.decode()} is not a public host, and is not in MEMPLANE_SOURCE_HOSTS."
        )
    # IPv4 first: more networks have a route for it.
    return min(addresses, key=lambda address: ":" in address)


def _body(response: httpx.Response, deadline: float) -> Fetched:
    if response.status_code != 200:
        raise Unfetchable(f"The host answered {response.status_code}.")
    if response.headers.get("Content-Encoding", "identity") != "identity":
        raise Unfetchable("The host sent it compressed, though asked not to. Upload it instead.")
    _check_size(int(response.headers.get("Content-Length", 0)))
    data = bytearray()
    for chunk in response.iter_raw():
        data += chunk
        _check_size(len(data))
        if time.monotonic() > deadline:
            raise Unfetchable(f"The download took over {SECONDS} s.")
    media_type = response.headers.get("Content-Type", "").partition(";")[0].strip()
    extension = mimetypes.guess_extension(media_type) or ""
    return Fetched(bytes(data), extension, response.charset_encoding or "")


def _check_size(size: int) -> None:
    if size > settings.MAX_UPLOAD_BYTES:
        limit = f"{settings.MAX_UPLOAD_BYTES} bytes (MEMPLANE_MAX_UPLOAD_BYTES)"
        raise Unfetchable(f"It is larger than {limit}.")
