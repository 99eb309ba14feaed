"""Fetch one large file over HTTP, going on from where a dropped connection left it."""

import time
from http import HTTPStatus
from pathlib import Path

import requests
from requests.adapters import HTTPAdapter
from tqdm import tqdm
from urllib3.util import Retry

from earmark.core.storage import write_text

USER_AGENT = "Earmark (dataset download)"  # Zenodo asks each program to name itself.
MAX_RETRIES = 6
PAUSE_S = 1.0
_TIMEOUT_S = 30
_CHUNK_BYTES = 2**16
_DROPPED = (requests.ConnectionError, requests.exceptions.ChunkedEncodingError)


def fetch(url: str, target: Path) -> None:
    """Write `target` once it is whole. Until then its bytes wait beside it, for any later run."""
    part = target.with_name(f"{target.name}.part")
    version = target.with_name(f"{target.name}.version")
    part.touch()
    furthest = stalls = 0
    with _session() as session:
        while True:
            with _request_rest(session, url, part, version) as response:
                try:
                    _append(response, part)
                    break
                except _DROPPED:
                    size = part.stat().st_size
                    stalls, furthest = 0 if size > furthest else stalls + 1, max(size, furthest)
                    if stalls > MAX_RETRIES:
                        raise
            time.sleep(PAUSE_S * stalls)
    part.replace(target)
    version.unlink(missing_ok=True)


def _session() -> requests.Session:
    """One that waits for a busy server, as long as Retry-After asks, up to ten minutes a time."""
    retry = Retry(
        MAX_RETRIES,
        connect=2,
        status_forcelist=(429, 500, 502, 503, 504),
        backoff_factor=PAUSE_S,
        retry_after_max=600,
        raise_on_status=False,
    )
    session = requests.Session()
    # Ranges count the bytes as sent, so they must not be compressed on the way.
    session.headers.update({"User-Agent": USER_AGENT, "Accept-Encoding": "identity"})
    for scheme in ("http://", "https://"):
        session.mount(scheme, HTTPAdapter(max_retries=retry))
    return session


def _request_rest(
    session: requests.Session, url: str, part: Path, version: Path
) -> requests.Response:
    """Ask for what `part` lacks, and empty it if the server sends the file from its start."""
    headers = {}
    if size := part.stat().st_size:
        headers["Range"] = f"bytes={size}-"
        if version.is_file() and (seen := version.read_text()):
            headers["If-Range"] = seen
    response = session.get(url, headers=headers, stream=True, timeout=_TIMEOUT_S)
    if size and response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
        response.close()
        response = session.get(url, stream=True, timeout=_TIMEOUT_S)
    response.raise_for_status()
    if response.status_code != HTTPStatus.PARTIAL_CONTENT:
        part.write_bytes(b"")
        tag = response.headers.get("ETag", "")
        strong = "" if tag.startswith("W/") else tag  # If-Range takes no weak tag.
        write_text(version, strong or response.headers.get("Last-Modified", ""))
    return response


def _append(response: requests.Response, part: Path) -> None:
    have, coming = part.stat().st_size, response.headers.get("Content-Length")
    total = have + int(coming) if coming else None
    bar = tqdm(desc=part.stem, total=total, initial=have, unit="B", unit_scale=True, delay=2)
    with bar, part.open("ab") as file:
        for chunk in response.iter_content(_CHUNK_BYTES):
            bar.update(file.write(chunk))
