"""A small residual network that trains from scratch on a laptop."""

from typing import Any, ClassVar

from pydantic import PositiveInt

from earmark.core.records import Share
from earmark.models.base import Scaling
from earmark.models.networks.base import Network, as_image


class Resnet(Network):
    # The first convolutions see the most positions, so only the later stages get a second one.
    stem: tuple[PositiveInt, ...]
    stages: tuple[PositiveInt, ...]
    dropout: Share

    scaling: ClassVar[Scaling] = "bands"

    def input_shape(self, row: tuple[int, ...]) -> tuple[int | None, ...]:
        return None, *row[1:]  # It trains on crops, and scores whole windows.

    def body(self, layers: Any, x: Any) -> Any:
        def convolve(x: Any, filters: int, size: int, stride: int) -> Any:
            x = layers.Conv2D(filters, size, stride, padding="same", use_bias=False)(x)
            return layers.BatchNormalization(momentum=0.9)(x)

        x = as_image(layers, x)
        for depth, filters in enumerate(self.stem):
            x = layers.ReLU()(convolve(x, filters, size=3 if depth else 5, stride=2))
        for filters in self.stages:
            x = layers.ReLU()(convolve(x, filters, size=3, stride=2))
            x = layers.ReLU()(layers.Add()([x, convolve(x, filters, size=3, stride=1)]))
        pooled = [layers.GlobalAveragePooling2D()(x), layers.GlobalMaxPooling2D()(x)]
        return layers.Dropout(self.dropout)(layers.Concatenate()(pooled))
