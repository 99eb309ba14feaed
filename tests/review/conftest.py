import shutil

import pytest

from earmark.project.setup import create
from earmark.review.session import Review
from sounds import scene, write
from workbench import edit_params

# Each night has these calls, each within one window of two seconds.
CALLS = [(2.2, 3.8, "low"), (6.2, 7.8, "high"), (10.2, 11.8, "low"), (16.2, 17.8, "high")]


@pytest.fixture(scope="session")
def nights(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nights")
    for number in range(6):
        write(folder / f"night {'abcdef'[number]}.wav", scene(20, CALLS, seed=number + 1))
    return folder


@pytest.fixture(scope="session")
def heard():
    """The label in the window of a night that starts at a time, or the empty one."""
    return lambda start_s: {int(start): label for start, _, label in CALLS}.get(start_s, "")


@pytest.fixture(scope="session")
def blank_project(tmp_path_factory, nights, tiny_probe):
    project = tmp_path_factory.mktemp("blank") / "project"
    create(project, nights)
    runs = {"runs": {"sounds-probe": {"study": "sounds", "recipe": "probe"}}}
    edit_params(project / "params.yaml", project / "params.yaml", tiny_probe | runs)
    return project


@pytest.fixture
def project(tmp_path, blank_project):
    """A project around the nights, with no labels and a tiny encoder."""
    return shutil.copytree(blank_project, tmp_path / "project", symlinks=True)


@pytest.fixture
def review(project):
    review = Review(project)
    review.analysis.finished.wait()
    assert review.analysis.error is None
    yield review
    review.analysis.finished.wait()
