"""The first layers of DINOv2, an image encoder, on a picture of the whole spectrogram."""

import math
from collections.abc import Collection
from typing import Self

import numpy as np
import scipy.fft
from pydantic import Field, PositiveInt, model_validator

from earmark.audio.spectra import Spectrogram, mel_bank
from earmark.encoders.pretrained.base import Pretrained
from earmark.encoders.pretrained.graph import Value
from earmark.encoders.pretrained.transformer import (
    Block,
    Dense,
    Norm,
    Weights,
    embedding_of,
    mean_square,
)

PATCH, EPSILON = 14, 1e-6  # Fixed by how DINOv2 was trained.
BANDS = 9 * PATCH
LOWEST_HZ, FRAME_S = 30, 0.04  # As heard, after any slowing down.


class Dinov2(Pretrained):
    layers: PositiveInt
    first_layer: PositiveInt  # The embedding comes from this layer and those after it.
    # The picture's width, and how many times slower it shows the sound. None is chosen from the
    # study. Slowing down shortens the analysis frames and moves the mel scale up.
    columns: int | None = Field(default=None, ge=PATCH, le=74 * PATCH, multiple_of=PATCH)
    slowdown: float | None = Field(default=None, ge=1 / 16, le=64)

    @model_validator(mode="after")
    def _check_layers(self) -> Self:
        if self.first_layer > self.layers:
            raise ValueError("first_layer cannot be more than layers")
        return self

    def spectrogram(self, bands: int) -> Spectrogram:
        assert self.columns, "filled in before any use"
        heard_rate = round(self.rate / (self.slowdown or 1))
        fft = 2 * scipy.fft.next_fast_len(math.ceil(FRAME_S * heard_rate / 2), real=True)
        bank = mel_bank(heard_rate, fft, bands, LOWEST_HZ)
        return Spectrogram(fft, max(self.window_samples // self.columns, 1), bank, self.columns)

    def build(
        self, mel: Value, weights: Weights, names: Collection[str]
    ) -> tuple[int, list[Value]]:
        """The embedding is each feed-forward unit's mean square, in each third of the bands."""
        assert self.columns
        down, across = BANDS // PATCH, self.columns // PATCH
        picture = (mel - mel.op("ReduceMax")) * 2.0 + 2.0  # The top 80 dB, as -2 to 2.
        patches = picture.op("Reshape", [across, PATCH, down, PATCH])
        patches = patches.op("Transpose", perm=[2, 0, 3, 1]).op("Reshape", [-1, PATCH * PATCH])

        name = "embeddings.patch_embeddings.projection"
        grey = weights(f"{name}.weight").sum(axis=1).reshape(-1, PATCH * PATCH).T
        [positions] = weights("embeddings.position_embeddings")
        x = patches @ grey + (weights(f"{name}.bias") + _resized(positions[1:], down, across))
        x = mel.graph.node("Concat", weights("embeddings.cls_token")[0] + positions[0], x, axis=0)
        squares = []
        for layer in range(1, self.layers + 1):
            block = _block(weights, f"encoder.layer.{layer - 1}", exact=layer == 1)
            x, units = block(x)
            if layer >= self.first_layer:
                squares.append(mean_square(units[1 : 1 + down * across], down * across, parts=3))
            if layer < self.layers:
                x += block.narrow(units)
        return BANDS, [embedding_of(squares)]


def _block(weights: Weights, name: str, *, exact: bool) -> Block:
    """The first block has to be `exact`: rounding there more than doubles the encoder's error."""
    first, second = (weights(f"{name}.layer_scale{number}.lambda1") for number in (1, 2))
    return Block(
        attention_norm=Norm.read(weights, f"{name}.norm1", EPSILON),
        query=Dense.read(weights, f"{name}.attention.attention.query"),
        key=Dense.read(weights, f"{name}.attention.attention.key"),
        value=Dense.read(weights, f"{name}.attention.attention.value"),
        merge=Dense.read(weights, f"{name}.attention.output.dense", exact=exact).times(first),
        feed_forward_norm=Norm.read(weights, f"{name}.norm2", EPSILON),
        widen=Dense.read(weights, f"{name}.mlp.fc1", exact=exact),
        narrow=Dense.read(weights, f"{name}.mlp.fc2", exact=exact).times(second),
    )


def _resized(positions: np.ndarray, down: int, across: int) -> np.ndarray:
    """A square grid of position embeddings, for a picture of another shape."""
    side = math.isqrt(len(positions))
    rows = _bicubic(side, down) @ positions.reshape(side, -1)
    return (_bicubic(side, across) @ rows.reshape(down, side, -1)).reshape(down * across, -1)


def _bicubic(old: int, new: int) -> np.ndarray:
    """The (new, old) matrix of PyTorch's bicubic interpolation: Keys' kernel with a = -0.75."""
    centres = (np.arange(new)[:, None] + 0.5) * old / new - 0.5
    sources = np.floor(centres).astype(int) + np.arange(-1, 3)
    distance = np.abs(centres - sources)
    near, far = (
        np.polyval([1.25, -2.25, 0, 1], distance),
        np.polyval([-0.75, 3.75, -6, 3], distance),
    )
    matrix = np.zeros((new, old))
    where = np.arange(new)[:, None], sources.clip(0, old - 1)
    np.add.at(matrix, where, np.where(distance <= 1, near, far))
    return matrix
