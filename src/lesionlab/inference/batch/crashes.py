"""Getting past an image that crashes its decoder, and the whole process with it."""

import hashlib
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_DECODE = "import sys, lesionlab; lesionlab.read_image(sys.argv[1])"
_PYTHON_ERROR = 1


class OpenImages:
    """A folder with a mark for each image being worked on, which a crash leaves behind."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def _mark(self, path: str) -> Path:
        return self.folder / hashlib.sha1(os.fsencode(path)).hexdigest()

    def crashes(self, path: str) -> bool:
        """Whether it was open when a run died, and kills a process of its own too."""
        if not self._mark(path).exists():
            return False
        trial = subprocess.run([sys.executable, "-P", "-c", _DECODE, path], capture_output=True)
        return trial.returncode not in (0, _PYTHON_ERROR)

    @contextmanager
    def working_on(self, path: str) -> Iterator[None]:
        (mark := self._mark(path)).touch()
        try:
            yield
        finally:
            mark.unlink(missing_ok=True)
