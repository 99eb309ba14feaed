"""Study B's multilayer perceptron."""

from typing import Any, ClassVar

from pydantic import PositiveInt

from earmark.core.records import Share
from earmark.models.base import Scaling
from earmark.models.networks.base import Network


class Mlp(Network):
    width: PositiveInt
    depth: PositiveInt
    dropout: Share

    scaling: ClassVar[Scaling] = "each"
    compiled: ClassVar[bool] = True

    def body(self, layers: Any, x: Any) -> Any:
        x = layers.Flatten()(x)
        for _ in range(self.depth):
            x = layers.Dropout(self.dropout)(layers.Dense(self.width, "relu")(x))
        return x
