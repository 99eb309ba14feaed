"""The layers of `probe` and `ensemble` as transformers builds them, from samples to an embedding.

It imports nothing of Earmark's. Run as a script, it saves the embeddings that the tests compare.

Usage: networks.py WAVES.npy SETTINGS OUT.npy
"""

import json
import math
import sys

import numpy as np
import scipy.fft
import torch
from torch.nn import functional
from transformers import Dinov2Model, WhisperModel
from transformers.audio_utils import mel_filter_bank

torch.set_grad_enabled(False)


class LogMel:
    """Decibels, floored 80 below the peak, as (1, bands, frames)."""

    def __init__(self, rate, fft, bands, lowest_hz, padding):
        bank = mel_filter_bank(fft // 2 + 1, bands, lowest_hz, rate / 2, rate, "slaney", "slaney")
        self.bank, self.window = torch.tensor(bank.T, dtype=torch.float32), torch.hann_window(fft)
        self.padding = padding

    def __call__(self, wave, hop, frames):
        options = {"window": self.window, "pad_mode": self.padding, "return_complex": True}
        spectrum = torch.stft(torch.from_numpy(wave), len(self.window), hop, **options)
        level = 10 * (self.bank @ spectrum[:, :frames].abs() ** 2).clamp(min=1e-10).log10()
        return level.clamp(min=level.max() - 80)[None]


class Whisper(torch.nn.Module):
    def __init__(self, encoder, layers, halve_after, **_):
        super().__init__()
        self.encoder = WhisperModel.from_pretrained(encoder).encoder.eval()
        self.layers = layers or len(self.encoder.layers) // 2
        self.halve_after = halve_after and halve_after % self.layers
        self.log_mel = LogMel(16_000, 400, 80, 0, "reflect")

    def prepare(self, wave):
        return self.log_mel(wave, 160, len(wave) // 160) / 40 + 1

    def forward(self, mel):
        encoder, frames = self.encoder, 8
        x = functional.gelu(encoder.conv2(functional.gelu(encoder.conv1(mel)))).transpose(1, 2)
        pooled = variation(x, frames)
        x = x + encoder.embed_positions.weight[: x.shape[1]]
        for number, layer in enumerate(encoder.layers[: self.layers], 1):
            x = x + layer.self_attn(layer.self_attn_layer_norm(x))[0]
            hidden = functional.gelu(layer.fc1(layer.final_layer_norm(x)))
            pooled += variation(hidden, frames)
            if number == self.halve_after:
                x, hidden, frames = average(x, 2), average(hidden, 2), frames // 2
            if number < self.layers:
                x = x + layer.fc2(hidden)
        return torch.cat(pooled, 1) ** 0.125


class Dinov2(torch.nn.Module):
    def __init__(self, encoder, layers, first_layer, sample_rate, slowdown, columns, **_):
        super().__init__()
        self.model = Dinov2Model.from_pretrained(encoder).eval()
        self.layers, self.first_layer, self.columns = layers, first_layer, columns
        rate = round(sample_rate / slowdown)
        fft = 2 * scipy.fft.next_fast_len(math.ceil(0.02 * rate), real=True)
        self.log_mel = LogMel(rate, fft, 126, 30, "constant")
        # transformers resizes the position table on every call, which a careful user would not.
        blank = torch.zeros(1, 1 + 9 * columns // 14, self.model.config.hidden_size)
        positions = self.model.embeddings.interpolate_pos_encoding(blank, 126, columns)
        self.model.embeddings.interpolate_pos_encoding = lambda x, *_: positions.to(x.dtype)

    def prepare(self, wave):
        level = self.log_mel(wave, len(wave) // self.columns, self.columns)
        return ((level - level.max()) / 20 + 2)[None].expand(1, 3, -1, -1)

    def forward(self, picture):
        x, pooled = self.model.embeddings(picture), []
        for number, layer in enumerate(self.model.encoder.layer[: self.layers], 1):
            attended = layer.attention(layer.norm1(x))
            x = x + layer.layer_scale1(attended[0] if isinstance(attended, tuple) else attended)
            hidden = functional.gelu(layer.mlp.fc1(layer.norm2(x)))
            if number >= self.first_layer:
                pooled.append(hidden[:, 1:].square().unflatten(1, (3, -1)).mean(2).flatten(1))
            if number < self.layers:
                x = x + layer.layer_scale2(layer.mlp.fc2(hidden))
        return torch.cat(pooled, 1) ** 0.125


def network(settings):
    """For the settings of one encoder, as a model's card has them."""
    return {"whisper": Whisper, "dinov2": Dinov2}[settings["kind"]](**settings)


def average(x, frames):
    """As TensorFlow pools with `same` padding."""
    left = -x.shape[1] % frames // 2
    return functional.avg_pool1d(
        x.transpose(1, 2), frames, frames, int(left), True, False
    ).transpose(1, 2)


def variation(x, frames):
    return [average(x, frames).var(1, correction=0), (x[:, 1:] - x[:, :-1]).square().mean(1)]


if __name__ == "__main__":
    waves, settings, out = sys.argv[1:]
    layers = network(json.loads(settings))
    np.save(out, np.vstack([layers(layers.prepare(wave)) for wave in np.load(waves)]))
