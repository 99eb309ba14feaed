"""What each of the page's calls may ask for."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from earmark.annotations.verdicts import Verdict
from earmark.core.records import Record
from earmark.review.exports import Style
from earmark.review.queues import Queue

Seconds = Annotated[float, Field(ge=0, le=1e7)]


class File(Record):
    file: str


class Stretch(File):
    start_s: Seconds
    end_s: Seconds

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.end_s <= self.start_s:
            raise ValueError("end_s should come after start_s")
        return self


class Tile(Stretch):
    band: int = Field(1, ge=1, le=16)


class Sound(Stretch):
    slowdown: float = Field(1, ge=1, le=100)


class Listing(Record):
    find: str = ""
    limit: int = Field(100, ge=1)


class Cards(Record):
    queue: Queue
    count: int = Field(10, ge=1, le=1000)
    label: str | None = None


class Changes(Record):
    add: list[Verdict] = Field([], max_length=1000)
    remove: list[Verdict] = Field([], max_length=1000)


class Example(Record):
    label: str
    name: str = "the recording"


class Export(Record):
    style: Style
