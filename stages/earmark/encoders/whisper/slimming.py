"""Leave out the work that an encoder's own weights show to be idle. No audio has a say in it."""

from dataclasses import replace

import numpy as np

from earmark.core.storage import Arrays
from earmark.encoders.whisper.network import HEAD_WIDTH, Encoder

# The shares of the weights' energy that may be lost. Each costs less than rounding to 8 bits does.
IDLE_UNITS = 3e-4
IDLE_DIRECTIONS = 2e-3
LANES = 8  # Widths that are a multiple of this suit the processor.


def slim(encoder: Encoder) -> Encoder:
    weights = dict(encoder.weights)
    for name in (f"layers.{layer}" for layer in range(encoder.layers)):
        norm = f"{name}.self_attn_layer_norm"
        query, key, value = (f"{name}.self_attn.{part}_proj" for part in "qkv")
        weights |= _narrow_heads(weights, norm, query, key)
        weights |= _drop_units(weights, norm, query, key, value)
        weights |= _drop_units(weights, f"{name}.final_layer_norm", f"{name}.fc1")
    return replace(encoder, weights=weights, slimmed=True)


def _drop_units(weights: Arrays, norm: str, *readers: str) -> Arrays:
    """Training turned off up to a fifth of a normalisation's units. Only their bias is left."""
    reach = np.vstack([weights[f"{name}.weight"] for name in readers]) * weights[f"{norm}.weight"]
    energy = (reach**2 / (reach**2).sum(axis=1, keepdims=True)).mean(axis=0)
    ranked = np.argsort(-energy, kind="stable")
    kept, idle = map(np.sort, np.split(ranked, [_needed(energy[ranked], IDLE_UNITS)]))
    if not len(idle):
        return {}
    changes = {f"{norm}.kept": kept}
    for name in readers:
        weight, bias = weights[f"{name}.weight"], weights.get(f"{name}.bias", 0)
        changes[f"{name}.weight"] = weight[:, kept]
        changes[f"{name}.bias"] = bias + weight[:, idle] @ weights[f"{norm}.bias"][idle]
    return changes


def _narrow_heads(weights: Arrays, norm: str, query: str, key: str) -> Arrays:
    """Keep the directions in which each head compares frames. In the first layer they are few."""
    gain, offset = weights[f"{norm}.weight"], weights[f"{norm}.bias"]
    queries = np.column_stack([weights[f"{query}.weight"], weights[f"{query}.bias"]])
    queries = queries.reshape(-1, HEAD_WIDTH, len(gain) + 1)
    keys = weights[f"{key}.weight"].reshape(-1, HEAD_WIDTH, len(gain))
    # A head's scores are `asked.T @ offered`, between two frames. QR makes that product small.
    asked = np.dstack([queries[..., :-1] * gain, queries @ np.append(offset, 1)])
    offered = (keys * gain).astype(float)  # The softmax ignores what all keys share.
    left, right = np.linalg.qr(asked.mT).R, np.linalg.qr(offered.mT).R
    u, strength, v = np.linalg.svd(left @ right.mT)
    width = max(_needed(head**2, IDLE_DIRECTIONS) for head in strength)
    if width == HEAD_WIDTH:
        return {}
    scale = np.maximum(strength[:, :width, None], 1e-12) ** -0.5
    queries = np.vstack(scale * v[:, :width] @ right @ queries).astype(np.float32)
    return {
        f"{query}.weight": queries[:, :-1],
        f"{query}.bias": queries[:, -1],
        f"{key}.weight": np.vstack(scale * u.mT[:, :width] @ left @ keys).astype(np.float32),
    }


def _needed(energies: np.ndarray, loss: float) -> int:
    """How many of the first energies hold all but a share of their sum."""
    count = np.searchsorted(np.cumsum(energies), (1 - loss) * energies.sum()) + 1
    return int(min(count + -count % LANES, len(energies)))
