import os
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

import lesionlab as ll
from lesionlab.cli import app
from lesionlab.pipeline.recipe_files import load_recipe

ROOT = Path(__file__).parents[1]
PAGES = {
    path: path.read_text() for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[ROOT / "docs" / page], re.DOTALL)


@pytest.mark.parametrize("tutorial", ["analyse", "train", "compare", "study"])
def test_tutorials_run(tutorial, tmp_path):
    if tutorial == "train" and not find_spec("torch"):
        pytest.skip("needs the train extra")
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    script = "\n".join(blocks(f"tutorials/{tutorial}.md", "sh"))
    done = subprocess.run(
        ["bash", "-ec", script],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert list(tmp_path.glob("*/report.html"))
    if tutorial == "study":  # what its text promises
        assert "IMG_012.jpg" in (tmp_path / "audit/report.html").read_text()
        assert "Histology" not in (tmp_path / "audit/audit.json").read_text()
        assert "'999' is treated as missing" in done.stderr
        assert re.search(r"^V .*too few", done.stdout, re.M) and "Flag sensitivity" in done.stdout
        assert "out-of-fold" in (tmp_path / "evaluation/methods.md").read_text()
        assert len((tmp_path / "results/lesions.csv").read_text().splitlines()) == 3


@pytest.mark.skipif(not find_spec("torch"), reason="needs the train extra")
def test_the_example_of_an_own_method_is_short_and_ranks_all_three(clinic):
    script = ROOT / "examples" / "own_method.py"
    done = subprocess.run([sys.executable, script, clinic], capture_output=True, text=True)
    assert len(script.read_text().splitlines()) < 40 and done.returncode == 0, done.stderr
    assert len(re.findall(r"^(my features|my network|paper) +[01]\.", done.stdout, re.M)) == 3


def test_the_example_recipes_load(tmp_path):
    lengths = []
    for block in blocks("training.md", "toml"):
        (tmp_path / "r.toml").write_text(block)
        lengths.append(len(load_recipe(tmp_path / "r.toml").steps))
    assert lengths == [2, 6]


def test_every_option_is_documented():
    options = {
        name
        for command in app.commands.values()
        for p in command.params
        for name in p.opts
        if name.startswith("--")
    }
    assert options <= set(re.findall(r"--[a-z0-9-]+", "".join(PAGES.values())))


def test_links_and_named_functions_exist():
    for page, text in PAGES.items():
        for target in re.findall(r"\]\((?!http)([^)#]+)", text):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
        for package, name in re.findall(r"`(preprocessing|segmentation|features)\.(\w+)`", text):
            assert callable(getattr(getattr(ll, package), name))
