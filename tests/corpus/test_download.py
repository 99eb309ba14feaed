import dataclasses
import functools
import hashlib
import http.server
import io
import tarfile
import threading
import zipfile

import pytest

from earmark.corpus.public.download import download
from earmark.corpus.public.sources import Source
from earmark.errors import EarmarkError

FILES = {"set-1/meta/labels.csv": b"a,b", "set-1/audio/a.wav": b"RIFF"}


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Put an archive on a server on loopback, and return its record."""
    monkeypatch.setenv("EARMARK_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("EARMARK_MIRROR", raising=False)
    (site := tmp_path / "site").mkdir()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=site)
    server = http.server.HTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever, args=[0.01]).start()

    def publish(name, files=FILES, **changes):
        if name.endswith(".zip"):
            with zipfile.ZipFile(site / name, "w") as archive:
                for entry, content in files.items():
                    archive.writestr(entry, content)
        else:
            with tarfile.open(site / name, "w:gz") as archive:
                for entry, content in files.items():
                    info = tarfile.TarInfo(entry)
                    info.size = len(content)
                    archive.addfile(info, io.BytesIO(content))
        checksum = f"md5:{hashlib.md5((site / name).read_bytes()).hexdigest()}"
        source = Source(
            f"http://127.0.0.1:{server.server_port}/{name}", name, checksum, "set-1", "", ""
        )
        return dataclasses.replace(source, **changes)

    yield publish
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize("name", ["set.zip", "set.tar.gz"])
def test_an_archive_is_fetched_once(publish, tmp_path, name):
    source = publish(name)
    download("set", source, tmp_path / "raw")
    (tmp_path / "site" / name).unlink()
    (tmp_path / "raw/stale").touch()
    download("set", source, tmp_path / "raw")
    assert sorted(path.name for path in (tmp_path / "raw").iterdir()) == ["audio", "meta"]
    assert (tmp_path / "raw/audio/a.wav").read_bytes() == b"RIFF"


@pytest.mark.parametrize("checked", [True, False])
def test_a_broken_download_leaves_nothing_and_the_next_finishes(publish, tmp_path, checked):
    source = publish("set.zip", **({} if checked else {"checksum": None}))
    whole = (tmp_path / "site/set.zip").read_bytes()
    (tmp_path / "site/set.zip").write_bytes(whole[:50])
    with pytest.raises(EarmarkError, match=r"set\.zip"):
        download("set", source, tmp_path / "raw")
    assert not (tmp_path / "raw").exists()
    (tmp_path / "site/set.zip").write_bytes(whole)
    download("set", source, tmp_path / "raw")
    assert (tmp_path / "raw/meta/labels.csv").read_bytes() == b"a,b"


@pytest.mark.parametrize(
    ("check", "cause"),
    [({"contents": (("meta/labels.csv", "0"),)}, "not the publisher's"), ({"clips": 2}, "1 clips")],
)
def test_contents_are_checked(publish, tmp_path, check, cause):
    with pytest.raises(EarmarkError, match=cause):
        download("set", publish("set.zip", **check), tmp_path / "raw")


@pytest.mark.parametrize("name", ["set.zip", "set.tar.gz"])
def test_an_entry_that_points_outside_is_refused(publish, tmp_path, name):
    with pytest.raises(EarmarkError, match="outside"):
        download("set", publish(name, FILES | {"../../stray": b""}), tmp_path / "raw")
    assert not list(tmp_path.rglob("stray"))


def test_a_failed_fetch_names_the_address_and_the_way_around(publish, tmp_path, monkeypatch):
    source = publish("set.zip")
    (tmp_path / "site").rename(tmp_path / "mirror")
    with pytest.raises(EarmarkError, match=f"(?s){source.url}.*EARMARK_MIRROR"):
        download("set", source, tmp_path / "raw")
    monkeypatch.setenv("EARMARK_MIRROR", str(tmp_path / "mirror"))
    download("set", source, tmp_path / "mirror/set")
    (tmp_path / "mirror/set.zip").unlink()
    download("set", source, tmp_path / "raw")
    assert (tmp_path / "raw/audio/a.wav").read_bytes() == b"RIFF"
