"""The one training loop. An epoch is one call into TensorFlow, so that no step waits on Python."""

import threading
from typing import Any, ClassVar, Protocol

import numpy as np

from earmark.core.parallel import progress
from earmark.core.runtimes import import_tensorflow
from earmark.core.storage import Arrays
from earmark.errors import EarmarkError
from earmark.models.base import Fitted, Scaling, fit_scaler
from earmark.models.calibration import softmax
from earmark.models.examples import Examples, Scorer
from earmark.models.networks.jitter import jittered
from earmark.models.networks.muon import Muon, suits_muon
from earmark.models.networks.settings import NetworkTraining
from earmark.models.ranking import validation_score

tf, keras = import_tensorflow()

WARM_UP_SHARE = 0.08
_SCORED_VALUES = 2**17  # In one batch.
_seeded = threading.Lock()  # Keras seeds its layers from global state.


class Architecture(Protocol):
    kind: str
    scaling: ClassVar[Scaling]
    compiled: ClassVar[bool]

    def input_shape(self, row: tuple[int, ...]) -> tuple[int | None, ...]: ...
    def build(self, row: tuple[int, ...], classes: int) -> Any: ...


def fit_network(
    model: Architecture,
    train: Examples,
    validation: Examples | None,
    training: NetworkTraining,
    seed: int,
) -> Fitted:
    if training.jitter and None not in model.input_shape(train.shape):
        raise EarmarkError(f"train.jitter crops its input, which model {model.kind} cannot take")
    with _seeded:
        keras.backend.clear_session()
        keras.utils.set_random_seed(seed)
        network = model.build(train.shape, train.classes)
    scaler = fit_scaler(train.chunks(), model.scaling)
    steps = -(-len(train) // training.batch_size)
    run_epoch = _epoch_function(
        network, scaler, training, steps, single=train.single, compiled=model.compiled
    )
    scorer = network_scorer(network, scaler)
    x = tf.constant(train.values())
    # With several labels, a second set of columns masks the classes that are unknown.
    y = tf.constant(np.hstack([train.present] + [train.known] * (not train.single)), tf.float32)
    weight = train.weights(balance=training.balance)
    rng = np.random.default_rng(seed)
    history: list[dict[str, float]] = []
    best, kept = 0, None
    for epoch in progress(range(1, training.epochs + 1), "epochs"):
        # The last batch is filled up with rows that carry no weight, to keep one shape.
        order = np.resize(rng.permutation(len(train)), (steps, training.batch_size))
        weights = weight[order]
        weights.flat[len(train) :] = 0
        loss, hits = run_epoch(x, y, order, weights, rng.integers(2**31, size=(steps, 2))).numpy()
        if not np.isfinite(loss):
            raise EarmarkError(f"training diverged in epoch {epoch}: lower train.learning_rate")
        history.append({"epoch": epoch, "loss": loss / len(train), "accuracy": hits / len(train)})
        if validation is None:
            continue
        history[-1] |= _validate(validation, scorer)
        if training.patience:
            if not best or history[-1]["validation_loss"] < history[best - 1]["validation_loss"]:
                best, kept = epoch, network.get_weights()
            elif epoch - best >= training.patience:
                break
    arrays = {f"layer{i:03}": array for i, array in enumerate(kept or network.get_weights())}
    return Fitted(scaler | arrays, history, best or len(history), _describe(network))


def network_scorer(network: Any, scaler: Arrays) -> Scorer:
    shape = scaler["mean"].shape
    batch = max(1, _SCORED_VALUES // scaler["mean"].size)
    signature = [tf.TensorSpec((None, *shape))]
    run = tf.function(lambda x: network(standardised(x, scaler)), signature, autograph=False)

    def score(rows: np.ndarray) -> np.ndarray:
        batches = (rows[i : i + batch].astype(np.float32) for i in range(0, len(rows), batch))
        return np.concatenate([run(x).numpy() for x in batches])

    return score


def standardised(x: Any, scaler: Arrays) -> Any:
    return (tf.cast(x, tf.float32) - scaler["mean"]) / scaler["scale"]


def _epoch_function(
    network: Any,
    scaler: Arrays,
    training: NetworkTraining,
    steps: int,
    *,
    single: bool,
    compiled: bool,
) -> Any:
    """A function that trains on the given batches and returns the summed loss and hits."""
    optimizers = _optimizers(network, training, steps * training.epochs)

    def step(x: Any, y: Any, weight: Any, seed: Any) -> Any:
        x = standardised(x, scaler)
        if training.jitter:
            x, y = jittered(x, y, training.jitter, seed)
        y, known = (y, None) if single else tf.split(y, 2, axis=1)
        soft = y * (1 - training.label_smoothing) + training.label_smoothing / max(y.shape[1], 2)
        with tf.GradientTape() as tape:
            scores = network(x, training=True)
            if single:
                loss = -tf.reduce_sum(weight[:, None] * soft * tf.nn.log_softmax(scores))
            else:
                losses = tf.nn.sigmoid_cross_entropy_with_logits(soft, scores)
                loss = tf.reduce_sum(weight[:, None] * known * losses)
            mean_loss = loss / training.batch_size
        gradients = tape.gradient(mean_loss, [variables for _, variables in optimizers])
        for (optimizer, variables), gradient in zip(optimizers, gradients, strict=True):
            optimizer.apply(gradient, variables)
        if single:
            hits = tf.argmax(scores, axis=1) == tf.argmax(y, axis=1)
        else:
            hits = tf.reduce_all(((scores > 0) == (y > 0.5)) | (known == 0), axis=1)
        return tf.stack([loss, tf.reduce_sum(weight * tf.cast(hits, tf.float32))])

    def epoch(x: Any, y: Any, order: Any, weights: Any, seeds: Any) -> Any:
        def advance(i: Any, totals: Any) -> tuple[Any, Any]:
            rows = order[i]
            return i + 1, totals + step(
                tf.gather(x, rows), tf.gather(y, rows), weights[i], seeds[i]
            )

        start = (0, tf.zeros(2))
        return tf.while_loop(lambda i, _: i < steps, advance, start, parallel_iterations=1)[1]

    return tf.function(epoch, jit_compile=compiled, autograph=False)


def _optimizers(network: Any, training: NetworkTraining, steps: int) -> list[tuple[Any, list[Any]]]:
    """Each optimiser, with the variables that it moves."""

    def rate(peak: float) -> Any:
        if training.schedule == "constant":
            return peak
        warm_up = max(1, round(WARM_UP_SHARE * steps))
        decay = max(1, steps - warm_up)
        return keras.optimizers.schedules.CosineDecay(
            peak / warm_up, decay, warmup_target=peak, warmup_steps=warm_up
        )

    rest = network.trainable_variables
    optimizers = []
    if training.muon_rate and (kernels := list(filter(suits_muon, rest))):
        optimizers.append((Muon(rate(training.muon_rate), training.weight_decay), kernels))
        rest = [variable for variable in rest if not suits_muon(variable)]
    decay = training.weight_decay or None
    optimizers.append(
        (keras.optimizers.Adam(rate(training.learning_rate), weight_decay=decay), rest)
    )
    for optimizer, variables in optimizers:
        optimizer.build(variables)
    return optimizers


def _validate(validation: Examples, scorer: Scorer) -> dict[str, float]:
    scores, spans = validation.score(scorer), validation.spans
    if validation.single:
        losses = -np.log(np.maximum(softmax(scores)[spans.present], 1e-30))
    else:
        losses = (spans.known * np.logaddexp(0, np.where(spans.present, -scores, scores))).sum(1)
    return {
        "validation_loss": losses.mean(),
        "validation_accuracy": validation_score(scores, spans, single=validation.single),
    }


def _describe(network: Any) -> list[dict[str, object]]:
    numbers = {id(layer.output): str(i) for i, layer in enumerate(network.layers, 1)}
    return [
        {
            "layer": f"{type(layer).__name__} {_size(getattr(layer, 'kernel_size', ()))}".strip(),
            "reads": ", ".join(numbers[id(x)] for x in keras.tree.flatten(layer.input)),
            "output": _size(layer.output.shape[1:]),
            "parameters": layer.count_params(),
        }
        for layer in network.layers
    ]


def _size(shape: tuple[int | None, ...]) -> str:
    return " x ".join(str(length or "time") for length in shape)
