"""One DATA: a folder and its tables, combined into a row per image."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from lesionlab.core.classes import class_key, is_diagnosis, plain
from lesionlab.core.errors import LesionlabError, some
from lesionlab.core.files import AnyPath
from lesionlab.datasets.dataset import COLUMNS
from lesionlab.datasets.description import Description, UnsettledError
from lesionlab.datasets.exclusions import excluded_rows
from lesionlab.datasets.file_index import FileIndex
from lesionlab.datasets.folder import left_out_notes, scan_folder
from lesionlab.datasets.groups import joined_ids
from lesionlab.datasets.hidden_ids import add_hidden_ids
from lesionlab.datasets.label_tables import Columns, LabelTable, read_label_table
from lesionlab.datasets.labels import unify_labels
from lesionlab.datasets.masks import find_true_masks
from lesionlab.datasets.public import collection_named
from lesionlab.datasets.sides import side_mentioned, side_named, sides_among
from lesionlab.datasets.table_formats import TABLE_SUFFIXES
from lesionlab.datasets.tables import find_column, id_key, per_value, read_table
from lesionlab.images.finding import DESCRIPTION, NOT_IMAGES

UNLISTED = "images that are in no label table"
_SIDE_FILE = re.compile(r".*(metadata|groupings)", re.IGNORECASE)
_PUBLIC_TABLE = re.compile(r"(ISIC|ISBI|HAM10000|MILK10k)", re.IGNORECASE)
# Tables of public downloads that name the images, and hold no truth.
_NO_LABEL_TABLE = re.compile(
    r".*duplicates|hmnist_.*|.*_AI_Interaction_Benefit|sample.?submission", re.IGNORECASE
)


def is_folder_level(label_column: str | None) -> bool:
    """Whether `--label-column` is `folder`, or `folder2` for the level below."""
    return bool(re.fullmatch(r"folder[1-9]?", plain(label_column or "")))


class Source:
    """`rows` has COLUMNS and the tables' own; `tables` are the files that were read."""

    def __init__(
        self,
        source: Path,
        labels: Path | None,
        columns: Columns,
        description: Description,
        *,
        files: bool,
        own_split: bool,
        replacing: Sequence[AnyPath],
        label_map: Mapping[str, str],
    ) -> None:
        if not source.exists():
            raise LesionlabError(f"{source} does not exist; check the path.")
        self.root = source.parent if source.is_file() else source
        labels = source if source.is_file() and source != description.path else labels
        self.description, described = description, None if labels else description.file("labels")
        if described and not described.is_file():
            raise LesionlabError(f"{description.path} names {described}, which does not exist.")
        # An option outranks the file's entry for its label, and applies after the other entries.
        own_map = {
            old: new
            for old, new in description.settings.map.items()
            if plain(old) not in map(plain, label_map)
        }
        self._maps = own_map, label_map
        self.notes: list[str] = []
        self.left_out: dict[str, list[str]] = {}
        self.doubts: list[LesionlabError] = []
        self.conflicts: list[tuple[str, LesionlabError]] = []  # each with its image
        self._columns, self._own_split = columns, own_split
        self._folder = folder = scan_folder(self.root)
        if not labels and not described and not folder.images.paths:
            raise LesionlabError(
                f"{source} holds no images; give a folder of images or a label table."
                + "".join(f" {note}" for note in left_out_notes(folder.left_out([])))
            )
        paths = folder.images.paths
        classes = folder.names.classes(paths, [*own_map, *label_map])
        self._folder_labels = dict(zip(paths, classes, strict=True))
        tables, named = self._read_tables(folder.tables, labels or described, files)
        if described:
            tables, named = self._beside_described(tables)
        # A split file in the folder has no say beside --split, or when it is about to be replaced.
        replaced = {Path(path).resolve() for path in replacing}
        self._tables = [
            table
            for table in tables
            if table.path in (labels, described)
            or not table.is_a_split_file()
            or (own_split and table.path.resolve() not in replaced)
        ]
        self.tables = [table.path for table in self._tables]
        self.rows = self._combine(named)
        self._complete(self.rows)
        self.notes += [note for table in self._tables for note in table.notes]
        self._follow_description()
        used = [*(table.path for table in tables), *self._outline_files, description.path]
        self.left_out |= folder.left_out(used)
        self.notes += left_out_notes(self.left_out)

    def _beside_described(self, tables: list[LabelTable]) -> tuple[list[LabelTable], bool]:
        """Split files and the page's corrections hold beside a table of `lesionlab.toml`."""
        splits = []
        for path in (p for p in self._folder.tables if p.resolve() != tables[0].path.resolve()):
            with suppress(LesionlabError):
                table = read_label_table(path, self._folder, self._columns)
                if table and table.is_a_projects() and path == self.root / "labels.csv":
                    tables = [table, *(_without_labels(t) for t in tables if t.path != path)]
                elif table and table.is_a_split_file():
                    splits.append(table)
        return [*tables, *splits], True

    def _follow_description(self) -> None:
        """Leave out what `lesionlab.toml` excludes, and rename the labels that it maps."""
        description, rows = self.description, self.rows
        for file in self._folder.listing.left_out.get(NOT_IMAGES, ()):
            if file.name == DESCRIPTION and file.parent != self.root:
                self.doubts.append(
                    LesionlabError(
                        f"{file} describes only its own folder; give {file.parent} as a DATA of "
                        f"its own, or move its settings to {self.root / DESCRIPTION}."
                    )
                )
        if not description.exists:
            if (above := self.root.absolute().parent / DESCRIPTION).is_file():
                self.notes.append(f"{above} is not read; give its folder as DATA to use it.")
            return
        self.notes.append(f"Settings are from {description.path}.")
        reasons = excluded_rows(rows, description, self._tables, self._folder.images)
        for reason, paths in rows["path"][reasons != ""].groupby(reasons):
            self.left_out[str(reason)] = paths.tolist()
        present = set(map(class_key, rows["label"].unique()))
        if unused := [old for old in self._maps[0] if class_key(old) not in present]:
            self.notes.append(f"No image has the label {some(unused)}, which [map] renames.")
        rows = rows.assign(label=unify_labels(rows["label"], self._maps[0]))
        self.rows = rows[reasons == ""].reset_index(drop=True)

    @property
    def unused(self) -> list[str]:
        """The columns that have no role. Naming a group column says that none of them is one."""
        if self._has_column(self._columns.group):
            return []
        names = dict.fromkeys(name for table in self._tables for name in table.unused)
        denied = set(map(plain, self._columns.not_groups))
        return [n for n in names if plain(n.removesuffix(" (as given)")) not in denied]

    def require(self, columns: Columns) -> None:
        """Fail unless some table has each column that the user named."""
        label = None if self._by_folder() or plain(columns.label or "") == "none" else columns.label
        for name in filter(None, (label, columns.group, *columns.others.values())):
            if not self._has_column(name):
                remedy = (
                    f"choose from {self._given()}" if self._tables else "name a table with --labels"
                )
                raise LesionlabError(f"No table in {self.root} has a column {name!r}; {remedy}.")

    def _has_column(self, name: str | None) -> bool:
        tables = (pd.DataFrame(columns=table.given) for table in self._tables)
        return name is not None and any(find_column(table, [name]) for table in tables)

    def _by_folder(self) -> bool:
        return is_folder_level(self._columns.label) and not self._has_column(self._columns.label)

    def _given(self) -> str:
        return some(dict.fromkeys(name for table in self._tables for name in table.given), 30)

    def _read_tables(
        self, found: list[Path], labels: Path | None, files: bool
    ) -> tuple[list[LabelTable], bool]:
        """The tables about these images, and whether the first outranks the others."""
        columns = self._columns
        if plain(columns.label or "") == "none":
            columns = replace(columns, label=None)
        found = [p for p in found if p.stat().st_size and not _NO_LABEL_TABLE.fullmatch(p.stem)]

        def read(path: Path, **how: bool) -> LabelTable | None:
            folders = len(set(self._folder_labels.values()) - {""}) > 1
            table = read_label_table(path, self._folder, columns, class_folders=folders, **how)
            if table and _is_held_out(path, found):
                sides = table.rows.get("split", pd.Series("", table.rows.index))
                table.rows["split"] = sides.where(sides == "val", "test")
            return table

        if not labels:
            tables = list(filter(None, map(read, found)))
            kept = [t for t in tables if t.is_a_projects() and t.path == self.root / "labels.csv"]
            others = [t for t in tables if not t.is_a_projects()]
            if kept:  # the page's corrections, over the tables that it started from
                others = list(map(_without_labels, others))
            return ([*kept, *others], True) if kept else (tables, False)
        if is_folder_level(columns.label) and not find_column(
            read_table(labels), [columns.label or ""]
        ):
            columns = replace(columns, label=None)
        first = read(labels, named=True, files=files)
        assert first is not None
        if not first.has_files:
            names = first.rows["path"].tolist()
            self._folder = replace(self._folder, images=FileIndex(dict.fromkeys(names)))
        beside = _side_files(labels, found, self.root)
        others = list(filter(None, (read(path, labels=False) for path in beside)))
        # Any other table may still know the patients. Its faults are what --labels gets around.
        known = {path.resolve() for path in (labels, *beside)}
        for path in (p for p in found if first.has_files and p.resolve() not in known):
            with suppress(LesionlabError):
                table = read_label_table(path, self._folder, columns, labels=False)
                if table and (ids := [c for c in ("patient", "lesion") if c in table.rows]):
                    others.append(replace(table, rows=table.rows[["path", *ids]], unused=[]))
        return [first, *others], True

    def _combine(self, named: bool) -> pd.DataFrame:
        """One row per image: labels from tables or else folders, other columns from every table."""
        tables, paths = self._tables, self._folder.images.paths
        leading = tables[:1] if named else [table for table in tables if "label" in table.rows]
        self.absent = sum(len(table.absent) for table in leading)
        self.notes += [
            f"{t.path.name}: {len(t.absent):,} rows have no image file ({some(t.absent, 3)})."
            for t in leading
            if t.absent
        ]
        parts = [table.rows for table in tables] + [pd.DataFrame({"path": paths})] * (not leading)
        rows = pd.concat(parts, ignore_index=True).replace("", None)
        if len(tables) > len(leading) > 0:
            rows = rows[rows["path"].isin(pd.concat([table.rows["path"] for table in leading]))]
        if rows["path"].duplicated().any():
            # A named table outranks its side files, which only fill its gaps.
            equals = [t for t in tables if not named or t is tables[0] or t.is_a_split_file()]
            origin = np.repeat(range(len(parts)), list(map(len, parts)))[rows.index]
            chosen = [n for n, table in enumerate(tables) if any(table is t for t in equals)]
            self._find_conflicts(rows[np.isin(origin, chosen)], equals)
            if "group" in rows:  # two tables may each join what the other does not
                groups = rows["group"].fillna("")
                joined = joined_ids(groups, rows["path"].where(groups != "", ""))
                rows["group"] = groups.groupby(joined).transform("first").replace("", None)
            rows = rows.groupby("path", as_index=False).first()
        if unlisted := sorted(set(paths) - set(rows["path"].tolist())):
            self.left_out[UNLISTED] = unlisted
        rows = rows.sort_values("path", ignore_index=True)
        rows["label"] = self._labels(rows)
        ordered = [*COLUMNS, *rows.columns.difference(COLUMNS, sort=False)]
        return rows.reindex(columns=ordered).astype(str).fillna("")

    def _labels(self, rows: pd.DataFrame) -> Sequence[str] | pd.Series:
        paths, names, chosen = rows["path"].tolist(), self._folder.names, self._columns.label
        if plain(chosen or "") == "none":
            return [""] * len(paths)
        if chosen and self._by_folder():
            return names.level(paths, int(plain(chosen).removeprefix("folder") or 1) - 1)
        folders = pd.Series([self._folder_labels.get(path, "") for path in paths], dtype=str)
        if "label" in rows:
            if not chosen and _contradict(rows["label"].fillna(""), folders):
                self.doubts.append(
                    UnsettledError(
                        f"The folders of {self.root} are named after diagnoses, but its table's "
                        f"labels are {some(rows['label'].dropna().unique())}; choose with "
                        "--label-column, which takes a column or `folder`.",
                        "columns.label",
                        ["folder", *(c for t in self._tables for c in t.given)],
                    )
                )
            return rows["label"]
        if self._tables and not all(table.is_a_split_file() for table in self._tables):
            self.notes.append(
                f"No label column among {self._given()}; name one with "
                f"--label-column, or as `label` under [columns] in {self.description.path}."
            )
        if (folders == "").all() and (undecided := names.undecided()):
            self.doubts.append(
                UnsettledError(
                    f"Nothing shows that the folders {some(undecided)} in {self.root} are classes; "
                    "say so with --label-column folder (folder2 for the level below), or that "
                    "there are no labels with --label-column none.",
                    "columns.label",
                    ["folder", "folder2", "none"],
                )
            )
        return folders

    def _complete(self, rows: pd.DataFrame) -> None:
        """Add what the files and folders say: masks, the collection, sides and patients."""
        folder, paths = self._folder, rows["path"].tolist()
        images = sorted(dict.fromkeys([*paths, *folder.images.paths]))  # nearly in order already
        found = find_true_masks(folder.listing, images, self.root)
        named = rows["mask"].tolist()
        rows["mask"] = [
            mask or found.masks.get(p, "") for p, mask in zip(paths, named, strict=True)
        ]
        self.notes += found.notes * (not any(named))
        self._outline_files = found.used
        for collection in filter(None, map(collection_named, self.tables)):
            rows["source"] = rows["source"].replace("", collection.name)
        held_out = pd.Series(folder.names.held_out(paths), dtype=bool)
        rows["split"] = rows["split"].mask(held_out & (rows["split"] != "val"), "test")
        self.notes += add_hidden_ids(rows, folder.names, self._columns.not_groups)

    def _find_conflicts(self, rows: pd.DataFrame, tables: list[LabelTable]) -> None:
        rows = rows[rows["path"].duplicated(keep=False)]
        files = some(table.path for table in tables)
        for role in rows.columns.intersection(
            ["label", "patient", "lesion", *["split"] * self._own_split]
        ):
            cells = rows[role].dropna().astype(str)
            if role == "label":
                cells = unify_labels(unify_labels(cells, self._maps[0]), self._maps[1])
            else:
                cells = per_value(cells, id_key)
            mixed = rows.loc[cells.index][cells.groupby(rows["path"]).transform("nunique") > 1]
            rivals = [
                Path(os.path.relpath(table.path, self.description.path.parent)).as_posix()
                for table in tables
                if role in table.rows
            ]
            for image, values in mixed.groupby("path")[role]:
                text = f"{image} has more than one {role} ({some(values.unique())}) in {files}"
                if len(rivals) > 1:
                    key = "split" if role == "split" else "labels"
                    error: LesionlabError = UnsettledError(
                        f"{text}; correct the rows, or name one table with --{key}.", key, rivals
                    )
                else:
                    error = LesionlabError(f"{text}; correct the rows.")
                self.conflicts.append((str(image), error))


def _without_labels(table: LabelTable) -> LabelTable:
    return replace(table, rows=table.rows.drop(columns="label", errors="ignore"))


def _contradict(labels: pd.Series, folders: pd.Series) -> bool:
    """Whether a table's labels are no diagnoses, and cut across folders that are."""
    if folders.nunique() < 2 or not any(map(is_diagnosis, folders.unique())):
        return False
    keys = per_value(labels, class_key)[labels != ""]
    return not any(map(is_diagnosis, keys.unique())) and keys.groupby(folders).nunique().min() > 1


def _is_held_out(table: Path, others: list[Path]) -> bool:
    """Whether the table's name marks its rows, as `test.csv` does beside another table."""
    if side_mentioned(table.stem) not in ("val", "test"):
        return False
    beside = [p for p in table.parent.iterdir() if p.suffix.lower() in TABLE_SUFFIXES]
    stems = {path.stem for path in (table, *beside, *others)}
    if "train" in sides_among(stems).values() or _PUBLIC_TABLE.match(table.name):
        return True
    return bool(side_named(table.stem)) and table in others and len(others) > 1


def _side_files(labels: Path, found: list[Path], root: Path) -> list[Path]:
    """Metadata and lists of test images that lie among the images, and the tables of the same
    ISIC download, which lie beside the label table or the images, or one folder up."""
    year = re.match(r"ISIC.?(20\d\d)", labels.name)
    places = (labels.parent, labels.resolve().parent.parent, root.resolve().parent)
    pattern = f"ISIC*{year[1]}*" if year else "ISIC*Groupings*"
    beside = [path for place in places for path in sorted(place.glob(pattern))]
    kept = {
        path.resolve(): path
        for path in (*beside, *found)
        if (path in found or path.suffix.lower() in TABLE_SUFFIXES)
        and (_SIDE_FILE.fullmatch(path.stem) or side_named(path.stem) in ("val", "test"))
    }
    return [path for real, path in kept.items() if real != labels.resolve()]
