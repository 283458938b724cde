"""An encoder in 8-bit integers, kept only if the holdout shows no loss."""

import re
import tempfile
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
from onnxruntime import quantization

from lesionlab.core.progress import log
from lesionlab.core.softmax import softmax
from lesionlab.core.types import Array, Mask
from lesionlab.metrics.classification import class_statistic
from lesionlab.pipeline.sample import Sample
from lesionlab.pipeline.steps.network import Network
from lesionlab.training.held_out import HeldOut
from lesionlab.training.job import Fit, Job

_RANGE_IMAGES = 64
_SUITED_ENCODER = "efficientnet_lite0.ra_in1k"
# A node is named after its modules. The encoder's are all but those of the network's own.
_IN_ENCODER = re.compile(r"/(?!decoder/|head[/_])[^/]+/")
# The first ones stay float. Their few channels differ widely in range, and make half of the error.
_FLOAT_CONVOLUTIONS = 3
_MOST_LOSS = 0.005  # of macro AUC, and of Jaccard
_MOST_SHIFT = 0.1  # of the scores; it shows what a small holdout's AUC misses


def quantise(graph: bytes, examples: Iterable[Array]) -> bytes:
    """Quantise the encoder, to the ranges of its activations on `examples`.

    Weights keep to 7 bits, so that AVX2's 16-bit sums cannot saturate.
    """
    batches = ({"input": example[None]} for example in examples)

    class Examples(quantization.CalibrationDataReader):
        def get_next(self) -> dict[str, Array] | None:
            return next(batches, None)

    with tempfile.TemporaryDirectory() as folder:
        folded, small = Path(folder, "folded.onnx"), Path(folder, "small.onnx")
        # Batch norms go into their convolutions, and float16 weights become plain ones.
        quantization.quant_pre_process(
            onnx.load_model_from_string(graph), folded, skip_symbolic_shape=True
        )
        model = onnx.load(folded)
        nodes = [node for node in model.graph.node if _IN_ENCODER.match(node.name)]
        starts = [n for n, node in enumerate(nodes) if node.op_type == "Conv"]
        first = next(iter(starts[_FLOAT_CONVOLUTIONS:]), 0)  # a transformer has only one
        quantization.quantize_static(
            model,
            small,
            Examples(),
            per_channel=True,
            reduce_range=True,
            activation_type=quantization.QuantType.QUInt8,
            nodes_to_quantize=[node.name for node in nodes[first:]],
        )
        return small.read_bytes()


def in_int8(fit: Fit, job: Job) -> Fit:
    """The fit with an int8 network and its float `weights`, or as it was if that is worse."""
    step = fit.step
    assert isinstance(step, Network)
    rows = np.random.default_rng(job.seed).permutation(np.flatnonzero(~job.holdout))
    samples = (job.example(row)[0] for row in rows[:_RANGE_IMAGES])
    examples = (step.input_of(sample.image[step.window(sample)])[0] for sample in samples)
    small = {"network": quantise(fit.parts["network"], examples), "weights": fit.parts["network"]}
    (scores, before), (new_scores, after) = (
        _on_holdout(replace(fit, parts=parts), job) for parts in (fit.parts, small)
    )
    shift = float(np.abs(scores - new_scores).sum(axis=1).mean() / 2)
    losses = {name: round(before[name] - after[name], 4) for name in before}
    details = fit.details | {"int8": {"shift": round(shift, 4), "losses": losses}}
    if shift <= _MOST_SHIFT and max(losses.values(), default=0) <= _MOST_LOSS:
        return replace(fit, parts=small, details=details)
    log.warning(
        "The int8 network is refused and the float one is kept: on the holdout it moves the "
        "scores by %.2f, and loses %s.%s",
        shift,
        ", ".join(f"{loss:.4f} of {name}" for name, loss in losses.items()),
        f" {_SUITED_ENCODER} quantises better." * (step.encoder != _SUITED_ENCODER),
    )
    return replace(fit, step=replace(step, int8=False), details=details)


def _on_holdout(fit: Fit, job: Job) -> tuple[Array, dict[str, float]]:
    action, rows = fit.step.start(fit.parts), np.flatnonzero(job.holdout)

    def run(sample: Sample, truth: Mask | None) -> HeldOut:
        action(sample)
        return HeldOut.of(sample, truth)

    seen = list(job.map(run, rows, "Checking int8"))
    scores, labelled = softmax(np.array([one.raw for one in seen])), job.labels[rows] >= 0
    statistic = class_statistic(job.labels[rows][labelled], scores[labelled])
    jaccards = [one.jaccard for one in seen if np.isfinite(one.jaccard)]
    figures = {
        "macro AUC": statistic(np.ones((1, labelled.sum())))["macro_auc"][0],
        "Jaccard": np.mean(jaccards) if jaccards else np.nan,
    }
    return scores, {name: float(value) for name, value in figures.items() if np.isfinite(value)}
