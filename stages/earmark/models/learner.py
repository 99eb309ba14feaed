"""A recipe's model, training and search, and the settings that a search may try."""

import itertools
import math
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from pydantic import Field, PositiveInt

from earmark.core.params import RecipeBlocks
from earmark.core.records import Record, parse, parse_kind
from earmark.errors import EarmarkError
from earmark.models.base import Model, Training
from earmark.models.kinds import MODELS

MAX_GRID = 10_000
Setting = tuple[tuple[str, Any], ...]  # Such as (("model.width", 64), ("train.epochs", 30)).


class Range(Record):
    low: float
    high: float
    log: bool = False


class Search(Record):
    method: Literal["none", "grid", "bayes"] = "none"
    trials: PositiveInt = 20  # For `bayes`.
    model: dict[str, list[Any] | Range] = Field(default_factory=dict)
    train: dict[str, list[Any] | Range] = Field(default_factory=dict)

    @property
    def space(self) -> dict[str, list[Any] | Range]:
        blocks = {"model": self.model, "train": self.train}
        return {f"{b}.{key}": values for b, keys in blocks.items() for key, values in keys.items()}

    def grid(self) -> list[Setting]:
        choices = [[(key, value) for value in values] for key, values in self.space.items()]
        return list(itertools.product(*choices))


@dataclass(frozen=True)
class Learner:
    name: str
    model: Model
    train: Training
    search: Search

    @classmethod
    def parse(cls, recipe: str, blocks: RecipeBlocks) -> Self:
        name = f"recipes.{recipe}"
        model = parse_kind(MODELS, blocks.model, f"{name}.model")
        train = parse(model.training, blocks.train, f"{name}.train")
        learner = cls(name, model, train, parse(Search, blocks.search, f"{name}.search"))
        learner._check_search()
        return learner

    def using(self, setting: Setting) -> Self:
        """The same learner with some values changed, checked as any parameter is."""
        changed = {}
        for block in ("model", "train"):
            record = getattr(self, block)
            values = {k.split(".", 1)[1]: v for k, v in setting if k.startswith(f"{block}.")}
            where = f"{self.name}.search.{block}"
            changed[block] = parse(type(record), record.model_dump() | values, where)
        return replace(self, **changed)

    def value(self, key: str) -> Any:
        block, name = key.split(".", 1)
        return getattr(getattr(self, block), name)

    def _check_search(self) -> None:
        search, where = self.search, f"{self.name}.search"
        if search.method != "none" and not search.space:
            raise EarmarkError(f"{where}: lists no values of `model` or `train` to try")
        for key, values in search.space.items():
            if isinstance(values, Range):
                if search.method == "grid":
                    raise EarmarkError(f"{where}.{key}: a grid needs a list, not a range")
                if values.low > values.high or (values.log and values.low <= 0):
                    raise EarmarkError(f"{where}.{key}: needs low <= high, and low > 0 with log")
                values = [values.low, values.high]
            if not values:
                raise EarmarkError(f"{where}.{key}: lists no values")
            for value in values:
                self.using(((key, value),))
        lists = [values for values in search.space.values() if isinstance(values, list)]
        if search.method == "grid" and math.prod(map(len, lists)) > MAX_GRID:
            raise EarmarkError(f"{where}: a grid may have at most {MAX_GRID:,} settings")
