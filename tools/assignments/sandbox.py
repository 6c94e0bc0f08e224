"""Confine a Python to its environment and one empty folder, with no network.

Linux's sandbox is bubblewrap, and macOS's is its own sandbox-exec.
"""

import json
import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import rkseg

_LIBRARY = Path(rkseg.__file__).resolve().parent
# Programs, shared libraries and fonts, and what numerical libraries read about the processor.
_LINUX = (
    *("/usr", "/bin", "/lib", "/lib64", "/nix/store"),
    *("/etc/alternatives", "/etc/fonts", "/etc/ld.so.cache", "/sys/devices/system/cpu"),
)
_MACOS = (
    *("/usr", "/bin", "/System/Library", "/System/Volumes/Preboot/Cryptexes", "/Library/Fonts"),
    *("/opt/homebrew/Cellar", "/opt/homebrew/lib", "/opt/local/lib"),
)
_MACOS_RULES = """
(version 1)
(deny default)
(import "system.sb")
(deny network*)
(allow process-exec process-fork sysctl-read file-read-metadata ipc-posix-sem)
(allow signal (target same-sandbox))
"""
# Other variables may hold the lecturer's passwords.
_PASSED_ON = ("LD_LIBRARY_PATH", "MKL_", "OMP_", "OPENBLAS_")

ADVICE = (
    "On Linux, or in WSL on Windows, install bubblewrap (sudo apt install bubblewrap), which needs "
    "user namespaces. Or accept that students' code can read and change your files, and add "
    "UNCONFINED=yes (without make, --unconfined)."
)


@dataclass(frozen=True)
class Sandbox:
    private: tuple[Path, ...]  # Folders that stay hidden, even if they lie inside a visible one

    def around(self, folder: Path) -> list[str]:
        """The start of a command that runs confined to this folder."""
        if sys.platform == "darwin":
            return self._sandbox_exec(folder)
        if not (bubblewrap := shutil.which("bwrap")):
            raise OSError("none is installed")
        command = [bubblewrap, "--unshare-all", "--cap-drop", "ALL", "--new-session"]
        command += ["--die-with-parent", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
        for path, visible in self._view(_LINUX):
            command += ["--ro-bind", str(path), str(path)] if visible else _covering(path)
        return [*command, "--bind", str(folder), str(folder), "--chdir", str(folder)]

    def _sandbox_exec(self, folder: Path) -> list[str]:
        rules = [_MACOS_RULES]
        for path, visible in self._view(_MACOS):
            verdict = "allow" if visible else "deny"
            rules.append(f"({verdict} file-read-data (subpath {_quoted(path)}))")
        rules.append(f"(allow file-read-data (literal {_quoted(_LIBRARY.parent)}))")  # To import it
        rules.append(f"(allow file-read-data file-write* (subpath {_quoted(folder)}))")
        return ["/usr/bin/sandbox-exec", "-p", "\n".join(rules)]

    def _view(self, system: tuple[str, ...]) -> list[tuple[Path, bool]]:
        """Paths, each with whether it is visible. A later one overrules those that it lies in."""
        packages = [path for path in sys.path if path.endswith(("site-packages", "dist-packages"))]
        python = [Path(path).resolve() for path in (sys.prefix, sys.base_prefix, *packages)]
        visible = [path for path in (*map(Path, system), *python, _LIBRARY) if path.exists()]
        private = [path.resolve() for path in self.private if path.exists()]
        hidden = [path for path in private if any(map(path.is_relative_to, visible))]
        return sorted((dict.fromkeys(visible, True) | dict.fromkeys(hidden, False)).items())


def _covering(path: Path) -> list[str]:
    return ["--tmpfs", str(path)] if path.is_dir() else ["--ro-bind", os.devnull, str(path)]


def _quoted(path: Path) -> str:
    return json.dumps(str(path), ensure_ascii=False)


def variables(folder: Path, *, confined: bool) -> dict[str, str]:
    """The environment variables of a Python that has this one's packages, and lives in a folder."""
    kept = {k: x for k, x in os.environ.items() if k.startswith(_PASSED_ON) or not confined}
    search_path = [str(Path(path).resolve()) for path in (*sys.path, str(_LIBRARY.parent))]
    ours = {
        "PYTHONPATH": os.pathsep.join(search_path),
        "PYTHONBREAKPOINT": "0",
        "PYTHONUTF8": "1",
        "MPLBACKEND": "agg",
        "RKSEG_OFFLINE": "1",
        "USER": "student",
    }
    homes = dict.fromkeys(("HOME", "IPYTHONDIR", "TMPDIR"), str(folder))
    return {"PATH": os.defpath} | kept | ours | homes
