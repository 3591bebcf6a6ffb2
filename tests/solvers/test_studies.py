"""Solver studies from config to report."""

import shutil

import pandas as pd


def test_no_edit_or_option_repeats_or_erases_a_run(project):
    assert "6 new solver runs" in project.cli("run", "--dry-run")
    assert not (project.folder / "solver-runs").exists()
    project.solve_only()
    shutil.rmtree(project.folder / "results")
    shutil.rmtree(project.folder / ".snakemake")

    cheap = {"runs": 5, "constants": {"cells": 2}, "runs_per_job": 5}
    project.write_config({"timeout": 500, "low_fidelity": [cheap]}, n_high=[6, 8], outputs=["area"])
    assert "7 new solver runs (5 low_1, 2 high)" in project.cli("run", "--forceall")
    assert len(project.calls) == 13
    assert set(pd.read_csv(project.folder / "results/beam/scores.csv")["n_high"]) == {6, 8}

    project.write_solver("# edited")
    assert "13 new solver runs" in project.cli("run", "--dry-run")
    assert len(list(project.folder.glob("solver-runs/*/*/attempt-*.json"))) == 13


def test_a_design_solved_by_hand_comes_back(project):
    project.write_config({"by_hand": "wind tunnel"})
    assert "export-design" in project.cli("run", succeeds=False)
    assert "6 runs to solve" in project.cli("export-design")
    path = project.folder / "design.csv"
    pd.read_csv(path).eval("tip = 2 * width - height").to_csv(path, index=False)
    assert "may hold results" in project.cli("export-design", succeeds=False)
    assert "6 finished" in project.cli("import-results", "design.csv")
    assert "0 new solver runs; 6 finished" in project.cli("run", "--dry-run")
