"""The package installs and works outside the checkout, with none of its extras."""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_wheel_runs_the_readme_without_extras(tmp_path):
    def run(*command, check=True):
        environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
        options = {"cwd": tmp_path, "env": environment, "capture_output": True, "text": True}
        result = subprocess.run(command, **options)
        assert not check or result.returncode == 0, result.stderr
        return result

    run(sys.executable, "-m", "pip", "wheel", "--no-deps", str(ROOT))
    venv.create(tmp_path / "bare")
    scripts = tmp_path / "bare" / ("Scripts" if os.name == "nt" else "bin")
    python, (wheel,) = shutil.which("python", path=scripts), tmp_path.glob("rkseg-*.whl")
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-compile", str(wheel))

    example = (
        (ROOT / "README.md").read_text(encoding="utf-8").split("```python\n")[1].split("```")[0]
    )
    assert float(run(python, "-c", example).stdout) > 0.85
    assert run(shutil.which("rkseg", path=scripts), "--version").stdout.startswith("rkseg ")
    assert list((tmp_path / "bare").rglob("rkseg/book/results/experiments.csv"))
    assert list((tmp_path / "bare").rglob("rkseg/_methods/kernel_network.safetensors"))
    assert "pip install torch" in run(python, "-c", "import rkseg.losses", check=False).stderr

    # A notebook that reads stored results, away from the checkout. The installed wheel comes first
    # on the path, and the book's tools come from this environment.
    (installed,) = (tmp_path / "bare").rglob("site-packages/rkseg")
    shutil.copytree(installed, tmp_path / "rkseg")
    shutil.copy(ROOT / "notebooks/12-baselines.ipynb", tmp_path)
    where = run(sys.executable, "-c", "from rkseg.book import RESULTS; print(RESULTS)").stdout
    assert Path(where.strip()).resolve().is_relative_to(tmp_path.resolve())
    run(sys.executable, "-m", "jupyter", "execute", "12-baselines.ipynb")
