import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from ridgefuse.solvers.resolution import define
from ridgefuse.solvers.settings import Solver
from ridgefuse.solvers.store import Run

SOLVER = """\
import os, signal, sys, time
width, height = map(float, sys.argv[1:3])
home = os.path.dirname(os.path.abspath(__file__))
with open(home + "/calls", "a") as calls:
    calls.write(f"{width} {height}\\n")
%s
with open("outputs.json", "w") as outputs:
    outputs.write('{"tip": %%r, "area": %%r}' %% (1 / (width * height**3), width * height))
"""


class Project:
    """A folder with a beam solver that logs its calls, and a study whose models cost next to nothing."""

    def __init__(self, folder):
        self.folder = folder
        self.started = []
        self.write_solver()
        self.write_config()

    def write_solver(self, extra=""):
        (self.folder / "solve.py").write_text(SOLVER % extra)

    def write_config(self, solver=None, **study):
        program = {} if "by_hand" in (solver or {}) else {"command": self.command}
        study = {
            "inputs": {"width": [1, 3], "height": [1, 3]},
            "outputs": ["tip"],
            "solver": {**program, **(solver or {})},
            "n_high": [6],
            **{"method": "linear", "baselines": [], "final_model": None, "repeats": 1, "folds": 2},
            **study,
        }
        (self.folder / "config.yaml").write_text(json.dumps({"studies": {"beam": study}}))

    @property
    def command(self):
        return [sys.executable, "-S", "solve.py", "{width}", "{height}"]

    @property
    def calls(self):
        log = self.folder / "calls"
        return (
            [tuple(map(float, line.split())) for line in log.read_text().splitlines()] if log.exists() else []
        )

    def run_at(self, width=1.0, height=2.0, outputs=("tip",), **settings):
        settings = (
            settings if settings.keys() & {"command", "function"} else {"command": self.command, **settings}
        )
        definition = define(Solver(**settings), ["width", "height"], outputs, self.folder)
        return Run(definition, {"width": width, "height": height}, self.folder / "solver-runs")

    def start(self, *arguments):
        process = subprocess.Popen(
            [sys.executable, "-m", "ridgefuse", *arguments],
            cwd=self.folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )
        self.started.append(process)
        return process

    def cli(self, *arguments, succeeds=True):
        process = self.start(*arguments)
        printed, _ = process.communicate(timeout=600)
        assert (process.returncode == 0) == succeeds, printed
        assert "Traceback" not in printed, printed
        return printed

    def solve_only(self, *arguments, succeeds=True):
        return self.cli("run", *arguments, "--until", "solver_step", succeeds=succeeds)

    def solver_processes(self):
        marks = (
            (p, (p.info["environ"] or {}).get("RIDGEFUSE_RUN", "")) for p in psutil.process_iter(["environ"])
        )
        return [
            process for process, mark in marks if mark and Path(mark).is_relative_to(self.folder.resolve())
        ]

    @staticmethod
    def wait_until(condition):
        deadline = time.monotonic() + 300
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.02)


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "my project"
    folder.mkdir()
    project = Project(folder)
    yield project
    for process in project.started:
        if process.poll() is None:
            os.killpg(process.pid, 9)
        process.stdout.close()
    for process in project.solver_processes():
        with suppress(psutil.Error):
            process.kill()
