"""A network's `train` block."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from earmark.core.records import Record, Share
from earmark.models.base import Training


class Jitter(Record):
    """Random changes to each batch of spectrograms, which are standardised by then."""

    crop_frames: PositiveInt
    stretch: NonNegativeFloat
    band_shift: int = Field(ge=0)
    gain: NonNegativeFloat
    tilt: NonNegativeFloat
    mixup: NonNegativeFloat


class NetworkTraining(Training):
    learning_rate: PositiveFloat
    batch_size: PositiveInt
    epochs: PositiveInt
    # Stop after this many epochs without a better validation loss, and keep the best weights.
    patience: PositiveInt | None = None
    schedule: Literal["constant", "warm_up_and_decay"] = "constant"
    weight_decay: NonNegativeFloat = 0
    muon_rate: PositiveFloat | None = None  # Train convolutions with Muon, at this learning rate.
    label_smoothing: Share = 0
    jitter: Jitter | None = None
