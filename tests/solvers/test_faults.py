"""The workflow under kills, interruptions, bad solvers and a full disk."""

import json
import os
import random
import shlex
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress

import pandas as pd
import psutil
import pytest

WAITS_FOR_GO = """
while not os.path.exists(home + "/go"):
    time.sleep(0.02)
"""


def recorded_points(project):
    records = [json.loads(path.read_text()) for path in project.folder.glob("solver-runs/*/*/attempt-*.json")]
    return [(record["inputs"]["width"], record["inputs"]["height"]) for record in records]


def published_runs(project):
    return pd.read_csv(project.folder / "results/beam/runs.csv", float_precision="round_trip")


def cut_the_power(process):
    """Kill the workflow, its supervisors and its solvers."""
    os.killpg(process.pid, signal.SIGSTOP)
    for descendant in psutil.Process(process.pid).children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            descendant.kill()
    os.killpg(process.pid, signal.SIGKILL)


def test_twenty_kills_lose_and_repeat_no_finished_run(project):
    project.write_solver("time.sleep(0.1)")
    project.write_config(n_high=[48])
    kills = [lambda process: os.killpg(process.pid, signal.SIGKILL), subprocess.Popen.kill, cut_the_power]
    moments, cut_short, recorded = random.Random(0), Counter(), set()
    for number in range(20):
        calls, process = len(project.calls), project.start("run", "--cores", "2")
        # The first two kills come during start-up and the last two among the stages after the solver.
        awaited = 0 if number < 2 else 48 if number >= 18 else min(48, len(set(project.calls)) + 1)
        project.wait_until(lambda p=process, n=awaited: len(set(project.calls)) >= n or p.poll() is not None)
        time.sleep(moments.uniform(0, 0.25 if 2 <= number < 18 else 2.5))
        if process.poll() is None:
            kills[number % 3](process)
        assert process.wait() in (0, -signal.SIGKILL), process.stdout.read()
        earlier, recorded = recorded, set(recorded_points(project))
        assert earlier <= recorded
        if kills[number % 3] is cut_the_power:
            cut_short.update(set(project.calls[calls:]) - recorded)

    project.cli("run", "--cores", "2")
    runs = published_runs(project)
    assert list(runs["tip"]) == pytest.approx(list(1 / (runs["width"] * runs["height"] ** 3)))
    assert len(runs) == len(recorded_points(project)) == 48
    assert all(count <= 1 + cut_short[point] for point, count in Counter(project.calls).items())
    assert (project.folder / "results/beam/scores.csv").exists()


@pytest.mark.parametrize(("send", "number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)])
def test_an_interrupt_leaves_no_solver_and_no_failed_run(project, send, number):
    stubborn = "signal.signal(signal.SIGINT, signal.SIG_IGN); signal.signal(signal.SIGTERM, signal.SIG_IGN)"
    project.write_solver(f"{stubborn}\nif os.fork() == 0: os.setsid()\n{WAITS_FOR_GO}")
    process = project.start("run", "--cores", "2")
    project.wait_until(lambda: len(project.solver_processes()) == 4)
    send(process.pid, number)
    assert process.wait(300) != 0
    assert project.solver_processes() == []
    assert recorded_points(project) == []


def test_a_second_workflow_is_refused_and_a_resumed_one_adopts_running_solvers(project):
    project.write_solver(WAITS_FOR_GO)
    project.write_config(n_high=[3])
    first = project.start("run", "--cores", "3")
    project.wait_until(lambda: len(project.calls) == 3)
    assert "another workflow is running" in project.cli("run", succeeds=False)
    os.killpg(first.pid, signal.SIGKILL)
    first.wait()

    resumed = project.start("run", "--until", "solver_step")
    assert any("started earlier" in line for line in resumed.stdout)
    (project.folder / "go").touch()
    resumed.communicate(timeout=300)
    assert resumed.returncode == 0
    assert len(project.calls) == len(recorded_points(project)) == 3


def test_a_study_goes_on_without_runs_that_hang_crash_or_write_half_a_file(project):
    project.write_solver(
        "turn = len(open(home + '/calls').readlines())\n"
        "if turn == 2: time.sleep(600)\n"
        "if turn == 3: os.abort()\n"
        """if turn == 4: open("outputs.json", "w").write('{"tip": 0.'); sys.exit()"""
    )
    project.write_config({"timeout": 6, "runs_per_job": 9}, n_high=[9])
    assert "3 of 9 runs failed" in project.cli("run")
    causes = published_runs(project)["cause"].dropna()
    assert [cause.split()[:2] for cause in causes] == [
        ["timed", "out"],
        ["ended", "by"],
        ["outputs.json", "is"],
    ]
    assert project.solver_processes() == []

    assert "3 new solver runs" in project.cli("run", "--dry-run", "--retry-failed")
    assert "0 new solver runs" in project.cli("run", "--dry-run")
    project.solve_only("--retry-failed")
    assert project.calls[9:] == project.calls[1:4]
    assert set(published_runs(project)["status"]) == {"finished"}


def test_a_solver_that_always_fails_stops_the_study_early_and_shows_its_log(project):
    project.write_solver("sys.exit('licence server not found')")
    project.write_config(n_high=[40])
    assert "licence server not found" in project.cli("run", "--cores", "2", succeeds=False)
    assert 5 <= len(project.calls) <= 7


FILLS_THE_DISK = """
turn = len(open(home + "/calls").readlines())
def fill():
    try:
        with open("../../../ballast", "wb", buffering=0) as ballast:
            while True:
                ballast.write(bytes(4096))
    except OSError:
        pass
if turn == 2:
    import atexit; atexit.register(fill)
if turn == 4:
    fill()
"""


def test_a_full_disk_loses_no_finished_run_and_blames_no_solver(project):
    private = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mount = "mkdir -p solver-runs && mount -t tmpfs -o size=1m tmpfs solver-runs"
    if sys.platform != "linux" or subprocess.run([*private, mount], cwd=project.folder).returncode:
        pytest.skip("a small disk needs a private mount namespace")
    project.write_solver(FILLS_THE_DISK)
    project.write_config({"runs_per_job": 5}, n_high=[5])
    run = shlex.join([sys.executable, "-m", "ridgefuse", "run", "--until", "solver_step"])
    script = f"{mount} && ! {run} && rm solver-runs/ballast && ! {run} && rm solver-runs/ballast && {run}"
    result = subprocess.run([*private, script], cwd=project.folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert result.stderr.count("No space left on device") == 2
    assert "Traceback" not in result.stderr
    assert "CalledProcessError" not in result.stderr
    assert list(published_runs(project)["status"]) == ["finished"] * 5
    # The second run had ended when the disk filled. The fourth could not write its result.
    assert list(Counter(project.calls).values()) == [1, 1, 1, 2, 1]
