"""The tasks behind one folder of results, shared among a few Snakemake jobs."""

import json
import math
import os
from collections import defaultdict
from collections.abc import Collection
from itertools import chain, islice
from pathlib import Path

from ridgefuse.storage.atomic import write_text
from ridgefuse.workflow.digests import text_digest
from ridgefuse.workflow.tasks import CACHE, RESULTS, Task

_JOB_START_SECONDS = 0.5


def _eldest(task: Task) -> str:
    """The key of the task in the same rule that this one stems from. The two share a job."""
    return next((_eldest(need) for need in task.upstream() if need.rule == task.rule), task.key)


def _share(tasks: list[Task]) -> list[list[Task]]:
    """Batches of about equal cost. Their number grows as the root of the work, so start-up stays small.

    It ignores the core count and the cache, because a cluster job must arrive at the same batches.
    """
    families: dict[str, list[Task]] = defaultdict(list)
    for task in sorted(tasks, key=lambda task: (-task.seconds, task.key)):
        families[_eldest(task)].append(task)
    work = sum(task.seconds for task in tasks) / _JOB_START_SECONDS
    count = min(len(families), max(1, 2 * round(math.sqrt(work) / 4)))
    return [list(chain(*islice(families.values(), start, None, count))) for start in range(count)]


class Plan:
    """Everything that must be computed before `publish` can write results/<name>."""

    def __init__(self, name: str, publish: Task) -> None:
        self.name = name
        self.publish = publish
        self.tasks: dict[str, Task] = {}
        waiting = list(publish.upstream())
        while waiting:
            task = waiting.pop()
            if task.key not in self.tasks:
                self.tasks[task.key] = task
                waiting.extend(task.upstream())
        self._by_rule: dict[str, list[Task]] = defaultdict(list)
        for task in self.tasks.values():
            if task.rule != publish.rule:  # Those are left to the publishing job.
                self._by_rule[task.rule].append(task)
        self._batches = {
            rule: {text_digest("".join(task.key for task in batch)): batch for batch in _share(tasks)}
            for rule, tasks in self._by_rule.items()
        }

    @property
    def rules(self) -> set[str]:
        return {self.publish.rule, *self._by_rule}

    @property
    def size(self) -> int:
        return sum(map(len, self._by_rule.values()))

    @property
    def manifest(self) -> str:
        return str(CACHE / "plans" / f"{self.name}.json")

    @property
    def stamp(self) -> str:
        """An empty file whose name says which plan the readable results belong to."""
        return str(RESULTS / self.name / f".plan-{self.publish.key}")

    def batch_inputs(self, rule: str, batch: str) -> list[str]:
        """The files that mark the end of the jobs which this batch waits for."""
        rules = {need.rule for task in self._batches[rule][batch] for need in task.upstream()}
        return self._markers(rules - {rule})

    def publish_inputs(self) -> list[str]:
        return [self.stamp, *self._markers(self._batches)]

    def _markers(self, rules: Collection[str]) -> list[str]:
        return [
            str(CACHE / rule / f"{self.name}.{batch}.done")
            for rule in sorted(rules)
            for batch in self._batches[rule]
        ]

    def missing(self) -> int:
        """How many tasks are not in the cache."""
        count = 0
        for rule, tasks in self._by_rule.items():
            stored = set(os.listdir(CACHE / rule)) if (CACHE / rule).is_dir() else set()  # noqa: PTH208
            count += sum(f"{task.key}.h5" not in stored for task in tasks)
        return count

    def forget(self, rules: Collection[str]) -> None:
        """Drop the cached results of these rules, so that a forced run computes them again."""
        for task in self.tasks.values():
            if task.rule in rules:
                (CACHE / task.rule / f"{task.key}.h5").unlink(missing_ok=True)

    def write_manifest(self) -> None:
        """Write what the jobs need to know, which spares each of them the config and the planning."""
        tasks = {
            task.key: {**task.call, "rule": task.rule, "files": [str(path) for path in task.files]}
            for task in (*self.tasks.values(), self.publish)
        }
        batches = {
            name: [task.key for task in batch]
            for by_name in self._batches.values()
            for name, batch in by_name.items()
        }
        content = {"name": self.name, "tasks": tasks, "batches": batches, "publish": self.publish.key}
        write_text(Path(self.manifest), json.dumps(content))
