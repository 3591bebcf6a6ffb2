"""The workflow as users start it, in a folder with a space in its name."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from typer.testing import CliRunner

from ridgefuse.cli.app import app
from ridgefuse.workflow.config import load_config
from ridgefuse.workflow.launcher import workflow_root
from ridgefuse.workflow.study_plan import plan_study
from ridgefuse.workflow.tasks import CACHE

RUN = [sys.executable, "-m", "ridgefuse", "run"]
SNAKEMAKE = [sys.executable, "-m", "snakemake", "--snakefile", str(workflow_root() / "Snakefile")]
FUSED = {
    "function": "piston",
    "n_high": 15,
    "n_test": 50,
    "repeats": 2,
    "restarts": 2,
    "method": "nargp-as",
    "baselines": ["gp"],
    "extra_low_fidelity": 10,
    "final_model": None,
}
TABLE = {"table": "runs.csv", "output": "y", "n_high": 12, "repeats": 1, "method": "linear", "baselines": []}


def run(*command, status=0):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr


def written(pattern="results/**/*"):
    return {
        path: path.stat().st_mtime_ns
        for path in Path().glob(pattern)
        if path.is_file() and path.suffix != ".json"
    }


def assert_scores_match_one_process(project, name):
    """Whatever the jobs and cores, the scores are those of computing everything in this process."""
    scores = pd.read_csv(f"results/{name}/scores.csv", float_precision="round_trip")
    shutil.rmtree(CACHE)
    expected = project.result(plan_study(name, load_config("config.yaml").studies[name])).scores
    np.testing.assert_array_equal(scores[["r2", "coverage95"]], expected[["r2", "coverage95"]])


def test_only_what_changed_is_computed_again(project):
    project.table("runs.csv", 30)
    project.configure(studies={"fused": FUSED, "table": TABLE | {"final_model": "linear"}})
    assert str(project.folder / "results/fused/report.html") in run(*RUN, "--cores", "2")
    first, fused, scores = (
        written(),
        written("results/fused/**/*"),
        Path("results/table/scores.csv").read_text(),
    )
    assert Path("results/table/model.h5") in first

    shutil.rmtree(".snakemake")
    assert "Nothing to be done" in run(*SNAKEMAKE, "-c", "all")
    assert written() == first

    project.table("runs.csv", 30, seed=1)
    os.utime("runs.csv", (0, 0))  # As if an older file had been copied over it.
    assert "fused: 0 of" in run(*RUN, "--cores", "2")
    assert written("results/fused/**/*") == fused
    assert Path("results/table/scores.csv").read_text() != scores

    project.table("runs.csv", 30)
    assert "table: 0 of" in run(*RUN)
    assert Path("results/table/scores.csv").read_text() == scores
    assert_scores_match_one_process(project, "fused")


def test_a_killed_run_resumes_with_the_same_command(project):
    project.configure(studies={"fused": FUSED})
    command = [*RUN, "--cores", "1"]
    with subprocess.Popen(command, start_new_session=True, stderr=subprocess.DEVNULL) as process:
        try:
            while not written("results/.cache/subspace/[!.]*.h5"):
                assert process.poll() is None
                time.sleep(0.01)
            os.killpg(process.pid, signal.SIGSTOP)
            assert "another workflow is running" in run(*command, status=1)
        finally:
            os.killpg(process.pid, signal.SIGKILL)
    finished = written("results/.cache/*/[!.]*.h5")
    assert not Path("results/fused/report.html").exists()
    run(*command)
    assert finished.items() <= written().items()
    assert_scores_match_one_process(project, "fused")


def test_forceall_computes_again_and_a_dry_run_writes_nothing(project):
    project.table("runs.csv", 30)
    plan = project.plan(**TABLE)
    project.result(plan)
    before = written("results/.cache/*/*.h5")
    run(*RUN, "--forceall", "--dry-run")
    assert written() == before
    run(*RUN, "config.yaml", "--forceall")
    assert before.keys() == written("results/.cache/*/*.h5").keys()
    assert not before.items() & written().items()


def test_bad_input_ends_with_a_short_message(project):
    project.table("runs.csv", 30)
    project.configure(studies={"table": TABLE | {"output": "drag"}})
    message = run(*RUN, status=1)
    assert "Error: Study 'table': runs.csv" in message
    assert "Traceback" not in message
    assert not Path("results").exists()


def test_init_writes_a_valid_config_and_never_overwrites_one(project):
    assert CliRunner().invoke(app, ["init", "new study"]).exit_code == 0
    study = load_config("new study/config.yaml").studies["example"]
    assert "auto" in study.models
    assert plan_study("example", study).size > 0
    assert "exists already" in str(CliRunner().invoke(app, ["init", "new study"]).exception)
