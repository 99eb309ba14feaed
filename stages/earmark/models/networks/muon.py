"""Muon for convolutions: momentum made nearly orthogonal, which learns more from each step.

Keras's own Muon covers dense layers only.
"""

from typing import Any

from earmark.core.runtimes import import_tensorflow

tf, keras = import_tensorflow()

MOMENTUM = 0.9
# A polynomial that pushes every singular value towards one, applied a few times.
_A, _B, _C, _STEPS = 3.4445, -4.775, 2.0315, 3


class Muon(keras.optimizers.SGD):  # type: ignore[name-defined]
    def __init__(self, learning_rate: Any, weight_decay: float) -> None:
        super().__init__(learning_rate, MOMENTUM, weight_decay=weight_decay)

    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        momentum = self.momentums[self._get_variable_index(variable)]
        velocity = MOMENTUM * momentum + gradient
        self.assign(momentum, velocity)
        update = tf.reshape(gradient + MOMENTUM * velocity, (-1, variable.shape[-1]))
        update /= tf.norm(update) + 1e-7
        for _ in range(_STEPS):
            gram = tf.matmul(update, update, transpose_a=True)
            update = _A * update + update @ (_B * gram + _C * gram @ gram)
        self.assign_sub(variable, learning_rate * tf.reshape(update, variable.shape))


def suits_muon(variable: Any) -> bool:
    """Kernels of 2-D convolutions, but for the first, which has one channel."""
    return variable.ndim == 4 and variable.shape[2] > 1
