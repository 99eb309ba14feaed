"""The stage scripts, run in this process on a folder of audio: the pipeline without DVC's wait."""

import contextlib
import importlib
import json
from pathlib import Path

from ruamel.yaml import YAML

from earmark.annotations.study import Study
from earmark.evaluation.heldout import HeldOut
from earmark.splits.folds import load_folds

ROOT = Path(__file__).parents[1]
STAGES = ("scan", "ingest", "split", "features", "train", "evaluate", "report")


def edit_params(source, target, changes):
    """Copy a parameters file, with values replaced by their dotted names."""
    params = YAML(typ="safe").load(source)
    for name, value in changes.items():
        *above, key = name.split(".")
        block = params
        for step in above:
            block = block.setdefault(step, {})
        block[key] = value
    YAML(typ="safe").dump(params, target)


class Workbench:
    def __init__(self, root, audio, recipe="svm", changes=None):
        self.root, self.recipe = root, recipe
        self.model = root / "data/runs/mine" / recipe / "model"
        own = {
            "folders": {"mine": {"path": str(audio)}},
            "studies": {"mine": {"dataset": "mine", "folds": 3}},
            "runs": {f"mine-{recipe}": {"study": "mine", "recipe": recipe}},
        }
        root.mkdir(exist_ok=True)
        edit_params(ROOT / "params.yaml", root / "params.yaml", own | (changes or {}))

    def run(self, last="evaluate", first="scan"):
        with contextlib.chdir(self.root):
            for stage in STAGES[STAGES.index(first) : STAGES.index(last) + 1]:
                of_run = stage in ("features", "train", "evaluate")
                importlib.import_module(stage).main(f"mine-{self.recipe}" if of_run else "mine")
        return self

    @property
    def study(self):
        return Study.load(self.root / "data/studies/mine")

    @property
    def folds(self):
        return load_folds(self.root / "data/splits/mine.csv")

    @property
    def held(self):
        return HeldOut.load(self.model.with_name("results"))

    @property
    def metrics(self):
        return json.loads((self.root / f"metrics/mine/{self.recipe}.json").read_text())

    @property
    def page(self):
        return (self.root / "data/reports/mine/index.html").read_text()
