"""The peers' side of `versus.py`. It runs in their environment, and imports nothing of Earmark's.

Usage: jobs.py JOB REQUEST.json    (prints one line of JSON)
"""

import copy
import json
import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import soundfile

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def read(path):
    wave, rate = soundfile.read(path, dtype="float32")
    if rate == 16_000:
        return wave
    import soxr

    return soxr.resample(wave, rate, 16_000)


def engines(network, example):
    """Each engine, as a function from a thread count to a function of one log-mel."""
    import onnxruntime
    import torch
    from onnxruntime.quantization import QuantType, quantize_dynamic

    folder = Path(tempfile.mkdtemp())
    torch.onnx.export(
        network, (example,), folder / "float32", input_names=["mel"], opset_version=20, dynamo=False
    )
    # Without the reduced range, the 8-bit kernels overflow on processors that lack VNNI.
    options = {"per_channel": True, "reduce_range": True, "weight_type": QuantType.QInt8}
    quantize_dynamic(folder / "float32", folder / "int8", ["MatMul"], **options)

    def pytorch(dtype):
        converted = copy.deepcopy(network).to(dtype)
        run = torch.inference_mode()(lambda mel: converted(mel.to(dtype)).float().numpy())
        return lambda threads: run

    def onnx(name):
        def start(threads):
            settings = onnxruntime.SessionOptions()
            settings.intra_op_num_threads = threads
            session = onnxruntime.InferenceSession(folder / name, settings)
            return lambda mel: session.run(None, {"mel": mel.numpy()})[0]

        return start

    return {
        "PyTorch float32": pytorch(torch.float32),
        "PyTorch bfloat16": pytorch(torch.bfloat16),
        "ONNX Runtime float32": onnx("float32"),
        "ONNX Runtime int8": onnx("int8"),
    }


def embeddings(paths, settings, repeats, out, only=None):
    """Seconds a clip for each engine, with threads in a clip or a clip a core: the faster."""
    import networks
    import torch

    network = networks.network(settings)

    def log_mel(path):
        return network.prepare(read(path))

    results = {}
    for name, start in engines(network, log_mel(paths[0])).items():
        if only not in (None, name):
            continue

        def embed(some, threads, start=start):
            torch.set_num_threads(threads)
            run = start(threads)
            run(log_mel(some[0]))
            with ThreadPoolExecutor(CORES // threads) as pool:
                began = time.perf_counter()
                values = np.vstack(list(pool.map(lambda path: run(log_mel(path)), some)))
            return (time.perf_counter() - began) / len(some), values

        trial, threads = min((embed(paths[:30], threads)[0], threads) for threads in {1, CORES})
        some = paths if trial < 0.1 else paths[:10]
        runs = [embed(some, threads) for _ in range(repeats)]
        results[name] = [taken for taken, _ in runs]
        np.save(Path(out, f"{name}.npy"), runs[0][1])
    return results


def joined(paths, parts, repeats):
    """Seconds for all the files, a file a core, through the layers of each part in float32."""
    import networks
    import soxr
    import torch

    torch.set_num_threads(1)
    layers = [networks.network(part) for part in parts]

    @torch.inference_mode()
    def embed(path):
        wave, rate = soundfile.read(path, dtype="float32")
        for part, network in zip(parts, layers, strict=True):
            own = part["sample_rate"]
            heard = wave if rate == own else soxr.resample(wave, rate, own)
            size = round(part["window_s"] * own)
            for start in range(0, len(heard), size):
                network(network.prepare(np.resize(heard[start : start + size], size)))

    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(embed, paths[:8]))
        return [seconds(lambda: list(pool.map(embed, paths))) for _ in range(repeats)]


def five_folds(model, x, labels, folds):
    from sklearn.model_selection import LeaveOneGroupOut, cross_val_score
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    pipeline = make_pipeline(StandardScaler(), model)
    return cross_val_score(pipeline, x, labels, groups=folds, cv=LeaveOneGroupOut()).mean()


def shipped_whisper(paths, repeats):
    """Seconds a clip with 30 s of padding and all the layers. The head's time is left out."""
    import torch
    from transformers import WhisperFeatureExtractor, WhisperModel

    encoder = WhisperModel.from_pretrained("openai/whisper-base").encoder.eval()
    extractor = WhisperFeatureExtractor()

    @torch.inference_mode()
    def embed(path):
        mel = extractor(read(path), sampling_rate=16_000, return_tensors="pt").input_features
        return encoder(mel).last_hidden_state.mean(1)

    torch.set_num_threads(1)
    with ThreadPoolExecutor(CORES) as pool:
        embed(paths[0])
        return [seconds(lambda: list(pool.map(embed, paths))) / len(paths) for _ in range(repeats)]


def _mid_term(path):
    from pyAudioAnalysis.MidTermFeatures import mid_feature_extraction

    wave = read(path) + np.random.default_rng(0).normal(0, 1e-6)  # It divides silence by zero.
    return mid_feature_extraction(wave, 16_000, 16_000, 16_000, 800, 800)[0].mean(axis=1)


def pyaudioanalysis(paths, labels, folds):
    """Its default features on every core, and the best of its SVMs by the test score itself."""
    from sklearn.svm import SVC

    with ProcessPoolExecutor(CORES) as pool:
        x = np.nan_to_num(list(pool.map(_mid_term, paths, chunksize=50)))
    models = [SVC(kernel="linear", C=0.1), SVC(C=1), SVC(C=10)]
    return max(five_folds(model, x, labels, folds) for model in models)


def resnet18(paths, labels, folds, budget_s):
    """ImageNet's ResNet-18 on log-mels, fine-tuned until the time is up, and tested on fold 1."""
    began = time.perf_counter()
    import librosa
    import torch
    from transformers import ResNetForImageClassification

    torch.manual_seed(0)
    mels = [
        librosa.feature.melspectrogram(y=read(p), sr=16_000, n_fft=1024, hop_length=400)
        for p in paths
    ]
    x = torch.tensor(np.array([librosa.power_to_db(mel) for mel in mels]))
    x = ((x - x.mean()) / x.std())[:, None].expand(-1, 3, -1, -1)
    names, y = np.unique(labels, return_inverse=True)
    y, tested = torch.tensor(y), torch.tensor(np.array(folds) == "1")
    options = {"num_labels": len(names), "ignore_mismatched_sizes": True}
    network = ResNetForImageClassification.from_pretrained("microsoft/resnet-18", **options)
    network = network.to(memory_format=torch.channels_last).train()
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    training, start = torch.where(~tested)[0], time.perf_counter()
    while (done := (time.perf_counter() - start) / (began + budget_s - start)) < 1:
        optimizer.param_groups[0]["lr"] = 1e-3 * min(done / 0.1, (1 - done) / 0.9)
        batch = training[torch.randperm(len(training))[:32]]
        crop = x[batch].roll(int(torch.randint(x.shape[-1], ())), -1)[..., :128]
        scores = network(crop.contiguous(memory_format=torch.channels_last)).logits
        torch.nn.functional.cross_entropy(scores, y[batch], label_smoothing=0.1).backward()
        optimizer.step()
        optimizer.zero_grad()
    with torch.no_grad():
        scores = torch.cat([network.eval()(part).logits for part in x[tested].split(16)])
    return (scores.argmax(1) == y[tested]).float().mean().item()


def librosa_mfcc(paths, repeats, out):
    import librosa

    def loop():
        return [librosa.feature.mfcc(y=librosa.load(path)[0], n_mfcc=40).mean(1) for path in paths]

    np.save(out, loop())  # This also leaves its compiling out of the timing.
    return [seconds(loop) / len(paths) for _ in range(repeats)]


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](**json.loads(Path(sys.argv[2]).read_text()))))
