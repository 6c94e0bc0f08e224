import os
import subprocess
import sys

import pytest

from rkseg._base import atomic


@pytest.mark.parametrize("refusals", [2, 99])
def test_a_file_that_windows_holds_open_is_waited_for_or_named(tmp_path, monkeypatch, refusals):
    replace, calls, path = os.replace, [], tmp_path / "held"

    def as_on_windows(source, target):
        calls.append(source)
        if len(calls) <= refusals:
            raise PermissionError(13, "Access is denied")
        replace(source, target)

    path.write_bytes(b"old")
    monkeypatch.setattr(os, "replace", as_on_windows)
    monkeypatch.setattr(atomic.time, "sleep", lambda seconds: None)
    if refusals == 2:
        atomic.write_atomically({path: b"new"})
    else:
        with pytest.raises(OSError, match="held: close any program"):
            atomic.write_atomically({path: b"new"})
    assert path.read_bytes() == (b"new" if refusals == 2 else b"old")
    assert [*tmp_path.iterdir()] == [path]


@pytest.mark.skipif(sys.platform == "win32", reason="there, partial files go when they are old")
def test_what_a_killed_writer_left_is_swept_and_a_living_ones_is_not(tmp_path):
    script = (
        "import os, pathlib, runpy, sys;"
        "os.replace = lambda *paths: input('written\\n');"
        "runpy.run_path(sys.argv[1])['write_atomically']({pathlib.Path(sys.argv[2]): b'1'})"
    )
    command = [sys.executable, "-c", script, atomic.__file__, tmp_path / "theirs"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        assert writer.stdout.readline() == b"written\n"
        atomic.write_atomically({tmp_path / "ours": b"2"})
        assert len(os.listdir(tmp_path)) == 2
        writer.kill()
        writer.wait()
    atomic.write_atomically({tmp_path / "ours": b"3"})
    assert os.listdir(tmp_path) == ["ours"]


def test_another_machines_part_goes_when_it_is_old_and_no_other_file_does(tmp_path):
    fresh, old, film = f".00000000-{'a' * 32}.part", f".00000000-{'b' * 32}.part", ".film.part"
    for name in (fresh, old, film):
        (tmp_path / name).touch()
        os.utime(tmp_path / name, None if name == fresh else (1e9, 1e9))
    atomic.write_atomically({tmp_path / "ours": b""})
    assert {*os.listdir(tmp_path)} == {fresh, film, "ours"}
