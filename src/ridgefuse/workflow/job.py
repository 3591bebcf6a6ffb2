"""What a Snakemake job does: compute the tasks of one batch that the cache lacks, or publish a plan."""

import json
import logging
import sys
import time
from contextlib import suppress
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from ridgefuse.errors import RidgefuseError
from ridgefuse.workflow.digests import record_modules
from ridgefuse.workflow.tasks import CACHE, sources_digest

_PROGRESS_SECONDS = 10
_RESULTS_IN_MEMORY = 64
_log = logging.getLogger(__name__)


class Job:
    """Runs tasks from a plan's manifest. NumPy is imported only once something must be computed."""

    def __init__(self, manifest: Path) -> None:
        self._plan = json.loads(manifest.read_text(encoding="utf-8"))
        self._tasks = self._plan["tasks"]
        self.result = lru_cache(_RESULTS_IN_MEMORY)(self._load)
        self._readable: set[str] = set()

    def compute_batch(self, batch: str) -> None:
        missing = [key for key in self._plan["batches"][batch] if not self._path(key).exists()]
        reported = time.monotonic()
        for done, key in enumerate(missing, start=1):
            self.result(key)
            if time.monotonic() - reported > _PROGRESS_SECONDS:
                reported = time.monotonic()
                stage = f"{self._plan['name']}, {self._tasks[key]['rule']}"
                print(f"  {stage}: {done} of {len(missing)} tasks of this job", file=sys.stderr)

    def publish(self) -> None:
        self._call(self._plan["publish"])

    def _path(self, key: str) -> Path:
        return CACHE / self._tasks[key]["rule"] / f"{key}.h5"

    def _functions(self, key: str) -> tuple[str, ...]:
        return (self._tasks[key]["function"], *self._tasks[key]["code"].values())

    def _import_records(self, key: str) -> None:
        """Import the records that this task's result may hold, its own or passed on from upstream."""
        if key not in self._readable:
            self._readable.add(key)
            for module in record_modules(self._functions(key)):
                import_module(module)
            for need in self._tasks[key]["needs"].values():
                for upstream in [need] if isinstance(need, str) else need:
                    self._import_records(upstream)

    def _load(self, key: str) -> Any:
        """The stored result. One that is missing or damaged is computed here."""
        from ridgefuse.storage.artifact import read_artifact, write_artifact

        task, path = self._tasks[key], self._path(key)
        self._import_records(key)
        with suppress(RidgefuseError):
            return read_artifact(path, task["rule"])
        result = self._call(key)
        write_artifact(path, task["rule"], result, settings=task, seed=task["settings"].get("seed", 0))
        return result

    def _call(self, key: str) -> Any:
        task = self._tasks[key]
        if sources_digest(self._functions(key), tuple(map(Path, task["files"]))) != task["sources"]:
            changed = " or ".join([*task["files"], "the code of ridgefuse"])
            raise RidgefuseError(f"{changed} changed during the run. Run the same command again.")
        results = {
            name: self.result(need) if isinstance(need, str) else tuple(map(self.result, need))
            for name, need in task["needs"].items()
        }
        code = {name: resolve_name(function) for name, function in task["code"].items()}
        function, started = resolve_name(task["function"]), time.perf_counter()
        result = function(**task["settings"], **results, **code)
        _log.info("%s took %.3f s for %s", task["function"], time.perf_counter() - started, key)
        return result


def run_job(manifest: str, log: str, batch: str | None = None) -> None:
    """Compute `batch`, or publish if there is none. Bad input ends the job with a short message."""
    logging.basicConfig(filename=log, filemode="w", format="%(asctime)s %(message)s")
    logging.captureWarnings(True)
    _log.setLevel(logging.INFO)
    try:
        job = Job(Path(manifest))
        job.publish() if batch is None else job.compute_batch(batch)
    except (RidgefuseError, OSError) as error:
        _log.exception("failed")
        sys.exit(f"Error in {Path(manifest).stem}: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
