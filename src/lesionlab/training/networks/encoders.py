"""timm encoders, by name or from a local folder."""

import json
import os
from pathlib import Path
from typing import Any

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # only read at import

import timm
from torch import nn

from lesionlab.core.errors import LesionlabError
from lesionlab.core.types import Size

FAST_ENCODER = "mobilenetv3_large_100.ra_in1k"
ACCURATE_ENCODER = "tf_efficientnet_b0.ns_jft_in1k"
_WITH_DROP_PATH = ("efficientnet", "mobilenetv3", "resnet", "convnext", "vision_transformer")


def timm_name(encoder: str) -> str:
    if Path(encoder).is_dir():
        try:
            name = json.loads((Path(encoder) / "config.json").read_text())["architecture"]
        except (OSError, ValueError, KeyError, TypeError):
            raise LesionlabError(
                f"{encoder} is no timm model folder; it needs the config.json and "
                "model.safetensors that the Hugging Face hub serves."
            ) from None
    else:
        name = encoder
    if not timm.is_model(name):
        raise LesionlabError(
            f"{encoder!r} is neither a timm model nor a folder; try {FAST_ENCODER}."
        )
    return name


def create_encoder(
    encoder: str, *, pretrained: bool, drop_path: float, size: Size | None = None
) -> tuple[Any, str]:
    """The encoder without its classifier, and its timm name."""
    name, local = timm_name(encoder), Path(encoder).is_dir()
    family = timm.models.model_entrypoint(name).__module__.rpartition(".")[2]
    settings: dict[str, Any] = {"num_classes": 0}
    if family in ("efficientnet", "mobilenetv3"):
        # TensorFlow's uneven padding costs a copy and only shifts the grid.
        settings["pad_type"] = ""
    if size and family == "vision_transformer":
        settings["img_size"] = size
    if drop_path and family in _WITH_DROP_PATH:
        settings["drop_path_rate"] = drop_path
    try:
        model = timm.create_model(
            f"local-dir:{encoder}" if local else name, pretrained=pretrained, **settings
        )
    except Exception as error:  # the hub client, safetensors and timm each have their own types
        raise LesionlabError(
            f"The weights of {encoder} could not be loaded ({str(error).splitlines()[0][:120]}); "
            "check the name and the network, or pass --encoder a folder that holds them."
        ) from None
    return model, name


def stage_names(encoder: Any) -> dict[int, str]:
    """The last module at each stride."""
    return {stage["reduction"]: stage["module"] for stage in getattr(encoder, "feature_info", [])}


def early_layers(encoder: Any, stride: int) -> list[nn.Module]:
    """The modules with weights of their own, up to the last one at `stride`."""
    last = stage_names(encoder).get(stride)
    if last is None:
        return []
    layers = list(encoder.named_modules())
    end = max(i for i, (name, _) in enumerate(layers) if f"{name}.".startswith(f"{last}."))
    return [layer for _, layer in layers[: end + 1] if list(layer.parameters(recurse=False))]
