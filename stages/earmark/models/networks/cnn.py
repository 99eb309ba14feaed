"""Study A's convolutional network."""

from typing import Any

from pydantic import PositiveInt

from earmark.models.networks.base import Network, as_image


class Cnn(Network):
    filters: tuple[PositiveInt, ...]
    width: PositiveInt

    def body(self, layers: Any, x: Any) -> Any:
        x = as_image(layers, x)
        for depth, filters in enumerate(self.filters):
            x = layers.MaxPool2D()(x) if depth else x
            x = layers.Conv2D(filters, 3, padding="same", activation="relu")(x)
        return layers.Dense(self.width, "relu")(layers.Flatten()(x))
