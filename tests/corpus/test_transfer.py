import http.server
import random
import threading
import time

import pytest

from earmark.corpus.public.transfer import MAX_RETRIES, fetch

CONTENT = random.Random(0).randbytes(2_000_000)


class Publisher(http.server.BaseHTTPRequestHandler):
    """Answers by the server's `script`: a status, or the share of the file at which it hangs up."""

    def do_GET(self):
        site = self.server
        site.requests.append(self.headers)
        step = site.script.pop(0) if site.script else 1.0
        version, start = f'"{len(site.content)}"', 0
        if site.ranges and self.headers.get("If-Range", version) == version:
            start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        refusal = step if isinstance(step, int) else 416 * (start >= len(site.content))
        self.send_response(refusal or (206 if start else 200))
        self.send_header("Retry-After", site.retry_after)
        self.send_header("ETag", version)
        self.send_header("Content-Length", 0 if refusal else len(site.content) - start)
        self.end_headers()
        if not refusal:
            self.wfile.write(site.content[start : int(step * len(site.content))])


@pytest.fixture
def site(monkeypatch):
    monkeypatch.setattr("earmark.corpus.public.transfer.PAUSE_S", 0)
    site = http.server.HTTPServer(("127.0.0.1", 0), Publisher)
    site.content, site.ranges, site.retry_after, site.requests = CONTENT, True, 0, []
    site.url = f"http://127.0.0.1:{site.server_port}/set.zip"
    threading.Thread(target=site.serve_forever, args=[0.01]).start()
    yield site
    site.shutdown()
    site.server_close()


def fetched(site, folder, *script):
    site.script = list(script)
    fetch(site.url, folder / "set.zip")
    assert [path.name for path in folder.iterdir()] == ["set.zip"]
    return (folder / "set.zip").read_bytes()


def resumed_at(site):
    return int(site.requests[-1]["Range"][6:-1]) / len(CONTENT)


def test_a_download_dropped_at_99_percent_goes_on_from_there(site, tmp_path):
    assert fetched(site, tmp_path, 0.99) == CONTENT
    assert resumed_at(site) > 0.95
    assert [request["User-Agent"].split()[0] for request in site.requests] == ["Earmark"] * 2


def test_any_number_of_drops_is_borne_while_each_try_gets_further(site, tmp_path):
    assert fetched(site, tmp_path, *(n / 20 for n in range(20))) == CONTENT


def test_a_server_without_ranges_starts_again(site, tmp_path):
    site.ranges = False
    assert fetched(site, tmp_path, 0.5) == CONTENT


@pytest.mark.parametrize("status", [429, 503])
def test_a_busy_server_is_given_the_time_that_it_asks_for(site, tmp_path, status):
    site.retry_after, start = 1, time.monotonic()
    assert fetched(site, tmp_path, status) == CONTENT
    assert time.monotonic() - start >= 1


@pytest.mark.parametrize("trouble", [0.5, 503], ids=["stalled", "busy"])
def test_the_next_run_goes_on_where_one_gave_up(site, tmp_path, trouble):
    with pytest.raises(OSError, match=r"IncompleteRead|503"):
        fetched(site, tmp_path, 0.5, *[trouble] * (MAX_RETRIES + 1))
    assert not (tmp_path / "set.zip").exists()
    assert fetched(site, tmp_path) == CONTENT
    assert resumed_at(site) > 0.45


def test_a_file_that_changed_meanwhile_is_not_spliced(site, tmp_path):
    with pytest.raises(OSError, match="404"):
        fetched(site, tmp_path, 0.5, 404)
    site.content = CONTENT[1:]
    assert fetched(site, tmp_path) == CONTENT[1:]


def test_a_run_killed_after_the_last_byte_is_finished(site, tmp_path):
    (tmp_path / "set.zip.part").write_bytes(CONTENT)
    assert fetched(site, tmp_path) == CONTENT
