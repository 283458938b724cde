"""What the training loop learns from: batches, and the loss on them."""

from dataclasses import replace

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from lesionlab.core.classes import usually_concerning
from lesionlab.core.types import Array, Mask, Size
from lesionlab.images.geometry import resize, shape_of
from lesionlab.parallel.threads import ordered_map
from lesionlab.pipeline.network_steps import GradientTrained, ImageTrained
from lesionlab.pipeline.runner import run_steps
from lesionlab.pipeline.sample import Sample
from lesionlab.pipeline.steps.close_up import CloseUp
from lesionlab.segmentation.outline import fill_outline, trace_outline
from lesionlab.segmentation.regions import box_of
from lesionlab.training import augmentation
from lesionlab.training.job import Job
from lesionlab.training.sampling import log_priors, sampling_weights

_BARE_SKIN_SHARE = 0.03
_PAIR_SHARE = 0.03
_INHERITED_SIZE = (96, 128)
_BOX_WEIGHT = 10.0
_CLEAREST_BLEND = 0.75  # below this share, an image's outline is no fair target
# Until this share of the run, train at this share of the full size.
_GROWTH = ((0.35, 0.57), (0.7, 0.78))


class Task:
    """Draws balanced batches of `rows`. A subclass says what one example is."""

    def __init__(self, job: Job, step: GradientTrained, rows: Array) -> None:
        self.job, self.rows, self.batch_size = job, rows, step.batch_size
        table = job.data.table
        sources = (table["source"] + "\n" + job.image_types).to_numpy(str)
        weights = sampling_weights(
            table["label"].to_numpy(str)[rows], sources[rows], job.data.lesions[rows], step.balance
        )
        self.threads: int | None = None
        self._cumulative = weights.cumsum()
        self._log_priors = log_priors(job.allowed[rows], weights)

    def examples(
        self, rows: Array, done: float, rng: np.random.Generator
    ) -> list[dict[str, Array]]:
        raise NotImplementedError

    def before_forking(self) -> None:
        """Do once what each worker process would otherwise do for itself."""

    def label_of(self, row: int) -> dict[str, Array]:
        return {"allowed": self.job.allowed[row], "learned": self.job.learned[row]}

    def batch(self, number: int, done: float) -> dict[str, Tensor]:
        """Batch `number` depends on the seed alone, not on threads or on resuming."""
        rng = np.random.default_rng([self.job.seed, number])
        # Evenly spaced draws keep each batch's mix close to the weights.
        draws = (np.arange(self.batch_size) + rng.random(self.batch_size)) / self.batch_size
        rows = self.rows[np.searchsorted(self._cumulative[:-1], draws)]
        examples = self.examples(rows, done, rng)
        batch = {key: torch.from_numpy(np.stack([e[key] for e in examples])) for key in examples[0]}
        return batch | {"log_priors": torch.tensor(self._log_priors, dtype=torch.float32)}

    def loss(self, outputs: dict[str, Tensor], batch: dict[str, Tensor]) -> Tensor:
        return self.class_loss(outputs["scores"].float(), batch)

    def class_loss(self, scores: Tensor, batch: dict[str, Tensor]) -> Tensor:
        # Adding the priors here leaves the network's own scores balanced (logit adjustment).
        scores = scores + batch["log_priors"]
        losses = _set_loss(scores, batch["allowed"])
        if "share" in batch:
            others = _set_loss(scores, batch["other_allowed"])
            losses = torch.lerp(others, losses, batch["share"])
        return _mean_where(losses, batch["allowed"].any(1))


class ImageTask(Task):
    def __init__(
        self, job: Job, step: ImageTrained, *, masks: bool, mixup: float = 0, mask_weight: float = 1
    ) -> None:
        has_mask = (job.data.table["mask"] != "").to_numpy() & masks
        super().__init__(job, step, np.flatnonzero(~job.holdout & (job.allowed.any(1) | has_mask)))
        self.step, self.masks, self.mixup, self.mask_weight = step, masks, mixup, mask_weight
        self.outliner = job.base  # of the images that have no true mask
        self._inherited: dict[int, Mask | None] = {}
        self._lesion_free = np.isin(job.labels, [job.classes.index(c) for c in job.lesion_free])
        self._concerning = np.isin(job.classes, usually_concerning(job.classes))

    def size_at(self, done: float) -> Size:
        share = next((share for until, share in _GROWTH if done < until and self.step.grow), 1)
        height, width = (
            min(side, max(96, round(side * share / 32) * 32)) for side in self.step.size
        )
        return self.step.size if share == 1 else (height, width)

    def examples(
        self, rows: Array, done: float, rng: np.random.Generator
    ) -> list[dict[str, Array]]:
        seeded = zip(rows, rng.spawn(len(rows)), strict=True)
        examples = list(
            ordered_map(lambda pair: self._example(pair[0], done, pair[1]), seeded, self.threads)
        )
        if self.masks and self.step.augment == "full":
            for n in np.flatnonzero(rng.random(len(rows)) < _PAIR_SHARE):
                examples[n] = self._pair(examples[n], examples[rng.integers(len(rows))], rng)
        if not self.mixup:
            return examples
        shares = rng.beta(self.mixup, self.mixup, len(rows))
        others = rng.permutation(len(rows))
        return [
            _blend(a, examples[b], max(s, 1 - s))
            for a, b, s in zip(examples, others, shares, strict=True)
        ]

    def _example(self, row: int, done: float, rng: np.random.Generator) -> dict[str, Array]:
        sample, truth = self.job.example(row, mask_suffices=isinstance(self.step, CloseUp))
        image, label = sample.image, self.label_of(row)
        full = self.step.augment == "full"
        if full and self.masks and truth is not None and rng.random() < _BARE_SKIN_SHARE:
            skin = augmentation.bare_skin(image, truth, rng)
            if skin is not None:
                image, truth = skin, np.zeros_like(truth)
                label["allowed"] = np.zeros_like(label["allowed"])
        if truth is None and self.masks and self._lesion_free[row]:
            truth = np.zeros(shape_of(image), bool)
        if truth is None and self.masks and self.outliner:
            truth = self._inherited_mask(row, sample)
        mask = np.zeros(shape_of(image), bool) if truth is None else truth
        change = augmentation.augment if full else augmentation.turn
        window = self.step.window(
            replace(sample, image=image, mask=sample.mask if truth is None else truth)
        )
        image, target = change(image[window], mask[window], self.size_at(done), rng)
        return label | {
            "input": image,
            "mask": target,
            "has_mask": np.array(truth is not None),
            "box": np.array(box_of(target > 127), np.float32),
        }

    def _pair(
        self, first: dict[str, Array], second: dict[str, Array], rng: np.random.Generator
    ) -> dict[str, Array]:
        """Two lesions in one frame. Both are to be outlined, and a concerning one decides."""
        image, mask = augmentation.side_by_side(
            [(example["input"], example["mask"]) for example in (first, second)], rng
        )
        either = first["allowed"] | second["allowed"]
        worst = either & self._concerning
        known = first["allowed"].any() and second["allowed"].any()
        return first | {
            "input": image,
            "mask": mask,
            "has_mask": first["has_mask"] & second["has_mask"],
            "box": np.array(box_of(mask > 127), np.float32),
            "learned": np.array(False),
            "allowed": (worst if worst.any() else either) & known,
        }

    def before_forking(self) -> None:
        def outline(row: int) -> None:
            self._inherited_mask(row, self.job.example(row)[0])

        if self.masks and self.outliner:
            unmasked = self.job.data.table["mask"].to_numpy()[self.rows] == ""
            list(ordered_map(outline, self.rows[unmasked]))

    def _inherited_mask(self, row: int, sample: Sample) -> Mask | None:
        """The base model's outline, if it sees a lesion, so that outlining is not unlearned."""
        assert self.outliner
        if row not in self._inherited:
            run_steps(self.outliner.actions[len(self.job.prepared.actions) :], sample)
            assert sample.mask is not None
            outline, seen = trace_outline(sample.mask, _INHERITED_SIZE), sample.sees_lesion
            self._inherited[row] = fill_outline(outline, _INHERITED_SIZE) if seen else None
        mask = self._inherited[row]
        return None if mask is None else resize(mask, shape_of(sample.image))

    def loss(self, outputs: dict[str, Tensor], batch: dict[str, Tensor]) -> Tensor:
        loss = super().loss(outputs, batch)
        if "mask" in outputs:
            logits = outputs["mask"].float()
            truth = (
                functional.adaptive_avg_pool2d(
                    batch["mask"].float(), (logits.shape[1], logits.shape[2])
                )
                / 255
            )
            entropy = functional.binary_cross_entropy_with_logits(logits, truth, reduction="none")
            found = logits.sigmoid()
            shared = (found * truth).sum((1, 2))
            jaccard = (shared + 1) / ((found + truth).sum((1, 2)) - shared + 1)
            loss = loss + self.mask_weight * _mean_where(
                entropy.mean((1, 2)) + 1 - jaccard, batch["has_mask"]
            )
        if "box" in outputs:
            errors = (outputs["box"].float() - batch["box"]).abs().mean(1)
            loss = loss + _BOX_WEIGHT * _mean_where(errors, batch["has_mask"])
        return loss


def _blend(main: dict[str, Array], other: dict[str, Array], share: float) -> dict[str, Array]:
    """Mixup, which keeps a network from learning the few lesions of a rare class by heart."""
    share = share if main["allowed"].any() and other["allowed"].any() else 1.0
    return main | {
        "input": cv2.addWeighted(main["input"], share, other["input"], 1 - share, 0),
        "share": np.array(share, np.float32),
        "other_allowed": other["allowed"],
        "has_mask": main["has_mask"] & (share >= _CLEAREST_BLEND),
    }


def _set_loss(scores: Tensor, allowed: Tensor) -> Tensor:
    """Minus the log of the summed score of the allowed classes: cross-entropy, if there is one."""
    return scores.logsumexp(1) - scores.masked_fill(~allowed, -1e4).logsumexp(1)


def _mean_where(values: Tensor, chosen: Tensor) -> Tensor:
    return (values * chosen).sum() / chosen.sum().clamp(min=1)
