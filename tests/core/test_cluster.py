"""A real Dask scheduler and two workers, on loopback."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import time

import psutil
import pytest

from earmark.core.cluster import connect
from earmark.core.parallel import spread
from earmark.encoders.kinds import parse_features
from earmark.errors import EarmarkError
from earmark.inference.evaluate import evaluate
from earmark.review.indexing import build_index
from sounds import scene, write, write_classes
from workbench import ROOT, Workbench

WORKER = ("worker", "--nthreads", "1", "--no-nanny")
SEARCH = {"recipes.svm.search": {"method": "grid", "model": {"cost": [0.01, 1]}}}


@pytest.fixture
def dask(tmp_path):
    def start(*arguments, library=ROOT / "stages"):
        command = [sys.executable, "-m", "dask", *arguments, "--scheduler-file", tmp_path / "at"]
        command += ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        environment = os.environ | {"PYTHONPATH": str(library)}
        process = subprocess.Popen(
            command, env=environment, cwd=tmp_path, stderr=subprocess.DEVNULL
        )
        processes.append(process)
        return process

    processes = []
    yield start
    for process in processes:
        process.kill()
        process.wait()


@pytest.fixture
def cluster(dask, tmp_path):
    dask("scheduler", "--port", "0")
    workers = [dask(*WORKER) for _ in range(2)]
    wait_for(lambda: (tmp_path / "at").exists() and (tmp_path / "at").read_text().endswith("}"))
    return json.loads((tmp_path / "at").read_text())["address"], workers


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_results_equal_the_local_ones_even_when_a_worker_dies(cluster, tmp_path, monkeypatch):
    address, workers = cluster
    audio = write_classes(tmp_path / "audio", {"a": 500, "b": 540, "c": 580}, count=40)
    local = Workbench(tmp_path / "local", audio, changes=SEARCH).run()
    remote = Workbench(tmp_path / "remote", audio, changes=SEARCH).run("split")
    nights = [write(tmp_path / f"nights/{i}.wav", scene(9, [(i, i + 1, "low")])) for i in (1, 2)]

    def start(*arguments, **changes):
        environment = os.environ | {"PYTHONPATH": str(ROOT / "stages")} | changes
        command = [sys.executable, *map(str, arguments)]
        return subprocess.Popen(command, cwd=remote.root, env=environment, stdout=subprocess.PIPE)

    shared = {"EARMARK_SCHEDULER": address, "EARMARK_CACHE": str(tmp_path / "cache")}
    with start(ROOT / "stages/features.py", "mine-svm", **shared) as features:
        wait_for(lambda: len(list(tmp_path.glob("cache/features/*/*"))) >= 20)
        assert features.poll() is None
        workers[0].kill()
    with start(ROOT / "stages/train.py", "mine-svm", **shared) as training:
        assert (features.returncode, training.wait()) == (0, 0)
    assert remote.run(first="evaluate").metrics == local.metrics
    assert (remote.model / "model.json").read_text() == (local.model / "model.json").read_text()

    command = (
        "-c",
        "import earmark.cli as c; c.main()",
        "detect",
        local.model,
        *nights,
        "--threshold=0",
    )
    there, here = (start(*command, **changes).communicate()[0] for changes in (shared, {}))
    assert there == here
    assert len(here.splitlines()) >= 3

    command = ("-c", "import earmark, sys; print(earmark.evaluate(*sys.argv[1:]).metrics)")
    there, here = (
        start(*command, local.model, audio, **changes).communicate()[0] for changes in (shared, {})
    )
    assert there == here
    assert b"'clips': 120" in here

    pids = "import earmark.core.parallel as p, os; print(*p.spread(lambda _: os.getpid(), [0], ''))"
    assert int(start("-c", pids, **shared).communicate()[0]) == workers[1].pid


def test_a_worker_that_joins_late_with_other_code_is_refused(cluster, dask, tmp_path, monkeypatch):
    address, workers = cluster
    monkeypatch.setenv("EARMARK_SCHEDULER", address)
    with connect(address):
        assert list(spread(abs, [-1, -2], "early")) == [1, 2]
        shutil.copytree(ROOT / "stages/earmark", tmp_path / "other/earmark")
        (tmp_path / "other/earmark/edit.py").write_text("EDITED = True")
        dask(*WORKER, library=tmp_path / "other")
        for worker in workers:
            worker.kill()
        with pytest.raises(
            EarmarkError, match=r"worker tcp://127.0.0.1:\d+ does not run this copy"
        ):
            list(spread(abs, [-3], "late"))
        children = psutil.Process().children()
        links = [
            link
            for child in children
            if child.status() != "zombie"
            for link in child.net_connections()
        ]
    assert {link.laddr.ip for link in links if link.status == "LISTEN"} == {"127.0.0.1"}


def test_the_documented_commands_give_the_dashboard_their_own_host():
    commands = re.findall(r"dask (?:scheduler|worker) .*", (ROOT / "docs/cluster.md").read_text())
    assert len(commands) == 2
    assert all(re.search(r"--host (\S+) --dashboard-address \1:", line) for line in commands)


@pytest.mark.parametrize("job", ["any", "evaluate", "search"])
def test_work_goes_to_the_scheduler_which_is_named_if_unreachable(
    monkeypatch, tmp_path, svm_bench, tiny_whisper, job
):
    audio = write_classes(tmp_path / "audio", count=3)
    settings = {"kind": "whisper", "encoder": str(tiny_whisper), "precision": "int8", "layers": 2}
    settings |= {"halve_after": None, "sample_rate": 16_000, "window_s": 1}
    paths = {str(path): path for path in audio.rglob("*.wav")}
    jobs = {
        "any": lambda: spread(abs, [1], "nothing"),
        "evaluate": lambda: evaluate(svm_bench.model, audio),
        "search": lambda: build_index(audio, paths, parse_features(settings, "search")),
    }
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        monkeypatch.setenv("EARMARK_SCHEDULER", address)
        monkeypatch.setattr("earmark.core.cluster.CONNECT_TIMEOUT_S", 1)
        with pytest.raises(EarmarkError, match=f"EARMARK_SCHEDULER: cannot use {address}"):
            jobs[job]()
