"""One ONNX graph that goes from any image to calibrated scores and a mask."""

import json
from importlib.util import find_spec
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from lesionlab.core.errors import LesionlabError
from lesionlab.core.files import AnyPath, replacing
from lesionlab.core.outputs import Outputs
from lesionlab.core.text import DISCLAIMER
from lesionlab.images import surround
from lesionlab.model.calibration import IMAGE_TYPES
from lesionlab.model.file import blaming
from lesionlab.model.model import Model, as_model
from lesionlab.pipeline.network_steps import SURE_PEAK, TrimmedImageStep

_WRAPPER = Path(__file__).with_name("standalone.onnxtxt")


def export(out: AnyPath, model: Model | AnyPath | None = None) -> None:
    """Write a model as one ONNX file that needs nothing of lesionlab.

    The graph takes `image`, uint8 RGB of any height and width. It gives the calibrated `scores`
    and, if the model outlines, a boolean `mask` of the image's size. Its metadata holds `classes`
    as a JSON list. It has no input check, and so no flag, and takes no age or other inputs.

    Parameters
    ----------
    out
        The `.onnx` file to write.
    model
        A model that is a single network, or its path. The default is the bundled model.

    Examples
    --------
    >>> export("bundled.onnx")  # doctest: +SKIP
    """
    if not find_spec("onnx"):
        raise LesionlabError(
            "Exporting needs the export extra; "
            "run pip install '.[export]' in the lesionlab checkout."
        )
    if Path(out).suffix.lower() != ".onnx":
        raise LesionlabError(f"The exported file's name must end in .onnx, which {out} does not.")
    outputs, model = Outputs("export", [out], []), as_model(model)
    step, *others = model.recipe.steps
    if others or not isinstance(step, TrimmedImageStep):
        raise LesionlabError(
            f"Only a model that is a single network can be exported, but {model.name} is "
            f"{' > '.join(s.name for s in model.recipe.steps)}; run it with lesionlab instead."
        )
    if model.member_count > 1:
        raise LesionlabError(
            f"{model.name} is an ensemble, which cannot be exported; train without --folds."
        )
    model.check_saveable()
    with blaming(model.name):
        content = _standalone(model, step).SerializeToString()
    with outputs.writing(), replacing(Path(out)) as temporary:
        temporary.write_bytes(content)


def _standalone(model: Model, step: TrimmedImageStep) -> Any:
    import onnx.inliner

    whole = onnx.inliner.inline_local_functions(onnx.parser.parse_model(_wrapper_text(model, step)))
    network = onnx.load_model_from_string(model.parts_under("steps/0")["network"])
    if any(tensor.external_data for tensor in network.graph.initializer):
        raise ValueError("its weights lie in another file")
    inner = onnx.compose.add_prefix_graph(network.graph, "net_")
    graph, nodes = whole.graph, list(whole.graph.node)
    place = next(n for n, node in enumerate(nodes) if node.output == ["NETWORK"])
    nodes[place].output[0] = inner.input[0].name
    if model.type_rule is None:  # any vector will do, since its weights are zero
        inner.node.append(onnx.helper.make_node("Identity", ["net_scores"], ["no_appearance"]))
        summary = next(node for node in nodes if "net_appearance" in node.input)
        summary.input[:] = ["no_appearance"]
    if "mask" in step.provides():
        graph.output.append(
            onnx.helper.make_tensor_value_info("mask", onnx.TensorProto.BOOL, ["height", "width"])
        )
    else:
        del nodes[1 + next(n for n, node in enumerate(nodes) if node.output == ["scores"]) :]
    nodes[place + 1 : place + 1] = inner.node
    graph.ClearField("node")
    graph.node.extend(nodes)
    graph.initializer.extend([*inner.initializer, *_calibration(model)])
    whole.producer_name, whole.doc_string = "lesionlab", DISCLAIMER
    whole.ClearField("opset_import")
    whole.opset_import.extend(network.opset_import)
    onnx.helper.set_model_props(
        whole, {"classes": json.dumps(model.classes), "licence": model.manifest["licence"]}
    )
    return whole


def _wrapper_text(model: Model, step: TrimmedImageStep) -> str:
    return Template(_WRAPPER.read_text()).substitute(
        class_count=len(model.classes),
        height=int(step.size[0]),
        width=int(step.size[1]),
        lean=np.sign(step.size[0] - step.size[1]),
        trim=int(step.trim),
        unpad=int(step.unpad),
        sure_peak=float(SURE_PEAK),
        lines=surround.LINES,
        black=surround.BLACK,
        lit_share=surround.LIT_SHARE,
        smallest_field=surround.SMALLEST_FIELD,
        smallest_picture=surround.SMALLEST_PICTURE,
        even=float(surround.EVEN),
        flat=float(surround.FLAT),
        even_share=surround.EVEN_SHARE,
    )


def _calibration(model: Model) -> list[Any]:
    from onnx import numpy_helper

    points = [model.calibration_for(name) for name in IMAGE_TYPES]
    rule = np.zeros(len(model.classes) + 1) if model.type_rule is None else model.type_rule
    arrays = {
        "type_weights": rule[:-1],
        "type_limit": -rule[-1],
        "scales": [point.scale for point in points],
        "biases": [point.bias for point in points],
    }
    if "mask" in model.recipe.provides():  # as in `withhold_outline`
        others = 0 if model.lesion_free else -np.inf
        arrays["least_peaks"] = np.where(np.isin(model.classes, model.lesion_free), np.inf, others)
    columns = numpy_helper.from_array(np.arange(len(rule) - 1, dtype=np.int64), "type_columns")
    return [columns, *(numpy_helper.from_array(np.array(a, "f4"), n) for n, a in arrays.items())]
