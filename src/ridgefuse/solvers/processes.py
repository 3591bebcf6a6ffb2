"""Finds and stops the processes of one run, by a mark that they inherit in their environment."""

import os
from contextlib import suppress
from pathlib import Path

import psutil

SOLVER_MARK = "RIDGEFUSE_RUN"
SUPERVISOR_MARK = "RIDGEFUSE_SUPERVISES"
_GRACE_SECONDS = 3


def marked(mark: str, folder: Path) -> list[psutil.Process]:
    """Unlike a walk down the process tree, this finds children that detached or lost their parent."""
    wanted = str(folder.resolve())
    found = psutil.process_iter(["environ"])
    return [p for p in found if (p.info["environ"] or {}).get(mark) == wanted and p.pid != os.getpid()]


def stop_solver(attempt: Path) -> None:
    """Ask first, so that a solver can return its licence, then insist."""
    for verb in ("terminate", "kill"):
        processes = marked(SOLVER_MARK, attempt)
        for process in processes:
            with suppress(psutil.Error):
                getattr(process, verb)()
        psutil.wait_procs(processes, timeout=_GRACE_SECONDS)
