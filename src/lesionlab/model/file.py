"""The `.lesion` file: a zip of `manifest.json`, ONNX graphs and arrays. See docs/model-file.md."""

import io
import json
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

from lesionlab.core.errors import LesionlabError
from lesionlab.core.files import AnyPath, check_not_input, check_writable, replacing
from lesionlab.model.manifest import Manifest
from lesionlab.model.migrations import current_part_name, migrate

FORMAT_VERSION = 3
MAX_MODEL_BYTES = 1_500_000_000
# The models in the package, by the word that names each.
SHIPPED = {name: Path(__file__).with_name(f"{name}.lesion") for name in ("bundled", "fast")}
_MAX_MANIFEST_BYTES = 10_000_000
_MANIFEST = "manifest.json"


def model_path(name: AnyPath | None) -> Path:
    name = "bundled" if name is None else name
    return SHIPPED[name] if isinstance(name, str) and name in SHIPPED else Path(name)


def check_model_name(out: Path, inputs: Iterable[AnyPath | None]) -> None:
    check_writable(out)
    check_not_input(out, inputs)
    if out.suffix != ".lesion":
        raise LesionlabError(f"A model's name must end in .lesion, which {out} does not.")


@contextmanager
def blaming(path: object) -> Iterator[None]:
    """Turn whatever goes wrong in reading a model into one sentence."""
    try:
        yield
    except LesionlabError:
        raise
    except Exception as error:  # zip, JSON, NumPy and ONNX Runtime each have their own types
        cause = f"{type(error).__name__}: {error}".splitlines()[0][:100]
        raise LesionlabError(
            f"{path} is damaged or not a lesionlab model ({cause}); copy it again or retrain."
        ) from None


def read_manifest(path: Path) -> Manifest:
    if not path.is_file():
        raise LesionlabError(f"The model file {path} does not exist; check the path.")
    with blaming(path), zipfile.ZipFile(path) as archive:
        if (
            sum(member.file_size for member in archive.infolist()) > MAX_MODEL_BYTES
            or archive.getinfo(_MANIFEST).file_size > _MAX_MANIFEST_BYTES
        ):
            raise LesionlabError(
                f"{path} unpacks to more than the limit ({MAX_MODEL_BYTES // 10**6:,} MB, manifest "
                f"{_MAX_MANIFEST_BYTES // 10**6} MB); train a smaller model."
            )
        manifest = json.loads(_content(archive, archive.getinfo(_MANIFEST)))
        if manifest["format_version"] > FORMAT_VERSION:
            raise LesionlabError(
                f"{path} has format version {manifest['format_version']}, newer than the "
                f"{FORMAT_VERSION} that this lesionlab reads; upgrade lesionlab."
            )
        return cast(Manifest, migrate(manifest))  # `Model` checks what it relies on


def read_parts(path: Path) -> dict[str, Any]:
    import numpy as np

    parts: dict[str, Any] = {}
    with blaming(path), zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            name, _, kind = member.filename.rpartition(".")
            if kind == "onnx":
                parts[name] = _content(archive, member)
            elif kind == "npy":
                parts[name] = np.load(io.BytesIO(_content(archive, member)), allow_pickle=False)
            else:  # opening it notices a damaged name, which would otherwise lose a part
                archive.open(member).close()
    return {current_part_name(name): part for name, part in parts.items()}


def write_model(path: Path, manifest: Manifest, parts: Mapping[str, Any]) -> None:
    import numpy as np

    # Uncompressed, because weights barely shrink and inflating them would slow every start.
    with replacing(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        archive.writestr(
            zipfile.ZipInfo(_MANIFEST), json.dumps(manifest, indent=1, allow_nan=False)
        )
        for name, part in parts.items():
            if isinstance(part, bytes):
                archive.writestr(zipfile.ZipInfo(f"{name}.onnx"), part)
            else:
                with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w") as member:
                    np.save(member, part, allow_pickle=False)


def _content(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    with archive.open(member) as file:
        return file.read(member.file_size)  # never inflates more than the size that was checked
