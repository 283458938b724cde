import functools
import io

import pytest
from draw import draw_lesion
from PIL import Image


@functools.cache
def _encoded(seed, kind):
    Image.fromarray(draw_lesion(seed, size=(60, 80))[0]).save(content := io.BytesIO(), kind)
    return content.getvalue()


@pytest.fixture
def lay(tmp_path):
    """Draw a different lesion under each name, or the one of a given seed, and write tables."""

    def lay(images, tables=None, root="d"):
        seeds = images if isinstance(images, dict) else {n: s for s, n in enumerate(images)}
        files = {n: _encoded(s, "PNG" if n.endswith("png") else "JPEG") for n, s in seeds.items()}
        for name, rows in (tables or {}).items():
            files[name] = "\n".join(rows).encode()
        for name, content in files.items():
            (tmp_path / root / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / root / name).write_bytes(content)
        return tmp_path / root

    return lay
