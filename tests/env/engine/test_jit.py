import runpy
import sys
import types

import pytest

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
