"""Who may look, and who may make changes."""

import hmac
import ipaddress
import secrets
from urllib.parse import urlsplit

from aiohttp import web


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


class Access:
    def __init__(self, host: str, token: str | None) -> None:
        self._loopback = is_loopback(host)
        # The link is logged, so it has a stand-in for the user's own token, which may serve elsewhere too.
        self.link_token = token and hmac.digest(token.encode(), b"kinefuse link", "sha256").hex()[:32]
        self.link_token = self.link_token or (None if self._loopback else secrets.token_urlsafe(18))
        self._tokens = [each.encode() for each in (token, self.link_token) if each]

    def check(self, request: web.Request) -> None:
        # A page elsewhere can point its own name at 127.0.0.1, but it cannot forge the Host header.
        host = request.host if request.host.endswith("]") else request.host.rsplit(":", 1)[0]
        if not self._tokens and not is_loopback(host.strip("[]").lower()):
            raise web.HTTPForbidden(text="foreign Host header; open this server as localhost\n")
        given = request.query.get("token") or request.headers.get("Authorization", "").removeprefix("Bearer ")
        if self._tokens and not given:
            raise web.HTTPUnauthorized(text="add ?token=... to the address, or send it as a Bearer token\n")
        # In a query, a + that was typed as it is reads as a space.
        readings = {given.encode(errors="replace"), given.replace(" ", "+").encode(errors="replace")}
        if self._tokens and not any(hmac.compare_digest(a, b) for a in readings for b in self._tokens):
            raise web.HTTPUnauthorized(
                text="the token is wrong; use the link that kinefuse printed as it started\n"
            )
        if request.method not in ("GET", "HEAD") and not _is_from_our_page(request):
            raise web.HTTPForbidden(text="another site's page may change nothing here\n")


def _is_from_our_page(request: web.Request) -> bool:
    """Or from a program, which sends neither header. A proxy may rewrite Host, but not the first."""
    if site := request.headers.get("Sec-Fetch-Site"):
        return site == "same-origin"
    return "Origin" not in request.headers or urlsplit(request.headers["Origin"]).netloc == request.host
