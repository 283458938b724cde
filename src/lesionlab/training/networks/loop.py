"""The one training loop."""

import copy
import itertools
import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import nn, optim

from lesionlab.core.errors import LesionlabError
from lesionlab.core.files import replacing
from lesionlab.core.progress import log
from lesionlab.pipeline.network_steps import GradientTrained
from lesionlab.training.networks.feeding import feed
from lesionlab.training.networks.hardware import mixed_precision, place
from lesionlab.training.networks.tasks import Task

CHECKPOINT_SECONDS = 60
_WARM_UP = 0.04
_TRANSFORMER_PACE = 0.08  # of the learning rate; at the full one it loses what it was trained on
_OPTIMIZERS: dict[str, Callable[..., optim.Optimizer]] = {
    "adamw": partial(optim.AdamW, fused=True),
    "adam": partial(optim.Adam, fused=True),
    "adagrad": optim.Adagrad,
    "adadelta": optim.Adadelta,
    "adamax": optim.Adamax,
    "nadam": optim.NAdam,
    "rmsprop": optim.RMSprop,
    "sgd": partial(optim.SGD, momentum=0.9),
}


@dataclass
class Position:
    batches: int = 0
    done: float = 0.0


def _orders(at: Position, last_batch: float) -> Iterator[tuple[int, float]]:
    """Each batch's number and the share of the run done, which workers ask for ahead of time."""
    for number in itertools.count(at.batches):
        yield number, max(at.done, number / last_batch)


def _floats(network: nn.Module) -> list[torch.Tensor]:
    parts = itertools.chain(network.parameters(), network.buffers())
    return [part.detach() for part in parts if part.is_floating_point()]


def _groups(network: nn.Module, step: GradientTrained) -> list[dict[str, Any]]:
    """Biases and scales do not decay, and a pretrained transformer learns slowly."""
    gentle = getattr(network, "fixed_size", None) and step.settings().get("pretrained")
    found = defaultdict(list)
    for name, weight in network.named_parameters():
        if weight.requires_grad:
            usual = _TRANSFORMER_PACE if gentle and name.startswith("encoder.") else 1.0
            pace = getattr(network, "paces", {}).get(name, usual)
            found[step.weight_decay if weight.ndim > 1 else 0.0, pace].append(weight)
    return [
        {"params": weights, "weight_decay": decay, "pace": pace}
        for (decay, pace), weights in found.items()
    ]


class Loop:
    """Trains `network` and keeps a running average of its weights, which is the result."""

    def __init__(
        self,
        network: nn.Module,
        task: Task,
        step: GradientTrained,
        device: torch.device,
        checkpoint: Path,
        most_epochs: float = 0,
    ) -> None:
        """`most_epochs` ends a longer run early, whether it is timed or counted."""
        self.task, self.step, self.device, self.checkpoint = task, step, device, checkpoint
        self.averaged = place(copy.deepcopy(network), device, fast=False).eval()
        self.network = place(network, device)
        self._averages = _floats(self.averaged)
        self.weights = [p for p in network.parameters() if p.requires_grad]
        self.optimizer = _OPTIMIZERS[step.optimizer](_groups(network, step), lr=step.learning_rate)
        self.position = Position()
        self._paused: float | None = None
        if checkpoint.exists():
            self._resume()
        self.per_epoch = math.ceil(len(task.rows) / step.batch_size)
        epochs = min(most_epochs or math.inf, task.job.budget.epochs or math.inf)
        self._last_batch = self.per_epoch * epochs
        self._batches = feed(task, _orders(self.position, self._last_batch), device)

    def run(self, seconds: float, phase: str, until: float = 1.0) -> None:
        """Train until that share of the run, which lasts `seconds` or the epochs, is done."""
        job, at = self.task.job, self.position
        self.network.train()
        # Time between calls counts too, except that of exports, which the caller set aside.
        last, saved = self._paused or time.monotonic(), time.monotonic()
        losses: list[torch.Tensor] = []
        while at.done < until and not (job.budget.stop.is_set() and at.batches):
            losses.append(self._learn_batch())
            at.batches += 1
            # An average over about the last eighth of the batches so far.
            share = max(0.001, min(1.0, 8 / at.batches))
            torch._foreach_lerp_(self._averages, _floats(self.network), share)
            now = time.monotonic()
            if job.budget.seconds:
                at.done += float((now - last) / max(seconds, 1e-3))
            at.done = max(at.done, at.batches / self._last_batch)
            last = now
            if len(losses) == 10 or at.done >= until:
                loss = float(torch.stack(losses).mean())
                losses.clear()
                if not math.isfinite(loss):
                    raise LesionlabError(
                        f"Training diverged; lower {self.step.name}.learning_rate."
                    )
                job.progress(
                    phase,
                    min(1.0, at.done),
                    f"epoch {at.batches / self.per_epoch:.1f}, loss {loss:.3f}",
                )
            if now - saved > CHECKPOINT_SECONDS:
                self._save()
                saved = now
        self._save()
        self._paused = last

    def skip_pause(self) -> None:
        self._paused = None

    def details(self) -> dict[str, object]:
        passes = self.position.batches * self.step.batch_size / len(self.task.rows)
        return {"epochs": round(passes, 1), "device": self.device.type}

    def _learn_batch(self) -> torch.Tensor:
        at = self.position
        rate = self.step.learning_rate
        if self.step.schedule == "cosine":
            rate *= min(1.0, 0.05 + at.done / _WARM_UP) * (1 + math.cos(math.pi * at.done)) / 2
        for group in self.optimizer.param_groups:
            group["lr"] = rate * group["pace"]
        batch = next(self._batches)
        # Dropout repeats, even after resuming.
        torch.manual_seed(self.task.job.seed * 1_000_003 + at.batches)
        with mixed_precision(self.device):
            outputs = self.network(batch["input"])
        loss = self.task.loss(outputs, batch)
        self.optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self.weights, 5.0, foreach=self.device.type != "mps")
        self.optimizer.step()
        return loss.detach()

    def _stateful(self) -> dict[str, Any]:
        return {"network": self.network, "averaged": self.averaged, "optimizer": self.optimizer}

    def _save(self) -> None:
        state = {name: part.state_dict() for name, part in self._stateful().items()}
        with replacing(self.checkpoint) as temporary, temporary.open("wb") as file:
            torch.save(state | {"position": vars(self.position)}, file)

    def _resume(self) -> None:
        try:
            state = torch.load(self.checkpoint, map_location=self.device, weights_only=True)
            for name, part in self._stateful().items():
                part.load_state_dict(state[name])
        except Exception:  # the unpickler has many error types
            raise LesionlabError(
                f"The checkpoint {self.checkpoint} is damaged; delete it to start again."
            ) from None
        self.position = Position(**state["position"])
        log.info("Resuming from a checkpoint at %.0f%%.", 100 * min(1, self.position.done))
