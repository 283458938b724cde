"""Analysing many files as a stream, and writing the results."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from lesionlab.core.errors import LesionlabError
from lesionlab.core.files import AnyPath, check_writable, csv_writer, write_csv
from lesionlab.core.outputs import Outputs
from lesionlab.core.progress import Progress, log, silent
from lesionlab.images.sources import is_path
from lesionlab.inference.analyzer import Analyzer, Prior
from lesionlab.inference.batch.outputs import images_in_table, plan_items
from lesionlab.inference.batch.runner import Batch
from lesionlab.inference.lesions import MILK10K_CLASSES, Lesion, Lesions
from lesionlab.inference.result import Result
from lesionlab.inference.scale import own_scale_columns
from lesionlab.model.inputs import input_warnings
from lesionlab.model.model import Model, as_model

if TYPE_CHECKING:
    from lesionlab.datasets.frames import Table

JOURNAL = ".journal.sqlite"
_MILK10K = "milk10k_submission.csv"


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
        table: "Table | None" = None,
        inputs: Mapping[str, object] | None = None,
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
                "lesions.csv": table is not None,
                _MILK10K: isic_submission and table is not None,
            }
            self._outputs = Outputs(
                "analyze",
                [self.out / name for name in wanted if wanted[name]],
                paths,
                inputs=[
                    None if isinstance(prior, Mapping) else prior,
                    table if is_path(table) else None,
                ],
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
        self.metadata = given_inputs(model, inputs or {})
        self.lesions: Lesions | None = None  # whole once the iteration has ended
        self._lesion_of: dict[str, tuple[str, str]] = {}
        if table is not None:
            self._read(table)
        elif self.metadata:
            self.items = [replace(i, metadata=(*self.metadata.items(),)) for i in self.items]
        measured = () if scores_only else (item.path for item in self.items)
        self.columns = [*self.analyzer.columns(), *own_scale_columns(measured, mm_per_pixel)]
        self._batch, self._submit = Batch(workers, scheduler, progress), isic_submission

    def _read(self, table: "Table") -> None:
        from lesionlab.datasets.case_table import read_case_table

        if self.metadata:
            raise LesionlabError("Give `table` or `inputs`, not both.")
        cases = read_case_table(table, [item.path for item in self.items])
        rows = cases.metadata
        for warning in input_warnings(self.analyzer.model.inputs, cases.columns, rows.values()):
            log.warning("%s", warning)
        self.items = [replace(i, metadata=(*rows.get(i.path, {}).items(),)) for i in self.items]
        self._lesion_of, self.lesions = cases.lesions, Lesions(self.analyzer)

    def __iter__(self) -> Iterator[Result]:
        return self._writing(self.out) if self.out else self._results()

    def _results(self, journal: Path | None = None) -> Iterator[Result]:
        settings = self.analyzer.settings() if journal else ""
        self.lesions = self.lesions and Lesions(self.analyzer)
        results = self._batch.run(self.analyzer, self.items, journal, settings)
        for result, item in zip(results, self.items, strict=True):
            if self.lesions:
                lesion, patient = self._lesion_of.get(item.path, ("", ""))
                self.lesions.add(Lesion(lesion or item.name, patient), result, dict(item.metadata))
            yield result

    def _writing(self, out: Path) -> Iterator[Result]:
        from lesionlab.inference.gallery import Gallery

        classes, gallery = self.analyzer.classes, Gallery()
        with self._outputs.writing(), ExitStack() as files:
            write = files.enter_context(csv_writer(out / "results.csv", self.columns))
            submit = self._submit and files.enter_context(
                csv_writer(out / "isic_submission.csv", ["image", *classes])
            )
            for result in self._results(out / JOURNAL):
                write(result.row(out))
                if submit and result.unchecked_scores:
                    submit(
                        {"image": Path(result.image).stem}
                        | dict(zip(classes, result.unchecked_scores, strict=True))
                    )
                gallery.add(result)
                yield result
            if self.lesions:
                self._write_lesions(out, self.lesions)
            if not self.analyzer.scores_only:
                gallery.write(out / "report.html", self.analyzer.model)

    def _write_lesions(self, out: Path, lesions: Lesions) -> None:
        write_csv(out / "lesions.csv", lesions.columns, lesions.rows())
        if self._submit and lesions.fits_milk10k():
            write_csv(out / _MILK10K, ["lesion_id", *MILK10K_CLASSES], lesions.milk10k_rows())
        elif self._submit:
            (out / _MILK10K).unlink(missing_ok=True)
            log.info("There is no %s, since the model has classes that MILK10k lacks.", _MILK10K)


def given_inputs(model: Model, inputs: Mapping[str, object]) -> dict[str, str]:
    """Values that a caller gives for the model's inputs, as a table's row would hold them."""
    model.chosen_inputs(list(inputs))
    return {name: str(value) for name, value in inputs.items() if value is not None}
