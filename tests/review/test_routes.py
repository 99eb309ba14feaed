import socket

import pytest
from starlette.testclient import TestClient

from earmark.errors import EarmarkError
from earmark.review.routes import make_app
from earmark.review.server import Server

NIGHT = "night a.wav"
VERDICT = {"file": NIGHT, "start_s": 1, "end_s": 2, "label": "owl"}


@pytest.fixture
def client(review):
    headers = {"Authorization": "Bearer secret"}
    return TestClient(make_app(review, "secret"), "http://127.0.0.1:8000", headers=headers)


@pytest.mark.parametrize(
    "headers",
    [
        {"Authorization": ""},
        {"Authorization": "Bearer secre"},
        {"Host": "example.test:8000"},
        {"Host": "127.0.0.1.example.test"},
        {"Origin": "http://example.test"},
        {"Origin": "http://127.0.0.1:8001"},
        {"Origin": "null"},
    ],
)
def test_a_stranger_can_neither_read_nor_change(client, review, headers):
    assert client.get("/api/overview", headers=headers).status_code == 403
    assert client.post("/api/verdicts", json={"add": [VERDICT]}, headers=headers).status_code == 403
    assert review.known.verdicts == []
    assert client.post("/api/verdicts", json={"add": [VERDICT]}).status_code == 200


def test_the_page_may_load_nothing_from_elsewhere_and_the_report_needs_the_token(client, project):
    policy = client.get("/").headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy
    assert client.get("/report").status_code == 403
    assert "Train the model first" in client.get("/report?token=secret").text
    (project / "data/reports/sounds").mkdir(parents=True)
    (project / "data/reports/sounds/index.html").write_text("figures")
    report = client.get("/report?token=secret")
    assert (report.text, report.headers["content-security-policy"][:7]) == ("figures", "sandbox")


def test_only_the_projects_audio_is_served(client, project):
    def sound(file):
        return client.get("/api/sound", params={"file": file, "start_s": 0, "end_s": 1})

    assert sound(NIGHT).content.startswith(b"RIFF")
    for file in ("../recordings/../params.yaml", str(project / "params.yaml"), f"./{NIGHT}", ""):
        assert "not one of this project's recordings" in sound(file).json()["error"]
    assert client.get("/%2e%2e/routes.py").status_code == 404


def test_bad_requests_get_their_cause(client, review):
    def verdict(**changes):
        return client.post("/api/verdicts", json={"add": [VERDICT | changes]})

    def tile(**changes):
        return client.get("/api/tile", params={"file": NIGHT, "start_s": 0, "end_s": 1} | changes)

    responses = {
        "should be JSON": client.post("/api/verdicts", content=b"\xff{"),
        "should be 'present'": verdict(answer="maybe"),
        "an end after it": verdict(end_s=0.5),
        "needs a start": verdict(start_s=None),
        "ends at 20.00 s": verdict(start_s=30, end_s=31),
        "finite": verdict(end_s="inf"),
        "low_hz": verdict(low_hz=9, high_hz=1),
        "no ; or |": verdict(label="owl;fox"),
        "control characters": verdict(label="a\0b"),
        "after start_s": tile(start_s=2),
        "tile.band": tile(band=0),
        "tile.end_s": tile(end_s="nan"),
        "at most 60 s": client.get(f"/api/sound?file={NIGHT}&start_s=0&end_s=9&slowdown=10"),
        "cards.queue": client.get("/api/cards?queue=other"),
        "notes.txt: cannot be read": client.post(
            "/api/examples?label=a&name=notes.txt", content="x"
        ),
        "no labels to export": client.get("/api/export?style=raven"),
    }
    for cause, response in responses.items():
        assert (response.status_code, cause in response.json()["error"]) == (400, True), cause
    assert review.known.verdicts == []


def test_a_port_in_use_is_refused_before_a_project_is_made(tmp_path, nights):
    with socket.create_server(("127.0.0.1", 0)) as own, pytest.raises(EarmarkError, match="--port"):
        Server(tmp_path / "new", nights, own.getsockname()[1])
    assert not (tmp_path / "new").exists()
