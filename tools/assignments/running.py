"""Run a submission in the sandbox, so that a cell that hangs or kills Python fails alone."""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from . import sandbox
from .sandbox import Sandbox

# A line that a student needed in Colab has no network here, and must not change the environment.
_INSTALL = re.compile(r"^([ \t]*)[!%] *(?:pip3?|conda|mamba|uv|apt|apt-get)\b.*", re.MULTILINE)
_WORKER = Path(__file__).with_name("worker.py")
_SECONDS_TO_START = 120
_LONGEST_ANSWER = 10_000


@dataclass
class Outcome:
    error: str = ""
    circumstantial: bool = False  # The cell may have worked on the student's computer.
    stopped: bool = False


@dataclass(frozen=True)
class Runner:
    seconds: int  # The longest that a cell may run
    sandbox: Sandbox | None

    def check(self, secret: Path) -> None:
        """Refuse to go on unless Python starts in the sandbox, and cannot read this file there."""
        if not self.sandbox:
            return
        try:
            imported, opened = self.run(["import rkseg", f"open({str(secret.resolve())!r})"])
            if imported.error or not opened.error:
                raise OSError(imported.error or f"it does not hide {secret}")
        except OSError as error:
            reason = f"students' code needs a sandbox, and none works here: {error}"
            raise ValueError(f"{reason}\n{sandbox.ADVICE}") from None

    def run(self, sources: list[str]) -> list[Outcome]:
        """Each cell's outcome. After one is stopped, the others are run again without it."""
        left = {place: _INSTALL.sub(r"\1pass", source) for place, source in enumerate(sources)}
        outcomes: dict[int, Outcome] = {}
        while True:
            with self._worker() as worker:
                for place, source in left.items():
                    outcomes[place] = _ask(worker, source, self.seconds)
                    if outcomes[place].stopped:
                        del left[place]
                        break
                else:
                    return [outcomes[place] for place in range(len(sources))]

    @contextmanager
    def _worker(self) -> Iterator[subprocess.Popen]:
        """A new Python in an empty folder."""
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
            folder, python = Path(name).resolve(), Path(sys.executable).resolve()
            confinement = self.sandbox.around(folder) if self.sandbox else []
            worker = subprocess.Popen(
                [*confinement, python, "-c", _WORKER.read_text("utf-8")],
                cwd=folder,
                env=sandbox.variables(folder, confined=bool(self.sandbox)),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )
            try:
                if started := not _ask(worker, "", _SECONDS_TO_START).stopped:
                    yield worker
            finally:
                _kill(worker)
                _, complaint = worker.communicate()
            if not started:
                last_line = complaint.decode(errors="replace").strip().rpartition("\n")[2]
                raise OSError(f"cannot start Python to mark with: {last_line}")


def _ask(worker: subprocess.Popen, source: str, seconds: int) -> Outcome:
    assert worker.stdin
    assert worker.stdout
    too_slow = threading.Event()

    def stop() -> None:
        too_slow.set()
        _kill(worker)

    (timer := threading.Timer(seconds, stop)).start()
    try:
        worker.stdin.write(json.dumps(source).encode() + b"\n")
        worker.stdin.flush()
        error, circumstantial = json.loads(worker.stdout.readline(_LONGEST_ANSWER))
        return Outcome(str(error).encode(errors="replace").decode(), bool(circumstantial))
    except (OSError, RecursionError, TypeError, ValueError):
        reason = f"ran for more than {seconds} seconds" if too_slow.is_set() else "crashed Python"
        return Outcome(f"Stopped: {reason}", circumstantial=True, stopped=True)
    finally:
        timer.cancel()


def _kill(worker: subprocess.Popen) -> None:
    """End the worker, and whatever it has started."""
    with suppress(OSError):
        if sys.platform == "win32":
            worker.kill()
        else:
            os.killpg(worker.pid, signal.SIGKILL)
