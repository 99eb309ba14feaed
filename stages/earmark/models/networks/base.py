"""What the networks share. TensorFlow is imported only when one is built."""

from typing import Any, ClassVar

from earmark.core.runtimes import import_tensorflow, require_tensorflow
from earmark.core.storage import Arrays
from earmark.errors import EarmarkError
from earmark.models.base import Fitted, Model, Scaling, Training
from earmark.models.examples import Examples, Scorer
from earmark.models.networks.settings import NetworkTraining


class Network(Model):
    training: ClassVar[type[Training]] = NetworkTraining
    holds_lock: ClassVar[bool] = True
    scaling: ClassVar[Scaling] = "none"
    # XLA removes the overhead that dense layers spend their time on, but slows convolutions.
    compiled: ClassVar[bool] = False

    def check_installed(self) -> None:
        require_tensorflow()

    def body(self, layers: Any, x: Any) -> Any:
        """Every layer before the one that gives the classes' scores."""
        raise NotImplementedError

    def input_shape(self, row: tuple[int, ...]) -> tuple[int | None, ...]:
        return row

    def build(self, row: tuple[int, ...], classes: int) -> Any:
        _, keras = import_tensorflow()
        inputs = keras.Input(self.input_shape(row))
        try:
            outputs = keras.layers.Dense(classes)(self.body(keras.layers, inputs))
        except (ValueError, IndexError):
            raise EarmarkError(f"model {self.kind} cannot take features of shape {row}") from None
        return keras.Model(inputs, outputs)

    def restore(self, weights: Arrays) -> Any:
        arrays = [weights[name] for name in sorted(weights) if name.startswith("layer")]
        network = self.build(weights["mean"].shape, len(arrays[-1]))
        network.set_weights(arrays)
        return network

    def fit(
        self, train: Examples, validation: Examples | None, training: Training, seed: int
    ) -> Fitted:
        from earmark.models.networks.loop import fit_network

        assert isinstance(training, NetworkTraining)
        return fit_network(self, train, validation, training, seed)

    def fit_fold(
        self, train: Examples, validation: Examples, training: Training, seed: int
    ) -> tuple[Fitted, Fitted]:
        """A network is too slow to train twice, and may need its validation clips to stop."""
        fitted = self.fit(train, validation, training, seed)
        return fitted, fitted

    def scorer(self, weights: Arrays) -> Scorer:
        from earmark.models.networks.loop import network_scorer

        return network_scorer(self.restore(weights), weights)


def as_image(layers: Any, x: Any) -> Any:
    """(frames, bands) with one channel."""
    return layers.Reshape((x.shape[1] or -1, x.shape[2], 1))(x)
