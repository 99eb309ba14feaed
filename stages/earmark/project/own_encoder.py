"""`--encoder`: a user's file, joined to the features of the recipes that are trained."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from earmark.core.storage import file_digest
from earmark.core.workspace import LOCAL, STUDY
from earmark.errors import EarmarkError, tell
from earmark.project.parameters import quoted
from earmark.project.setup import Setup

PART = "own"
_LINKS = LOCAL / "encoders"
_TAKE_FLAT_ROWS = ("ridge", "svm", "mlp")
_OF_ALL_PARTS = ("window_s", "short_clips", "long_clips", "augment")


def add_encoder(setup: Setup, file: Path, recipes: Sequence[str]) -> None:
    """Add the encoder to the named recipes, or else to all that are run."""
    _try(file)
    runs = setup.parameters.parsed().runs.values()
    names = recipes or [run.recipe for run in runs if run.study == STUDY]
    blocks = {name: setup.parameters.recipes[name] for name in names}
    unfit = [name for name in names if blocks[name]["model"]["kind"] not in _TAKE_FLAT_ROWS]
    if unfit:
        raise EarmarkError(
            f"--encoder: the model of {', '.join(unfit)} cannot take an embedding. Name, with "
            f"--recipe, recipes whose model is one of {', '.join(_TAKE_FLAT_ROWS)}."
        )
    link = _LINKS / file.name
    setup.links[link] = file
    for block in blocks.values():
        block["features"] = _joined(block["features"])
        parts = block["features"]["parts"]
        if parts.get(PART, {}).get("path") != str(link):  # Else keep what the user has set in it.
            parts[PART] = {"kind": "file", "path": quoted(link)}


def record_hashes(setup: Setup) -> None:
    """Record each encoder file's hash in its recipe, so that DVC retrains when it changes."""
    for name, block in setup.parameters.recipes.items():
        part = block["features"].get("parts", {}).get(PART, {})
        link = Path(part.get("path", ""))
        file = setup.links.get(link, setup.project / link)
        if link.parent == _LINKS and file.is_file():
            if part.get("sha256") not in (None, sha256 := file_digest(file)):
                tell(f"{file.resolve()} has changed, so {name} is trained again")
            part["sha256"] = quoted(sha256)


def _try(file: Path) -> None:
    from earmark.encoders.pretrained.file import File

    try:
        File(kind="file", path=file).from_file()
    except EarmarkError as error:
        # The user sets `output` in params.yaml, so the project has to be written first.
        if "set `output`" not in str(error):
            raise


def _joined(features: Any) -> Any:
    if features["kind"] == "joined":
        return features
    shared = {key: features.pop(key) for key in _OF_ALL_PARTS if key in features}
    return {"kind": "joined", **shared, "parts": {features["kind"]: features}}
