"""`lesionlab.toml`: a data set's columns, label map and exclusions, kept beside it."""

import difflib
import json
import re
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from lesionlab.core.classes import plain
from lesionlab.core.errors import LesionlabError
from lesionlab.images.finding import DESCRIPTION

DateOrder = Literal["day-first", "month-first", "year-first"]
Names = Annotated[
    list[str], BeforeValidator(lambda names: names if isinstance(names, list) else [names])
]
Reasons = Annotated[
    dict[str, str],
    BeforeValidator(
        lambda names: (
            names
            if isinstance(names, dict)
            else dict.fromkeys(map(str, names if isinstance(names, list) else [names]), "")
        )
    ),
]
ROLES = ("image", "label", "patient", "lesion", "group", "source", "split", "mask", "date")
_SYNTAX = (
    "Put each value, and each name that holds a space or a point, in quotes, and write paths "
    "with /. Settings such as `exclude = [...]` go above the first [section]."
)


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    labels: str = ""
    split: str = ""
    date_order: DateOrder | None = None
    not_group: Names = []
    exclude: Reasons = {}
    columns: dict[str, str] = {}
    map: dict[str, str] = {}
    exclude_where: dict[str, Names] = {}


class UnsettledError(LesionlabError):
    """Data with several readings. Any of `choices` for `key`, such as `columns.label`, ends it."""

    def __init__(self, message: str, key: str, choices: Sequence[str]) -> None:
        super().__init__(message)
        self.key, self.choices = key, choices

    def __reduce__(self) -> tuple[Any, ...]:  # it may come from a worker
        return LesionlabError, self.args


class Description:
    """The settings of one DATA. They are empty if `path` does not exist."""

    def __init__(self, path: Path) -> None:
        self.path, self.exists = path, path.is_file()
        self.settings = _read(path) if self.exists else Settings()

    @classmethod
    def of(cls, data: Path, labels: Path | None = None) -> Description:
        """The file in a folder, or beside a table. DATA may also be such a file itself."""
        if data.suffix.lower() == ".toml":
            return cls(data)
        places = [data.parent if data.is_file() else data, *([labels.parent] if labels else [])]
        files = [place / DESCRIPTION for place in places]
        return cls(next(filter(Path.is_file, files), files[0]))

    def file(self, setting: Literal["labels", "split"]) -> Path | None:
        name = getattr(self.settings, setting).replace("\\", "/")
        return self.path.parent / name if name else None

    def example(self, doubts: Iterable[UnsettledError]) -> str:
        """The end of a message: this file as it would be with `doubts` settled."""
        content = self.settings.model_dump(exclude_defaults=True)
        if not any(content.get("exclude", {"": "none"}).values()):
            content["exclude"] = list(content["exclude"])
        others = {}
        for doubt in reversed(list(doubts)):  # the first, which the message is about, prevails
            section, _, name = doubt.key.rpartition(".")
            (content.setdefault(section, {}) if section else content)[name] = doubt.choices[0]
            others[doubt.key] = doubt.choices[1:]
        return (
            f"\n\nTo settle it for every command, check this and save it as {self.path}:\n\n"
            + as_toml(content, others)
        )


def as_toml(content: Mapping[str, Any], others: Mapping[str, Sequence[str]]) -> str:
    """Indented lines of TOML, with each key's other possible values in a comment.

    >>> print(as_toml({"map": {"M. Bowen": "SCC"}, "labels": "a.csv"}, {"labels": ["b.csv"]}))
        labels = "a.csv"  # or "b.csv"
        [map]
        "M. Bowen" = "SCC"
    """

    def quoted(value: object) -> str:
        return json.dumps(value, ensure_ascii=False)

    def line(section: str, name: str, value: object) -> str:
        key = name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else quoted(name)
        rest = ", ".join(map(quoted, others.get(section + name, ())[:12]))
        return f"{key} = {quoted(value)}" + f"  # or {rest}" * bool(rest)

    sections = {name: value for name, value in content.items() if isinstance(value, dict)}
    lines = [line("", name, value) for name, value in content.items() if name not in sections]
    for section, entries in sections.items():
        lines += [f"[{section}]", *(line(f"{section}.", *entry) for entry in entries.items())]
    return "\n".join(f"    {text}" for text in lines)


def map_example(labels: Sequence[str], classes: Sequence[str]) -> str:
    """The end of a message: the lines that leave `labels` out, or give them one of `classes`."""
    lines = as_toml({"map": dict.fromkeys(labels[:40], "")}, {f"map.{labels[0]}": classes})
    return (
        f"\n\nTo settle it for every command, put this in {DESCRIPTION} beside the data:\n\n{lines}"
    )


def _read(path: Path) -> Settings:
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise LesionlabError(f"{path} is not UTF-8 text; save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise LesionlabError(f"{path} is not valid TOML: {error}. {_SYNTAX}") from None
    try:
        settings = Settings(**{name.replace("-", "_"): value for name, value in content.items()})
    except ValidationError as error:
        problem = error.errors()[0]
        name = ".".join(map(str, problem["loc"]))
        if problem["type"] == "extra_forbidden":
            raise LesionlabError(f"{path} has no setting {name!r}; {_instead_of(name)}.") from None
        raise LesionlabError(f"{path}, {name}: {problem['msg']}. {_SYNTAX}") from None
    for name in settings.map.keys() & Settings.model_fields.keys():
        if settings.map[name]:  # a class may be called "exclude", but is then left unlabelled
            raise LesionlabError(f"{path} has {name} under [map]; move it above the first section.")
    for name in settings.columns.keys() - ROLES:
        if name in Settings.model_fields or difflib.get_close_matches(name.lower(), ROLES, 1, 0.8):
            if name.endswith("_id") and name[:-3] in ROLES[2:4]:
                continue  # the usual names of those two columns
            raise LesionlabError(
                f"{path} has {name!r} under [columns]; the roles there are {', '.join(ROLES)}, and "
                "other settings go above the first section."
            )
    if plain(settings.columns.get("group", "")) == "none":
        raise LesionlabError(
            f"{path} cannot turn grouping off, as that makes results leaky; remove its `group`, "
            "and give --group-column none to each command that should."
        )
    return settings


def _instead_of(name: str) -> str:
    if (role := name.removesuffix("_column")) in ROLES:
        return f'write {role} = "..." under [columns]'
    return f"the settings are {', '.join(Settings.model_fields)}"
