"""What is too large or too unusual to be read."""

from importlib.util import find_spec

MAX_PIXELS = 120_000_000
MAX_FILE_BYTES = 500_000_000
TOO_LARGE = f"larger than the limit of {MAX_PIXELS // 10**6} megapixels; save a smaller copy"


class UnsupportedError(Exception):
    """A file that is not damaged, but cannot be read. The message is the reason and remedy."""


def require_extra(extra: str, module: str) -> None:
    if not find_spec(module):
        raise UnsupportedError(
            f"needs the {extra} extra; run pip install '.[{extra}]' in the lesionlab checkout"
        )


def check_pixels(height: int, width: int) -> None:
    if height * width > MAX_PIXELS:
        raise UnsupportedError(TOO_LARGE)
