import os

import hypothesis
import numpy as np
import pytest
import safetensors.numpy

from earmark.core.storage import cache_folder
from sounds import write_classes
from workbench import Workbench

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    """Nothing is computed into the user's cache, though real weights are fetched only once."""
    cache = tmp_path_factory.mktemp("cache")
    cache_folder("downloads").mkdir(parents=True, exist_ok=True)
    (cache / "downloads").symlink_to(cache_folder("downloads"))
    os.environ["EARMARK_CACHE"] = str(cache)
    os.environ.pop("EARMARK_SCHEDULER", None)


@pytest.fixture(scope="session")
def tiny_whisper(tmp_path_factory):
    """A folder with random weights in Whisper's layout."""
    width = 128
    shapes = {"conv1": (width, 80, 3), "conv2": (width, width, 3), "embed_positions": (1500, width)}
    for layer in ("layers.0", "layers.1"):
        shapes |= {f"{layer}.self_attn.{p}_proj": (width, width) for p in ("q", "k", "v", "out")}
        shapes |= {f"{layer}.{part}_layer_norm": (width,) for part in ("self_attn", "final")}
        shapes |= {f"{layer}.fc1": (2 * width, width), f"{layer}.fc2": (width, 2 * width)}
    rng, weights = np.random.default_rng(0), {}
    for name, shape in shapes.items():
        weights[f"{name}.weight"] = rng.normal(len(shape) == 1, 0.1, shape)
        if not name.endswith(("k_proj", "positions")):
            weights[f"{name}.bias"] = rng.normal(0, 0.1, shape[0])
    folder = tmp_path_factory.mktemp("whisper")
    named = {f"model.encoder.{name}": value.astype("f4") for name, value in weights.items()}
    safetensors.numpy.save_file(named, folder / "model.safetensors")
    return folder


@pytest.fixture(scope="session")
def tiny_probe(tiny_whisper):
    return {"recipes.probe.features.encoder": str(tiny_whisper), "recipes.probe.features.layers": 2}


@pytest.fixture(scope="session")
def clips(tmp_path_factory):
    """Three classes of twelve clips. No test changes them."""
    return write_classes(tmp_path_factory.mktemp("clips"))


@pytest.fixture(scope="session")
def svm_bench(tmp_path_factory, clips):
    return Workbench(tmp_path_factory.mktemp("svm"), clips, "svm").run()
