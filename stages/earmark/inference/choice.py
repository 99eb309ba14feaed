"""Which model a path stands for. It runs before every prediction, so it imports little."""

import json
from collections.abc import Iterator
from hashlib import md5
from pathlib import Path
from typing import Any

import yaml

from earmark.core.params import load_params
from earmark.core.storage import file_digest
from earmark.core.workspace import LOCK, PARAMS, model_folder
from earmark.errors import EarmarkError, tell
from earmark.models.folder import CARD_FILE, load_card

_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def find_model(path: Path) -> Path:
    """A model folder is itself. Of a project's runs, the best by validation is taken, and named."""
    for folder in (path, path / "model"):
        if (folder / CARD_FILE).is_file():
            return folder
    # A run that has been taken out of the parameters leaves a model behind, which is stale.
    runs = load_params(path / PARAMS).runs if (path / PARAMS).is_file() else {}
    trained = {
        model: run
        for run in runs.values()
        if ((model := path / model_folder(run.study, run.recipe)) / CARD_FILE).is_file()
    }
    if not trained:
        raise EarmarkError(
            f"{path}: is neither a model folder (no {CARD_FILE}) nor a trained project"
        )
    best = best_model(list(trained))
    study = trained[best].study
    if any(run.study != study for run in trained.values()):
        raise EarmarkError(f"{path}: has several studies; name one model, such as {best}")

    among = f", the best of {len(trained)} by validation" if len(trained) > 1 else ""
    tell(f"using the model {trained[best].recipe}{among}: {best}")
    rivals = {name: model_folder(study, r.recipe) for name, r in runs.items() if r.study == study}
    for difference in _differences(path, study, rivals):
        tell(f"warning: this is not what the project's files describe: {difference}")
    return best


def best_model(folders: list[Path]) -> Path:
    return max(folders, key=lambda folder: load_card(folder)[0].validation_score)


def _differences(project: Path, study: str, models: dict[str, Path]) -> Iterator[str]:
    """Where the models differ from `dvc.lock`, and `dvc.lock` from itself or the parameters.

    Every run of the study counts, since a changed rival can change which one is best.
    """
    if not (project / LOCK).is_file():
        return
    try:
        stages = [
            stage
            for name, stage in _read(project / LOCK)["stages"].items()
            if name.split("@")[-1] in (study, *models) and not name.startswith("report@")
        ]
        made = {(out["path"], out.get("md5")) for stage in stages for out in stage.get("outs", [])}
        used = {(dep["path"], dep.get("md5")) for stage in stages for dep in stage.get("deps", [])}
    except (yaml.YAMLError, KeyError, TypeError, AttributeError):
        yield f"{LOCK} cannot be read"
        return
    outputs = {path for path, _ in made}
    expected = {str(folder) for folder in models.values()}
    if expected - outputs or any(path in outputs for path, _ in used - made):
        yield "its last training did not finish. Train again"
    for folder in models.values():
        if str(folder) in outputs and (str(folder), _dvc_hash(project / folder)) not in made:
            yield (
                f"the model {folder.parent.name} is not the one in {LOCK}. "
                "`./run dvc checkout` brings that one back"
            )
    now = _read(project / PARAMS)
    changed = {
        key
        for stage in stages
        for key, then in stage.get("params", {}).get(str(PARAMS), {}).items()
        if _plain(_look_up(now, key)) != _plain(then)
    }
    if changed:
        yield f"{', '.join(sorted(changed))} changed in {PARAMS}. Train again"


def _read(path: Path) -> Any:
    return yaml.load(path.read_bytes(), _Loader)


def _dvc_hash(folder: Path) -> str:
    """What DVC records for a flat folder. Importing DVC would take longer than predicting."""
    files = [
        {"md5": file_digest(p, "md5"), "relpath": p.name} for p in sorted(folder.glob("[!.]*"))
    ]
    return md5(json.dumps(files).encode()).hexdigest() + ".dir"


def _look_up(values: Any, key: str) -> Any:
    for step in key.split("."):
        values = values.get(step) if isinstance(values, dict) else None
    return values


def _plain(value: Any) -> Any:
    """One spelling for each value: DVC writes `0.000001` as `1e-06`, and `null` as nothing."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_plain, value))
    try:
        return float(value)
    except (TypeError, ValueError):
        return {"null": "", "~": "", "True": "true", "False": "false"}.get(value, value)
