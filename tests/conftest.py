import os
import tempfile
from pathlib import Path

import pytest
from draw import draw_clinic, draw_lesion
from hypothesis import settings
from PIL import Image

import lesionlab as ll
from lesionlab.cli import main

os.environ["LESIONLAB_CACHE"] = tempfile.mkdtemp()
if "PYTEST_XDIST_WORKER" in os.environ:  # each worker has one core, where waiting threads spin
    os.environ.update(OMP_NUM_THREADS="1", NUMBA_NUM_THREADS="1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def sample():
    return Path(__file__).parents[1] / "examples" / "synthetic_lesion.jpg"


@pytest.fixture(scope="session")
def clinic(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clinic")
    draw_clinic(folder, count=72, size=(96, 128))
    return folder


@pytest.fixture(scope="session")
def halves(clinic):
    return ll.load_dataset(clinic).split(test=0.25)


@pytest.fixture(scope="session")
def svm_file(halves, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "svm.lesion"
    ll.train(halves[0], "color-texture-svm", out=path)
    return path


@pytest.fixture
def photos(tmp_path):
    folder = tmp_path / "photos"
    (folder / "sub").mkdir(parents=True)
    for seed, name in enumerate(["a.jpg", "b.PNG", "sub/a.jpg"]):
        Image.fromarray(draw_lesion(seed, size=(225, 300))[0]).save(folder / name, quality=92)
    return folder


@pytest.fixture
def cli(capsys):
    """Run a command in this process; gives its exit status, output and messages."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return stop.value.code, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("LESIONLAB_DATA")
    if not folder:
        pytest.skip(
            "set LESIONLAB_DATA to the folder of real images that docs/development.md lists"
        )
    return Path(folder)
