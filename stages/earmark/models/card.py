"""What a model folder's `model.json` says."""

from typing import Any, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat

from earmark.core.labels import Task
from earmark.core.records import Record
from earmark.models.calibration import Sigmoids, Softmax


class Timing(Record):
    """What a class's annotations say of its events."""

    typical_s: PositiveFloat
    spread: PositiveFloat  # The standard deviation of the logarithm of their lengths.
    gap_s: NonNegativeFloat  # Sounds that are closer than this make one event.
    band_hz: tuple[float, float] | None


class FromFrames(Record):
    """How a model that learnt from timed annotations detects."""

    kind: Literal["frames"] = "frames"
    classes: tuple[Timing, ...]
    step_weights: tuple[float, ...]  # Of the logistic regression for each step.
    event_weights: tuple[float, ...]  # Of the one for each proposed event.
    threshold: float = Field(ge=0, le=1)
    # The window scores assumed before a recording: zeros or, in format 3, its first window's.
    preceded_by: Literal["nothing", "itself"] = "nothing"


class FromLoudness(Record):
    """How a model that learnt from clips or tags detects."""

    kind: Literal["loudness"] = "loudness"
    gap_s: NonNegativeFloat = 0.5


class FromWindows(Record):
    """How the models of formats 1 and 2 detect."""

    kind: Literal["windows"] = "windows"
    threshold: float = Field(ge=0, le=1)
    gap_s: NonNegativeFloat
    background_weight: PositiveFloat = 1  # Multiplies the odds of background. Format 1 has none.


class Card(Record):
    task: Task
    labels: tuple[str, ...] = Field(min_length=1)
    background: tuple[str, ...]  # The classes that are not detected.
    window_s: PositiveFloat
    steps: NonNegativeInt = 0  # How many frames each window has, in a model of events.
    features: dict[str, Any]
    model: dict[str, Any]
    calibration: Softmax | Sigmoids = Field(discriminator="kind")
    detection: FromFrames | FromLoudness | FromWindows = Field(discriminator="kind")
    validation_score: float  # Accuracy, mean average precision or event F1, as the task has it.
    data: str
    params: str
