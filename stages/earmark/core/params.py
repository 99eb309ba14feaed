"""The parameters file: its studies, folders and runs. Recipes are parsed by their own packages."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, NonNegativeInt, PositiveFloat, StringConstraints
from ruamel.yaml import YAML, YAMLError

from earmark.core.folder import Folder
from earmark.core.records import Record, parse
from earmark.errors import EarmarkError

# Names become paths and shell words.
Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_-]*$")]


class StudySettings(Record):
    """Which clips a study holds, and how they are split."""

    dataset: Name
    classes: tuple[str, ...] = ()
    window_s: Annotated[PositiveFloat, Field(ge=0.01, le=30)] | None = None
    background: tuple[str, ...] | None = None  # None takes the classes with the usual names.
    skip_unreadable: bool = False
    folds: int = Field(5, ge=2, le=20)
    validation_share: float = Field(0.125, gt=0, le=0.5)


class RecipeBlocks(Record):
    features: dict[str, Any]
    model: dict[str, Any]
    train: dict[str, Any]
    search: dict[str, Any] = Field(default_factory=dict)


class Run(Record):
    study: Name
    recipe: Name


class Params(Record):
    seed: NonNegativeInt = Field(lt=2**31)
    datasets: tuple[Name, ...]
    folders: dict[Name, Folder]
    studies: dict[Name, StudySettings]
    recipes: dict[Name, RecipeBlocks]
    runs: dict[Name, Run]

    def study(self, name: str) -> StudySettings:
        _require(name, self.studies, "studies")
        return self.studies[name]

    def run(self, name: str) -> Run:
        _require(name, self.runs, "runs")
        return self.runs[name]

    def folder(self, name: str) -> Folder:
        _require(name, self.folders, "folders")
        return self.folders[name]


def load_params(path: Path) -> Params:
    try:
        with path.open("rb") as file:
            values = YAML(typ="safe").load(file)  # YAML 1.2, as DVC reads it: `no` is text.
    except YAMLError as error:
        raise EarmarkError(f"{path} is not valid YAML: {error}") from None
    if not isinstance(values, dict):
        raise EarmarkError(f"{path} should hold keys and values")
    params = parse(Params, values, "")
    for name, study in params.studies.items():
        _require(study.dataset, [*params.datasets, *params.folders], f"studies.{name}.dataset")
    for name, run in params.runs.items():
        _require(run.study, params.studies, f"runs.{name}.study")
        _require(run.recipe, params.recipes, f"runs.{name}.recipe")
        if name != f"{run.study}-{run.recipe}":
            raise EarmarkError(f"runs.{name}: should be named {run.study}-{run.recipe}")
    return params


def _require(name: str, known: list[str] | dict[str, Any], key: str) -> None:
    if name not in known:
        raise EarmarkError(f"{key}: {name!r} is not one of {', '.join(known)}")
