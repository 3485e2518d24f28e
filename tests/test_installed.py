"""The wheel, away from the checkout, where it cannot write beside its code."""

import os
import subprocess
import sys
import zipfile

import pytest

from support import ROOT
from truc_env.rules import PRESETS


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    pytest.importorskip("hatchling")
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder]
    subprocess.run(build, cwd=ROOT, check=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "site")
    return folder / "site"


def test_the_wheel_has_its_types_and_champions_and_no_other_package(installed):
    packages = {path.name for path in installed.iterdir() if path.suffix != ".dist-info"}
    assert packages == {path.parent.name for path in installed.glob("*/py.typed")}
    assert packages == {"truc_env", "truc_agents"}
    sizes = [path.stat().st_size for path in installed.rglob("champions/*.safetensors")]
    assert len(sizes) == len(PRESETS) + 1
    assert sum(sizes) < 8_000_000
    assert (installed / "truc_agents/web/static/js/main.js").exists()


@pytest.mark.slow
def test_a_read_only_install_plays_and_compiles_only_once(installed, tmp_path):
    for marker in list(installed.rglob("__init__.py")):  # permissions would not stop root
        marker.with_name("__pycache__").touch()
    env = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"}
    env |= {"PYTHONPATH": str(installed), "XDG_CACHE_HOME": str(tmp_path), "NUMBA_DEBUG_CACHE": "1"}
    code = (
        "import truc_agents.cli as cli; print(cli.__file__);"
        "cli.main('eval champion random --matches 10'.split())"
    )
    first, second = (
        subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=env, text=True)
        for _ in range(2)
    )
    assert first.startswith(str(installed))
    assert ("data saved" in first, "data saved" in second, "win rate" in second) == (
        True,
        False,
        True,
    )
