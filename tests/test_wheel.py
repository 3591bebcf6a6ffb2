"""The wheel carries the workflow, so that it runs with no checkout in sight."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def test_init_and_run_from_an_installed_wheel(tmp_path):
    site, study = tmp_path / "site packages", tmp_path / "my study"
    environment = os.environ | {"PYTHONPATH": str(site)}

    def python(*arguments, cwd=tmp_path):
        done = subprocess.run(
            [sys.executable, *arguments], cwd=cwd, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    python("-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path, cwd=ROOT)
    python("-m", "pip", "install", "--no-deps", "--no-index", "--target", site, *tmp_path.glob("*.whl"))
    assert python("-c", "import ridgefuse; print(ridgefuse.__file__)").startswith(str(site))
    assert (site / "ridgefuse" / "py.typed").exists()
    python("-m", "ridgefuse", "init", study)
    python("-m", "ridgefuse", "run", cwd=study)
    (scores,) = study.glob("results/*/scores.csv")
    assert scores.with_name("report.html").exists()
