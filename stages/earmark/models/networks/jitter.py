"""Random changes to a batch of spectrograms, made inside the training graph."""

from typing import Any

from earmark.core.runtimes import import_tensorflow
from earmark.models.networks.settings import Jitter

tf, _ = import_tensorflow()


def jittered(x: Any, y: Any, jitter: Jitter, seed: Any) -> tuple[Any, Any]:
    """Crop, stretch, shift, tilt and mix (batch, frames, bands) spectrograms and their targets."""
    batch, frames, bands = x.shape
    seeds = iter(tf.unstack(tf.random.split(seed, 6)))

    def uniform(low: float, high: float) -> Any:
        return tf.random.stateless_uniform((batch, 1), next(seeds), low, high)

    def normal(deviation: float) -> Any:
        return tf.random.stateless_normal((batch, 1, 1), next(seeds), stddev=deviation)

    steps = tf.range(min(jitter.crop_frames, frames), dtype=tf.float32)
    times = uniform(0, frames) + steps * tf.exp(uniform(-jitter.stretch, jitter.stretch))
    x = tf.gather(x, tf.cast(times, tf.int32) % frames, batch_dims=1)
    shift = tf.cast(tf.floor(uniform(-jitter.band_shift, jitter.band_shift + 1)), tf.int32)
    x = tf.gather(x, tf.clip_by_value(tf.range(bands) + shift, 0, bands - 1), axis=2, batch_dims=1)
    x += normal(jitter.gain) + normal(jitter.tilt) * tf.linspace(-1.0, 1.0, bands)
    if not jitter.mixup:
        return x, y
    draws = tf.random.stateless_gamma((batch, 2), next(seeds), jitter.mixup)
    own = draws[:, :1] / tf.reduce_sum(draws, axis=1, keepdims=True)  # Beta-distributed.
    return own[..., None] * x + (1 - own[..., None]) * x[::-1], own * y + (1 - own) * y[::-1]
