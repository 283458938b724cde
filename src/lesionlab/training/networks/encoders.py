"""timm encoders, by name or from a local folder."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # only read at import

import timm
from huggingface_hub import constants as hub
from torch import nn

from lesionlab.core.errors import LesionlabError
from lesionlab.core.types import Size
from lesionlab.pipeline.step import Step

# Some set this to years for "never", which overflows the client's wait for a socket.
hub.HF_HUB_ETAG_TIMEOUT = min(hub.HF_HUB_ETAG_TIMEOUT, 86_400)

FAST_ENCODER = "mobilenetv3_large_100.ra_in1k"
ACCURATE_ENCODER = "tf_efficientnet_b0.ns_jft_in1k"
# Transformers that can be built for our frame; others keep the size that they were trained at.
_ANY_SIZE = ("vision_transformer", "deit", "eva")
_WITH_DROP_PATH = ("efficientnet", "mobilenetv3", "resnet", "convnext", "vision_transformer")


def timm_name(encoder: str) -> str:
    if Path(encoder).is_dir():
        try:
            name = json.loads((Path(encoder) / "config.json").read_text())["architecture"]
        except OSError, ValueError, KeyError, TypeError:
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
    if size and family in _ANY_SIZE:
        patch = int(found[1]) if (found := re.search(r"patch(\d+)", name)) else 16
        settings["img_size"] = tuple(max(1, round(side / patch)) * patch for side in size)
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
    if family == "vgg":  # `num_classes=0` leaves two dense layers of 119 million unused weights
        model.pre_logits = nn.Identity()
    return model, name


def check_encoders(step: Step, classes: Sequence[str]) -> None:
    settings = step.settings()
    teachers = [name for name, _ in settings.get("teachers", ())]
    for encoder in (*settings.get("encoders", [settings.get("encoder")]), *teachers):
        if encoder != "auto":
            timm_name(encoder)


def fixed_input_size(encoder: Any) -> Size | None:
    """The one size that a transformer takes; None for an encoder that takes any."""
    if size := getattr(getattr(encoder, "patch_embed", None), "img_size", None):
        return size[0], size[1]
    return None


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
