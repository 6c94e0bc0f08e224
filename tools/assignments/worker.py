"""The program in the sandbox. It reads a cell from each line of input, and answers with its error.

It runs cells as Jupyter does, in IPython, but talks through pipes, and so needs no network.
"""

import json
import os

from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

# With these, code that ran for the student may fail here, alone in an empty folder.
CIRCUMSTANCES = (EOFError, ImportError, MemoryError, NameError, OSError)


class Shell(InteractiveShell):
    def enable_gui(self, gui: str | None = None) -> None:
        """Let `%matplotlib inline` pass."""

    def ask_exit(self) -> None:
        raise SystemExit


def main() -> None:
    shell = Shell.instance(config=Config({"HistoryManager": {"enabled": False}}))
    cells, answers = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    for stream in (0, 1, 2):  # Marks depend on errors alone, so what cells print is dropped.
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    for line in cells:
        outcome = shell.run_cell(json.loads(line))
        error = outcome.error_before_exec or outcome.error_in_exec
        text = "" if outcome.success else f"{type(error).__name__}: {str(error)[:300]}"
        print(json.dumps([text, isinstance(error, CIRCUMSTANCES)]), file=answers, flush=True)


if __name__ == "__main__":
    main()
