"""Analysing many files as a stream, and writing the results."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from lesionlab.core.errors import LesionlabError
from lesionlab.core.files import AnyPath, check_writable, csv_writer
from lesionlab.core.outputs import Outputs
from lesionlab.core.progress import Progress, silent
from lesionlab.inference.analyzer import Analyzer, Prior
from lesionlab.inference.batch.outputs import images_in_table, plan_items
from lesionlab.inference.batch.runner import Batch, Item
from lesionlab.inference.result import Result
from lesionlab.inference.scale import own_scale_columns
from lesionlab.model.model import Model, as_model

JOURNAL = ".journal.sqlite"


class Analysis:
    """The work of `analyze` as a stream, for jobs too large to keep in memory.

    Iterate to get a `Result` for each image. With `out`, the files are whole when that ends.

    Parameters
    ----------
    paths
        Files and folders. The other parameters are those of `analyze`.

    Examples
    --------
    >>> sum(result.flag == "high" for result in Analysis(["archive"]))  # doctest: +SKIP
    """

    def __init__(
        self,
        paths: Sequence[AnyPath],
        model: Model | AnyPath | None = None,
        *,
        out: AnyPath | None = None,
        prior: AnyPath | Mapping[str, float] = "equal",
        classes: Sequence[str] | None = None,
        input_check: bool = True,
        scores_only: bool = False,
        mm_per_pixel: float | None = None,
        masks: AnyPath | None = None,
        views: int = 1,
        stages: bool = False,
        stored_frame: bool = False,
        isic_submission: bool = False,
        device: str = "cpu",
        workers: int | None = None,
        scheduler: str | None = None,
        progress: Progress = silent,
    ) -> None:
        self.out = None if out is None else Path(out)
        if self.out:
            check_writable(self.out, folder=True)
        elif isic_submission:
            raise LesionlabError("--isic-submission writes files; add --out DIR.")
        self.items = (
            plan_items(paths, self.out, masks=not scores_only, stages=stages, given_masks=masks)
            if paths
            else []
        )
        if isic_submission and len({Path(item.path).stem for item in self.items}) < len(self.items):
            raise LesionlabError(
                "Two images share a name, but a submission's ids must differ; rename one."
            )
        if self.out:
            wanted = {
                "results.csv": True,
                "report.html": not scores_only,
                "isic_submission.csv": isic_submission,
            }
            self._outputs = Outputs(
                "analyze",
                [self.out / name for name in wanted if wanted[name]],
                paths,
                inputs=[None if isinstance(prior, Mapping) else prior],
                obsolete=[self.out / name for name in wanted if not wanted[name]],
                sources_of=images_in_table,
            )
        model = as_model(model, device)
        self.analyzer = Analyzer(
            model,
            Prior.of(prior, model),
            input_check,
            scores_only,
            mm_per_pixel,
            views,
            stages,
            stored_frame or isic_submission,
            outline_refused=isic_submission,
            among=classes,
        )
        measured = () if scores_only else (item.path for item in self.items)
        self.columns = [*self.analyzer.columns(), *own_scale_columns(measured, mm_per_pixel)]
        self._batch, self._submit = Batch(workers, scheduler, progress), isic_submission

    def __iter__(self) -> Iterator[Result]:
        return (
            self._writing(self.out, self.items)
            if self.out
            else self._batch.run(self.analyzer, self.items)
        )

    def _writing(self, out: Path, items: list[Item]) -> Iterator[Result]:
        from lesionlab.inference.gallery import Gallery

        classes = self.analyzer.classes
        gallery = Gallery()
        with self._outputs.writing(), ExitStack() as files:
            write = files.enter_context(csv_writer(out / "results.csv", self.columns))
            submit = self._submit and files.enter_context(
                csv_writer(out / "isic_submission.csv", ["image", *classes])
            )
            for result in self._batch.run(
                self.analyzer, items, out / JOURNAL, self.analyzer.settings()
            ):
                write(result.row(out))
                if submit and result.unchecked_scores:
                    submit(
                        {"image": Path(result.image).stem}
                        | dict(zip(classes, result.unchecked_scores, strict=True))
                    )
                gallery.add(result)
                yield result
            if not self.analyzer.scores_only:
                gallery.write(out / "report.html", self.analyzer.model)
