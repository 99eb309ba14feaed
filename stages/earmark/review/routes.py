"""The page's calls. Each checks its request and hands it to `Review`."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from earmark.core.records import Record, parse
from earmark.core.workspace import STUDY, report_page
from earmark.errors import EarmarkError
from earmark.review import excerpts, spectrogram, takes
from earmark.review.exports import export
from earmark.review.guard import Guard
from earmark.review.ledger import Change
from earmark.review.queries import Cards, Changes, Example, Export, File, Listing, Sound, Tile
from earmark.review.session import Review

PAGE = Path(__file__).with_name("page")
MAX_HEARD_S = 60
# The report is one self-contained file. In a sandbox its scripts cannot reach the page's calls.
REPORT_POLICY = (
    "sandbox allow-scripts; default-src 'none'; script-src 'unsafe-inline'; "
    "style-src 'unsafe-inline'; img-src data:; media-src data:; font-src data:; "
    "frame-ancestors 'none'"
)


def make_app(review: Review, token: str) -> Starlette:
    def marks(query: File, _: bytes) -> object:
        review.path(query.file)
        known = review.known
        return {"marks": known.marks(query.file), "suggested": known.suggestions(query.file)}

    def tile(query: Tile, _: bytes) -> bytes:
        path = review.path(query.file)
        return spectrogram.tile(path, query.start_s, query.end_s, query.band).tobytes()

    def sound(query: Sound, _: bytes) -> Response:
        if (query.end_s - query.start_s) * query.slowdown > MAX_HEARD_S:
            raise EarmarkError(f"ask for at most {MAX_HEARD_S} s of sound at a time")
        wav = excerpts.playable(review.path(query.file), query.start_s, query.end_s, query.slowdown)
        return Response(wav, media_type="audio/wav")

    def verdicts(_: Record, body: bytes) -> object:
        try:
            changes = parse(Changes, json.loads(body), "verdicts")
        except (ValueError, RecursionError):
            raise EarmarkError("verdicts: should be JSON") from None
        return _plain(review.change(Change(changes.add, changes.remove)))

    def report(_: Request) -> Response:
        if not (page := review.project / report_page(STUDY)).is_file():
            raise HTTPException(404, "There is no report yet. Train the model first.")
        return HTMLResponse(page.read_bytes(), headers={"content-security-policy": REPORT_POLICY})

    calls = [
        _call("GET overview", Record, lambda *_: review.overview()),
        _call("GET recordings", Listing, lambda q, _: review.recordings(q.find, q.limit)),
        _call("GET recording", File, lambda q, _: excerpts.extent(review.path(q.file))._asdict()),
        _call("GET marks", File, marks),
        _call("GET tile", Tile, tile),
        _call("GET sound", Sound, sound),
        _call("GET cards", Cards, lambda q, _: [c._asdict() for c in review.cards(**dict(q))]),
        _call("POST verdicts", Record, verdicts),
        _call(
            "POST examples", Example, lambda q, b: _plain(review.add_example(q.label, b, q.name))
        ),
        _call("DELETE examples", File, lambda q, _: review.delete_example(q.file)),
        _call("POST training", Record, lambda *_: review.training.start()),
        _call("DELETE training", Record, lambda *_: review.training.stop()),
        _call("GET model", Record, lambda *_: {"window_s": review.model.window_s()}),
        _call("POST listen", Record, lambda _, body: review.model.listen(body)),
        _call("GET export", Export, lambda q, _: export(review.known.entries, q.style)),
    ]
    page = Mount("/", StaticFiles(directory=PAGE, html=True))
    return Starlette(
        routes=[Mount("/api", routes=calls), Route("/report", report), page],
        middleware=[Middleware(Guard, token=token)],
        exception_handlers=dict.fromkeys([EarmarkError, OSError, HTTPException, 500], _explain),
    )


def _call(name: str, query: type[Record], work: Callable[[Any, bytes], object]) -> Route:
    """A route whose work gets the checked query and the body, on a thread of its own."""
    method, path = name.split()

    async def endpoint(request: Request) -> Response:
        given = parse(query, dict(request.query_params), path)
        result = await run_in_threadpool(work, given, await _body(request))
        if isinstance(result, bytes):
            return Response(result, media_type="application/octet-stream")
        return result if isinstance(result, Response) else JSONResponse(result)

    return Route(f"/{path}", endpoint, methods=[method])


async def _body(request: Request) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > takes.MAX_BYTES:
            raise HTTPException(413, f"A file may take at most {takes.MAX_BYTES // 2**20} MB.")
    return bytes(body)


def _plain(change: Change) -> object:
    return {name: [v._asdict() for v in own] for name, own in change._asdict().items()}


def _explain(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code)
    if isinstance(error, EarmarkError | OSError):
        return JSONResponse({"error": str(error)}, 400 if isinstance(error, EarmarkError) else 500)
    return JSONResponse({"error": "Earmark met a fault of its own. The terminal has details."}, 500)
