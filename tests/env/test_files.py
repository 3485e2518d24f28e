"""What is written is whole, and no other file is touched."""

import errno
import io
import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from truc_env import Game, Rules, TrucError
from truc_env.system.files import RECORD_KEYS, append_json, write_atomically

ROW = dict.fromkeys(RECORD_KEYS, "x" * 50)
posix = pytest.mark.skipif(os.name != "posix", reason="needs links, pipes and permissions")


def write_in_pieces(monkeypatch, failure=None):
    """Make each write take only a few bytes, and the third fail."""

    class Slow(io.FileIO):
        writes = 0

        def write(self, data):
            self.writes += 1
            if failure is not None and self.writes == 3:
                raise failure
            return super().write(data[:100])

    monkeypatch.setattr(Path, "open", lambda path, mode, **_: Slow(path, mode))


@pytest.mark.parametrize(
    ("failure", "raised"),
    [(OSError(errno.ENOSPC, "No space"), TrucError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_records_that_cannot_all_be_added_leave_the_file_as_it_was(
    tmp_path, monkeypatch, failure, raised
):
    path = tmp_path / "r"
    append_json(path, [ROW])
    before = path.read_bytes()
    with monkeypatch.context() as patch, pytest.raises(raised):
        write_in_pieces(patch, failure)
        append_json(path, [ROW, ROW])
    assert path.read_bytes() == before


def test_writers_of_records_take_turns(tmp_path, monkeypatch):
    with monkeypatch.context() as patch, ThreadPoolExecutor(3) as pool:
        write_in_pieces(patch)
        list(pool.map(lambda _: append_json(tmp_path / "r", [ROW] * 200), range(6)))
    assert list(map(json.loads, (tmp_path / "r").read_text().splitlines())) == [ROW] * 1200


def test_records_start_on_a_line_of_their_own(tmp_path):
    (tmp_path / "r").write_text("\n" + json.dumps(ROW).upper(), encoding="utf-8-sig")
    append_json(tmp_path / "r", [ROW])
    assert json.loads((tmp_path / "r").read_bytes().splitlines()[2]) == ROW


def test_one_of_several_writers_wins_whole_and_no_other_file_is_touched(tmp_path):
    (tmp_path / ".out.partial").write_text("mine")
    versions = [bytes([n]) * 100_000 for n in range(6)]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda data: write_atomically(tmp_path / "out", data), versions))
    assert (tmp_path / "out").read_bytes() in versions
    assert sorted(path.name for path in tmp_path.iterdir()) == [".out.partial", "out"]
    assert (tmp_path / ".out.partial").read_text() == "mine"


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def fail(_):
        assert len(list(tmp_path.glob(".*.partial"))) == 1
        raise OSError(errno.ENOSPC, "No space")

    write_atomically(tmp_path / "out", b"old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(TrucError, match=r"cannot write .*out: No space"):
        write_atomically(tmp_path / "out", b"new")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


@posix
def test_a_link_is_written_through_and_permissions_are_kept(tmp_path):
    real, link = tmp_path / ("r" * 250), tmp_path / "link"
    real.touch(0o600)
    link.symlink_to(real)
    write_atomically(link, b"new")
    assert (link.is_symlink(), real.read_bytes()) == (True, b"new")
    assert real.stat().st_mode & 0o777 == 0o600


@posix
@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir])
@pytest.mark.parametrize("write", [write_atomically, append_json])
def test_what_is_no_file_is_never_replaced(tmp_path, make, write):
    make(tmp_path / "out")
    with pytest.raises(TrucError, match="not a regular file"):
        write(tmp_path / "out", b"")


@pytest.mark.parametrize("use", [Rules.load, lambda path: Game(record=path)])
def test_a_file_that_may_not_be_opened_gets_a_message(tmp_path, monkeypatch, use):
    def deny(*_, **__):
        raise PermissionError(errno.EACCES, "Permission denied")

    with monkeypatch.context() as patch, pytest.raises(TrucError, match="Permission denied"):
        patch.setattr(Path, "open", deny)
        use(tmp_path / "r.toml")
