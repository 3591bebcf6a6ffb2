"""The append-only store of solver runs. docs/solvers.md describes its layout."""

import fcntl
import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from ridgefuse.errors import RidgefuseError
from ridgefuse.solvers.definition import Definition, Point, content_key, path_digest
from ridgefuse.solvers.outputs import UnreadableOutput, read_output
from ridgefuse.storage.atomic import write_text

STORE = Path("solver-runs")
FORMAT_VERSION = 1
_RESERVED_BYTES = 32_768


@dataclass(frozen=True)
class Outcome:
    status: Literal["pending", "finished", "failed"]
    revision: int
    """Which of the point's records counts, or will count once it is written."""
    outputs: dict[str, float] = field(default_factory=dict)
    cause: str = ""
    seconds: float | None = None
    folder: Path | None = None


@dataclass(frozen=True)
class Run:
    """One solver at one point, with every attempt that was made there."""

    definition: Definition
    inputs: Point
    store: Path = STORE

    @property
    def point(self) -> Point:
        return {**self.inputs, **self.definition.constants}

    @cached_property
    def folder(self) -> Path:
        return self.store / self.definition.key / content_key(self.point)

    def outcome(self) -> Outcome:
        """What the latest record that still holds says."""
        records = sorted(self.folder.glob("attempt-*.json"), key=_attempt_number)
        for revision, path in reversed(list(enumerate(records))):
            record = read_record(path)
            unchanged = all(path_digest(file) == digest for file, digest in record["read"].items())
            if not unchanged:
                continue
            outcome = self._interpret(record, revision, path.with_suffix(""))
            if outcome.status == "finished" or not path.with_suffix(".retry").exists():
                return outcome
            break
        return Outcome("pending", len(records))

    def _interpret(self, record: dict[str, Any], revision: int, folder: Path) -> Outcome:
        cause, outputs = record["failure"], {}
        for name in [] if cause else self.definition.outputs:
            same_source = record["patterns"].get(name) == self.definition.patterns.get(name)
            if name in record["outputs"] and (same_source or record["by_hand"]):
                outputs[name] = record["outputs"][name]
            elif record["by_hand"]:
                cause = f"no '{name}' was imported"
            else:
                # A new output or a corrected pattern needs no new run.
                try:
                    outputs[name] = read_output(self.definition, name, folder)
                except UnreadableOutput as error:
                    cause = str(error)
        if cause:
            return Outcome("failed", revision, {}, cause, record["seconds"], folder)
        return Outcome("finished", revision, outputs, "", record["seconds"], folder)

    def request_retry(self) -> None:
        """Make a failed run pending again. Its record and folder stay."""
        outcome = self.outcome()
        if outcome.status == "failed" and outcome.folder:
            outcome.folder.with_suffix(".retry").touch()

    @contextmanager
    def claim(self, while_taken: Callable[[], None]) -> Iterator[int]:
        """Hold the sole right to add an attempt. It lapses when every holder of the descriptor has died."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with (self.folder / "claim").open("a") as file:
            while True:
                try:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                except BlockingIOError:
                    while_taken()
                    time.sleep(0.1)
            yield file.fileno()

    def unrecorded_attempts(self) -> list[Path]:
        return [path.with_suffix("") for path in self.folder.glob("attempt-*.open")]

    def begin_attempt(self) -> Path:
        """A new folder to run in. Space for its record is taken now, in case the run fills the disk."""
        description = self.folder.parent / "solver.json"
        if not description.exists():
            write_record(description, self.definition.identity)
        number = 1 + max(map(_attempt_number, self.folder.glob("attempt-*")), default=0)
        attempt = self.folder / f"attempt-{number}"
        attempt.mkdir()
        attempt.with_suffix(".open").write_bytes(b" " * _RESERVED_BYTES)
        return attempt

    def record(
        self,
        attempt: Path,
        outputs: dict[str, float],
        *,
        failure: str = "",
        seconds: float | None = None,
        read: dict[str, str] | None = None,
        by_hand: bool = False,
    ) -> None:
        content = {
            "format_version": FORMAT_VERSION,
            "inputs": self.point,
            "outputs": outputs,
            "patterns": self.definition.patterns,
            "failure": failure,
            "seconds": seconds,
            "read": read or {},
            "by_hand": by_hand,
        }
        with attempt.with_suffix(".open").open("r+") as file:
            json.dump(content, file, indent=1)
            file.truncate()
            os.fsync(file.fileno())
        attempt.with_suffix(".open").rename(attempt.with_suffix(".json"))


def write_record(path: Path, content: dict[str, Any]) -> None:
    write_text(path, json.dumps({"format_version": FORMAT_VERSION, **content}, indent=1))


def read_record(path: Path) -> dict[str, Any]:
    try:
        record = json.loads(path.read_bytes())
        version = record["format_version"]
    except (ValueError, KeyError, TypeError):
        raise RidgefuseError(f"{path} is damaged. Restore it, or remove it to have it redone.") from None
    if version > FORMAT_VERSION:
        raise RidgefuseError(f"{path} has format version {version}, which is newer. Upgrade ridgefuse.")
    return record


def _attempt_number(path: Path) -> int:
    return int(path.stem.removeprefix("attempt-"))
