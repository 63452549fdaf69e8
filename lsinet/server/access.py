"""Who may ask what: the checks that come before any request is read."""

import base64
import re
import secrets
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus
from ipaddress import ip_address
from urllib.parse import urlsplit

from fastapi import HTTPException, Request
from fastapi.responses import JSONResponse
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lsinet.errors import ConfigError
from lsinet.readers.source import MEGABYTE

MAX_BODY, MAX_UPLOAD = 4 * MEGABYTE, 64 * MEGABYTE
_POLICY = "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
_HEADERS = [
    (b"content-security-policy", _POLICY.encode()),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-cache"),
]


@dataclass(frozen=True)
class Access:
    host: str = "127.0.0.1"  # where the server listens
    token: str | None = None
    hosts: tuple[str, ...] = ()  # the names of proxies in front of it
    origins: tuple[str, ...] = ()  # other sites whose pages may read

    def __post_init__(self) -> None:
        """People paste addresses, with a scheme or a path that the headers do not have."""
        hosts = (_hostname(host.rpartition("://")[2]) for host in self.hosts)
        object.__setattr__(self, "hosts", tuple(hosts))
        object.__setattr__(self, "origins", tuple(map(_origin, self.origins)))

    @property
    def is_private(self) -> bool:
        """Whether only this machine can reach the server."""
        return _is_loopback(self.host) and not self.hosts

    def check(self, scope: Scope, headers: Headers) -> None:
        """A site can point its own name at loopback, so a server there answers only to names it knows."""
        name = _hostname(headers.get("host", self.host))
        if _is_loopback(self.host) and not _is_loopback(name) and name not in self.hosts:
            raise HTTPException(403, "The server does not answer to this name. Start it with --allow-host.")
        if scope["method"] != "GET" and _is_foreign(headers) and headers.get("origin") not in self.origins:
            raise HTTPException(403, "Another site's page may not use this server. See --allow-origin.")

    def check_writer(self, headers: Headers) -> None:
        if _is_foreign(headers):
            raise HTTPException(403, "Another site's page may not write to this server.")
        if self.token and not secrets.compare_digest(_token(headers), self.token.encode()):
            raise HTTPException(403, "Writing needs the server's token, as `Authorization: Bearer TOKEN`.")
        if not self.token and not self.is_private:
            raise HTTPException(403, "Learning is off: others can reach this server, and it has no --token.")


async def writer(request: Request) -> None:
    """The dependency of every route that writes."""
    request.app.state.access.check_writer(request.headers)


def problem(status: int, detail: str) -> JSONResponse:
    detail = detail.encode(errors="replace").decode()  # it may quote half a character from the request
    content = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "detail": detail}
    return JSONResponse(content, status, media_type="application/problem+json")


@dataclass
class Guard:
    """Applies `Access.check` and the limit on a body's size, and tells browsers to load nothing foreign."""

    app: ASGIApp
    access: Access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        headers, received = Headers(scope=scope), 0
        limit = MAX_UPLOAD if scope["path"].endswith(("/file", "/download")) else MAX_BODY

        def check_size(size: int) -> None:
            if size > limit:
                raise HTTPException(413, f"The request is over {limit // MEGABYTE} MB, which is the limit.")

        async def counted() -> Message:  # a chunked body does not say how long it is
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            check_size(received)
            return message

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        try:
            self.access.check(scope, headers)
            check_size(int(headers.get("content-length", 0)))
        except HTTPException as refusal:
            return await problem(refusal.status_code, refusal.detail)(scope, receive, with_headers)
        await self.app(scope, counted, with_headers)


def _hostname(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


def _origin(url: str) -> str:
    """As a browser writes it."""
    if not (found := re.match(r"[a-z][a-z+.-]*://[^/?#*]+(?=[/?#]|$)", url.lower())):
        raise ConfigError(f'--allow-origin takes one site, such as https://example.org, and not "{url}".')
    return found[0]


def _is_loopback(name: str) -> bool:
    try:
        return name == "localhost" or ip_address(name).is_loopback
    except ValueError:
        return False


def _is_foreign(headers: Headers) -> bool:
    """Whether a browser sent this for a page that is not ours. Other programs send neither header."""
    if headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
        return True
    origin = headers.get("origin")
    return origin is not None and origin.partition("://")[2] != headers.get("host")


def _token(headers: Headers) -> bytes:
    """A client that cannot set a header can put the token in its URL: `http://any:TOKEN@host/v1/`."""
    scheme, _, value = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return base64.b64decode(value).partition(b":")[2]
    return value.encode("latin-1")
