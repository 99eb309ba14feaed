"""Study D's network for spoken words."""

from typing import Any, ClassVar

from pydantic import PositiveInt

from earmark.core.records import Share
from earmark.models.base import Scaling
from earmark.models.networks.base import Network, as_image


class SmallCnn(Network):
    size: PositiveInt
    filters: tuple[PositiveInt, ...]
    filter_dropout: Share
    width: PositiveInt
    dropout: Share

    scaling: ClassVar[Scaling] = "together"

    def body(self, layers: Any, x: Any) -> Any:
        x = layers.Resizing(self.size, self.size)(as_image(layers, x))
        for filters in self.filters:
            x = layers.Conv2D(filters, 3, activation="relu")(x)
        x = layers.Flatten()(layers.Dropout(self.filter_dropout)(layers.MaxPool2D()(x)))
        return layers.Dropout(self.dropout)(layers.Dense(self.width, "relu")(x))
