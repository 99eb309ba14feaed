"""Study C's networks: convolutions over time, at one kernel size or several, and then an LSTM."""

from typing import Any

from pydantic import Field, PositiveInt

from earmark.core.records import Share
from earmark.models.networks.base import Network


class CnnLstm(Network):
    kernel_sizes: tuple[PositiveInt, ...] = Field(min_length=1)
    filters: tuple[PositiveInt, ...]  # In each stage, shared out among the kernel sizes.
    pool: PositiveInt
    units: PositiveInt
    dropout: Share

    def body(self, layers: Any, x: Any) -> Any:
        for filters in self.filters:
            each = max(filters // len(self.kernel_sizes), 1)
            scales = [
                layers.Conv1D(each, size, padding="same", activation="relu")(x)
                for size in self.kernel_sizes
            ]
            x = layers.MaxPool1D(self.pool)(
                layers.Concatenate()(scales) if scales[1:] else scales[0]
            )
        return layers.Dropout(self.dropout)(layers.LSTM(self.units, unroll=True)(x))
