import gc
import runpy
import sys
import types

import numpy as np
import pytest
from truc_env.engine.parts import Function

from truc_env.engine.jit import awaits_compiling

SOURCE = """
from truc_env.engine.jit import compiled

@compiled
def double(number):
    return 2 * number
"""


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_cut_cache_file_is_compiled_again_and_then_cached(tmp_path, monkeypatch, suffix, kept):
    def cache_hits():
        double = runpy.run_path(str(tmp_path / "kernel.py"), run_name="kernel")["double"]
        assert double(21) == 42
        return sum(double.stats.cache_hits.values())

    monkeypatch.setattr("numba.core.config.CACHE_DIR", str(tmp_path))
    monkeypatch.setitem(sys.modules, "kernel", types.ModuleType("kernel"))
    (tmp_path / "kernel.py").write_text(SOURCE)
    assert cache_hits() == 0
    (path,) = tmp_path.rglob(f"*.{suffix}")
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    assert [cache_hits(), cache_hits()] == [0, 1]


def test_a_part_is_compiled_once_for_all_integers_and_is_cached(tmp_path, monkeypatch):
    monkeypatch.setattr("numba.core.config.CACHE_DIR", str(tmp_path))
    monkeypatch.setitem(sys.modules, "kernel", types.ModuleType("kernel"))
    caller = (
        "@compiled\ndef total(small):\n    return double(small[0]) + double(3) + double(len(small))"
    )
    (tmp_path / "kernel.py").write_text(f"{SOURCE}\n{caller}")
    for kind in (np.int8, np.int16):
        names = runpy.run_path(str(tmp_path / "kernel.py"), run_name="kernel")
        assert names["total"](np.array([100], kind)) == 208
        assert (len(names["double"].parts), names["double"].signatures) == (1, [])
        monkeypatch.setattr(Function, "_part", None)


@pytest.mark.parametrize("collects", [True, False])
def test_compiling_fills_the_cache_and_leaves_the_collector_as_it_was(
    tmp_path, monkeypatch, collects
):
    monkeypatch.setattr("numba.core.config.CACHE_DIR", str(tmp_path))
    monkeypatch.setitem(sys.modules, "kernel", types.ModuleType("kernel"))
    (tmp_path / "kernel.py").write_text(SOURCE)
    double = runpy.run_path(str(tmp_path / "kernel.py"), run_name="kernel")["double"]
    assert awaits_compiling(double)
    (gc.enable if collects else gc.disable)()
    try:
        assert (double(1), awaits_compiling(double), gc.isenabled()) == (2, False, collects)
    finally:
        gc.enable()
