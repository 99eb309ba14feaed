"""Small encoders with random weights, in the layouts of the real ones."""

import numpy as np
import safetensors.numpy
from onnx import numpy_helper, parser

WIDTH = 128


def write_dinov2(folder, layers=2):
    shapes = {"embeddings.patch_embeddings.projection": (WIDTH, 3, 14, 14)}
    rng, weights = np.random.default_rng(0), {}
    for layer in (f"encoder.layer.{number}" for number in range(layers)):
        attention = ("attention.query", "attention.key", "attention.value", "output.dense")
        shapes |= {f"{layer}.attention.{part}": (WIDTH, WIDTH) for part in attention}
        shapes |= {f"{layer}.mlp.fc1": (2 * WIDTH, WIDTH), f"{layer}.mlp.fc2": (WIDTH, 2 * WIDTH)}
        for number in (1, 2):
            shapes[f"{layer}.norm{number}"] = (WIDTH,)
            weights[f"{layer}.layer_scale{number}.lambda1"] = rng.uniform(0.1, 1, WIDTH)
    for name, shape in shapes.items():
        weights[f"{name}.weight"] = rng.normal(len(shape) == 1, 0.1, shape)
        weights[f"{name}.bias"] = rng.normal(0, 0.1, shape[0])
    weights["embeddings.cls_token"] = rng.normal(0, 1, (1, 1, WIDTH))
    weights["embeddings.position_embeddings"] = rng.normal(0, 1, (1, 1 + 37 * 37, WIDTH))
    folder.mkdir(exist_ok=True)
    arrays = {name: value.astype("f4") for name, value in weights.items()}
    safetensors.numpy.save_file(arrays, folder / "model.safetensors")
    return folder


def ensemble(whisper, dinov2, **changes):
    """The features of `ensemble`, on two folders of small weights."""
    parts = {
        "whisper": {"encoder": str(whisper), "layers": 2, "halve_after": 1, "weight": 0.6},
        "dinov2": {"encoder": str(dinov2), "layers": 2, "first_layer": 1, "weight": 0.4},
    }
    shared = {"precision": "int8", "sample_rate": None}
    parts = {kind: {"kind": kind} | shared | part for kind, part in parts.items()}
    return {"kind": "joined", "parts": parts} | changes


def filter_bank(seed=0):
    return np.random.default_rng(seed).normal(0, 1, (100, 32)).astype("f4")


def levels(wave, seed=0):
    """What `write_encoder`'s file computes."""
    return np.abs(wave.reshape(-1, 100) @ filter_bank(seed)).mean(axis=0)


def write_encoder(path, takes="1, 8000", outputs=("embedding",), seed=0):
    """An ONNX file from a waveform to the levels of 32 filters in each frame of 100 samples."""
    ports = ", ".join(f"float[frames, 32] {name}" for name in outputs)
    signs = zip(outputs, ["Abs", "Neg"], strict=False)
    model = parser.parse_model(
        f"""<ir_version: 8, opset_import: ["": 17]>
        encoder (float[{takes}] audio) => ({ports}) <int64[2] shape = {{-1, 100}}> {{
            frames = Reshape(audio, shape)
            filtered = MatMul(frames, bank)
            {" ".join(f"{name} = {sign}(filtered)" for name, sign in signs)}
        }}"""
    )
    model.graph.initializer.append(numpy_helper.from_array(filter_bank(seed), "bank"))
    path.write_bytes(model.SerializeToString())
    return path
