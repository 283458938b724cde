"""Choosing the device, and making it fast."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import nn

from lesionlab.core.errors import LesionlabError
from lesionlab.parallel.threads import usable_cores
from lesionlab.training.job import Fit, Job
from lesionlab.training.networks.kernels import use_fast_kernels


def choose_device(name: str) -> torch.device:
    present = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    usable = [device for device, found in present.items() if found]
    if name != "auto" and name not in usable:
        raise LesionlabError(
            f"There is no device {name!r} here; use auto or {' or '.join(usable)}."
        )
    device = torch.device(usable[0] if name == "auto" else name)
    if device.type == "cpu":
        torch.set_num_threads(min(torch.get_num_threads(), usable_cores()))
    return device


def own_randomness(fit: Callable[[Any, Job], Fit]) -> Callable[[Any, Job], Fit]:
    """Seed PyTorch for one fit, and hand the caller's generators back as they were."""

    @functools.wraps(fit)
    def seeded(step: Any, job: Job) -> Fit:
        with torch.random.fork_rng(range(torch.cuda.device_count()), device_type="cuda"):
            torch.manual_seed(job.seed)
            return fit(step, job)

    return seeded


def has_fast_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def place(network: nn.Module, device: torch.device, *, fast: bool = True) -> nn.Module:
    """Move a network to the device. A `fast` one trains faster there, but cannot be exported."""
    if not getattr(network, "channels_last", True):
        return network.to(device)
    if fast and device.type == "cpu" and "AVX" in torch.backends.cpu.get_cpu_capability():
        use_fast_kernels(network)
    return network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]


def mixed_precision(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=has_fast_bfloat16(device))
