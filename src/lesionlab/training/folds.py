"""Training an ensemble, each of whose members holds out one fold."""

from collections.abc import Sequence
from dataclasses import replace

from lesionlab.core.errors import LesionlabError
from lesionlab.core.progress import log
from lesionlab.pipeline.recipe import Recipe
from lesionlab.training.fitting import fit_steps
from lesionlab.training.holdout import choose_folds
from lesionlab.training.job import Fit, Job

MOST_FOLDS = 20


def check_folds(count: int | None) -> None:
    if count is not None and not 2 <= count <= MOST_FOLDS:
        raise LesionlabError(f"--folds must lie between 2 and {MOST_FOLDS}, not {count}.")


def fit_members(recipe: Recipe, job: Job, count: int) -> list[tuple[Sequence[Fit], Job]]:
    """The members share the time. After a Ctrl-C, those so far make the ensemble."""
    folds = choose_folds(job.data, count, job.seed, job.known_groups)
    members: list[tuple[Sequence[Fit], Job]] = []
    for fold in range(count):
        log.info("Training fold %d of %d.", fold + 1, count)
        own = replace(
            job,
            holdout=folds == fold,
            budget=job.budget.share(count, count - fold - 1),
            checkpoints=job.checkpoints / f"fold-{fold + 1}-of-{count}",
            actions=[],
            # The last member leaves the time to finish them all.
            pending_holdout=int((folds >= 0).sum()) if fold == count - 1 else 0,
        )
        members.append((fit_steps(recipe, own), own))
        if [fit.step for fit in members[-1][0]] != [fit.step for fit in members[0][0]]:
            raise LesionlabError(
                "The folds differ too much for one ensemble, as when a single fold has all the "
                "masks; add such images, or train without --folds."
            )
        if job.budget.stop.is_set():
            break
    return members
