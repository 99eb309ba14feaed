"""Changes to a project's `params.yaml`, which keep its comments and whatever the user has set."""

import io
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import DoubleQuotedScalarString as Quoted

from earmark.core.params import Params, load_params
from earmark.core.storage import write_text
from earmark.core.workspace import PARAMS, STUDY
from earmark.errors import EarmarkError
from earmark.project.pipeline import PIPELINE

DEFAULT_RECIPES = ("ensemble", "probe")  # Best first. Older projects have only `probe`.


class Parameters:
    """The file in memory. Nothing is written until `save`."""

    def __init__(self, project: Path) -> None:
        self._path = project / PARAMS
        self._yaml = YAML()
        self._yaml.preserve_quotes, self._yaml.width = True, 4096
        if self._path.exists():
            self._values = self._yaml.load(self._path)
            self._stored = self._text()
        else:
            self._values, self._stored = self._for_new_project(), ""

    @property
    def recipes(self) -> Any:
        return self._values["recipes"]

    def set_folder(self, **values: Any) -> None:
        self._values["folders"][STUDY].update({k: quoted(value) for k, value in values.items()})

    def skip_unreadable(self) -> None:
        self._values["studies"][STUDY]["skip_unreadable"] = True

    def add_runs(self, recipes: Sequence[str]) -> None:
        """Run these too. A recipe that the project has is never replaced by the shipped one."""
        own, runs = self.recipes, self._values["runs"]
        if not recipes and not runs:
            recipes = DEFAULT_RECIPES[:1]
        for recipe in recipes:
            if recipe not in own:
                shipped = self._shipped()["recipes"]
                if recipe not in shipped:
                    known = ", ".join({**own, **shipped})
                    raise EarmarkError(f"--recipe: {recipe!r} is not one of {known}")
                own[recipe] = shipped[recipe]
            runs.setdefault(f"{STUDY}-{recipe}", {"study": STUDY, "recipe": recipe})

    def parsed(self) -> Params:
        """The values as the stages will read them."""
        with tempfile.TemporaryDirectory() as scratch:
            write_text(scratch / PARAMS, self._text())
            return load_params(scratch / PARAMS)

    def save(self) -> None:
        """A file with no new value is left alone, since writing it could change its layout."""
        if (text := self._text()) != self._stored:
            write_text(self._path, text)

    def _text(self) -> str:
        text = io.StringIO()
        self._yaml.dump(self._values, text)
        return text.getvalue()

    def _shipped(self) -> Any:
        values = self._yaml.load(PIPELINE / PARAMS)
        for recipe in values["recipes"].values():
            recipe["train"]["balance"] = True  # The published recipes had even classes.
            recipe["features"].pop("max_hz", None)  # A user's sample rates may need the low-pass.
        return values

    def _for_new_project(self) -> Any:
        """The repository's parameters, with the user's one study in place of its own."""
        values = self._shipped()
        study = {
            "dataset": STUDY,
            "window_s": None,
            "folds": 5,
            "validation_share": values["studies"]["demo"]["validation_share"],
            "skip_unreadable": False,
        }
        values.update(datasets=[], folders={STUDY: {}}, studies={STUDY: study}, runs={})
        return values


def quoted(value: Any) -> Any:
    """The user's text stays text under both versions of YAML."""
    if isinstance(value, dict):
        return {quoted(key): quoted(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(quoted, value))
    return Quoted(str(value)) if isinstance(value, str | Path) else value
