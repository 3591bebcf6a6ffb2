"""SLURM jobs that a killed workflow left behind."""

import getpass
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from ridgefuse.errors import RidgefuseError

_LONGEST_PAUSE_SECONDS = 60


def wait_for_earlier_jobs(folder: Path, tell: Callable[[str], None]) -> None:
    """A queued job holds no claim yet, so only the queue can say that its runs are taken care of."""
    pause, announced = 1.0, None
    while jobs := _workflow_jobs(folder):
        if announced is None:
            announced = " ".join(jobs)
            tell(f"Waiting for SLURM jobs from an earlier start. To drop them instead: scancel {announced}")
        time.sleep(pause)
        pause = min(1.2 * pause, _LONGEST_PAUSE_SECONDS)


def _workflow_jobs(folder: Path) -> list[str]:
    """Snakemake's executor runs its jobs in the workflow's folder, with a comment that names the rule."""
    query = ["squeue", "--noheader", f"--user={getpass.getuser()}", "--format=%i\t%k\t%Z"]
    listing = subprocess.run(query, capture_output=True, text=True, check=False)
    if listing.returncode:
        raise RidgefuseError(f"squeue failed: {listing.stderr.strip()}. Check that SLURM is up.")
    rows = [line.split("\t") for line in listing.stdout.splitlines()]
    return [
        row[0] for row in rows if row[1].startswith("rule_") and Path(row[-1]).resolve() == folder.resolve()
    ]
