"""Keeps other websites that are open in the same browser away from the project."""

import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

HOSTS = ("127.0.0.1", "localhost")
HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "cross-origin-resource-policy": "same-origin",
    "cross-origin-opener-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "cache-control": "no-store",
}


class Guard:
    """Only the page's own files, which tell nothing of the project, are served without the token.

    The token is no cookie, since a browser would send that to every port of this machine.
    """

    def __init__(self, app: ASGIApp, token: str) -> None:
        self.app, self.token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        refusal = self._refusal(Request(scope)) if scope["type"] == "http" else None
        app = JSONResponse({"error": refusal}, 403) if refusal else self.app
        await app(scope, receive, send_with_headers)

    def _refusal(self, request: Request) -> str | None:
        host, path = request.headers.get("host", ""), request.scope["path"]
        # Another site can point its own name at this machine (DNS rebinding).
        if host.partition(":")[0] not in HOSTS:
            return f"Open this page at {HOSTS[0]}."
        if request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return "Other websites may not use this page."
        if path == "/report":  # A link cannot set a header.
            given = request.query_params.get("token", "")
        elif path.startswith("/api/"):
            given = request.headers.get("authorization", "").removeprefix("Bearer ")
        else:
            return None
        if not secrets.compare_digest(given.encode(), self.token.encode()):
            return "Open the link that “earmark review” printed. Each run has its own."
        return None
