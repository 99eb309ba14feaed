"""Typed settings that refuse an unknown key or a bad value by its full name."""

from collections.abc import Mapping
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from earmark.errors import EarmarkError

Share = Annotated[float, Field(ge=0, lt=1)]


class Record(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        defer_build=True,
        coerce_numbers_to_str=True,
    )


R = TypeVar("R", bound=Record)


def parse(record: type[R], values: Any, name: str) -> R:
    """Fill a record from plain values. `name` is where the user will find them."""
    try:
        return record.model_validate(values)
    except ValidationError as error:
        raise EarmarkError("\n".join(_explain(name, e) for e in error.errors())) from None


def parse_kind(kinds: Mapping[str, type[R]], values: Any, name: str) -> R:
    """Fill the record that the `kind` among the values names."""
    kind = values.get("kind") if isinstance(values, dict) else None
    if str(kind) not in kinds:
        raise EarmarkError(f"{name}.kind: should be one of {', '.join(kinds)}, not {kind!r}")
    return parse(kinds[str(kind)], values, name)


def _explain(name: str, error: Mapping[str, Any]) -> str:
    key = ".".join(map(str, [name, *error["loc"]])).lstrip(".")
    if error["type"] == "extra_forbidden":
        return f"{key}: unknown key"
    if error["type"] == "missing":
        return f"{key}: missing"
    if error["type"] == "value_error":
        return f"{key}: {error['ctx']['error']}"
    return f"{key}: {error['msg'].removeprefix('Input ')}, not {error['input']!r}"
