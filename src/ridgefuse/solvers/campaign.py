"""All the runs that one study wants: its first design, its test points and the rounds of its loop."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any

from ridgefuse.errors import RidgefuseError, nearest_hint
from ridgefuse.seeds import derive_seed
from ridgefuse.solvers.definition import Definition, Point, content_key
from ridgefuse.solvers.design import design_points
from ridgefuse.solvers.resolution import define
from ridgefuse.solvers.settings import MOST_RUNS, Solver
from ridgefuse.solvers.store import STORE, Run, read_record
from ridgefuse.space.sampling import Design

BOOKKEEPING_COLUMNS = ("run_id", "fidelity", "purpose", "status", "cause", "run_seconds", "run_folder")
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Wanted:
    run: Run
    level: int
    """The index of its fidelity, cheapest first."""
    purpose: str
    """"design", "test", or the round of the loop that chose it."""

    @property
    def run_id(self) -> str:
        """Starts with letters, so that a spreadsheet never takes it for a number."""
        return f"run-{content_key(self.run.folder.parts[-2:])[:10]}"


@dataclass(frozen=True)
class Campaign:
    solver: Solver
    bounds: Mapping[str, Sequence[float]]
    outputs: Sequence[str]
    n_high: int
    n_test: int = 0
    seed: int = 0
    design: Design = "sobol"
    store: Path = STORE

    def __post_init__(self) -> None:
        if self.design == "lhs":
            raise RidgefuseError("A Latin hypercube cannot grow without new runs. Use design: sobol.")
        if max(self.n_high, self.n_test) > MOST_RUNS:
            raise RidgefuseError(f"A solver's design holds at most {MOST_RUNS:,} runs. Ask for fewer.")
        for name in {*self.bounds, *self.outputs} & {*BOOKKEEPING_COLUMNS, "threads", "inputs"}:
            raise RidgefuseError(f"The name '{name}' is reserved in solver studies. Choose another.")
        adapt = self.solver.adapt
        for name in [*adapt.limits, adapt.output or self.outputs[0]] if adapt else []:
            if name not in self.outputs:
                raise RidgefuseError(
                    f"solver.adapt: '{name}' is no output. {nearest_hint(name, self.outputs)}"
                )
        if len({content_key([d.key, d.constants]) for d in self.definitions}) < len(self.definitions):
            raise RidgefuseError(
                "Two fidelities are the same solver. Give each its own constants or command."
            )

    @cached_property
    def definitions(self) -> list[Definition]:
        return [
            define(fidelity, list(self.bounds), self.outputs, self.solver.folder)
            for fidelity in self.solver.fidelities
        ]

    @property
    def top(self) -> int:
        return len(self.solver.low_fidelity)

    def fidelity_name(self, level: int) -> str:
        return "high" if level == self.top else f"low_{level + 1}"

    def wanted(self) -> list[Wanted]:
        """In the order of choosing, each run once."""
        chosen = [
            self._want(level, point, f"round {number}")
            for number, proposal in enumerate(self.rounds(), 1)
            for level, point in proposal["runs"]
        ]
        unique: dict[Path, Wanted] = {}
        for entry in (*self._first_design, *chosen):
            unique.setdefault(entry.run.folder, entry)
        return list(unique.values())

    @cached_property
    def _first_design(self) -> list[Wanted]:
        counts = [*(level.runs for level in self.solver.low_fidelity), self.n_high]
        points = design_points(self.bounds, self.design, max(counts), self.seed)
        tests = design_points(self.bounds, "random", self.n_test, derive_seed("test", self.seed))
        design = [self._want(level, p, "design") for level, size in enumerate(counts) for p in points[:size]]
        return [*design, *(self._want(self.top, point, "test") for point in tests)]

    def _want(self, level: int, point: Point, purpose: str) -> Wanted:
        return Wanted(Run(self.definitions[level], point, self.store), level, purpose)

    def round_path(self, number: int) -> Path:
        """Choices are stored like runs, so that new code or a new cache never spends the budget again."""
        assert self.solver.adapt
        aim = self.solver.adapt
        solvers = [[definition.key, definition.constants] for definition in self.definitions]
        bounds = {name: list(map(float, span)) for name, span in self.bounds.items()}
        loop = content_key([solvers, bounds, self.seed, aim.goal, aim.output or self.outputs[0], aim.limits])
        return self.store / "loops" / loop / f"round-{number}.json"

    def rounds(self) -> list[dict[str, Any]]:
        return list(self._stored_rounds()) if self.solver.adapt else []

    def _stored_rounds(self) -> Iterator[dict[str, Any]]:
        for number in count(1):
            if not self.round_path(number).exists():
                return
            yield read_record(self.round_path(number))

    def budget_left(self) -> float:
        """Failed runs are paid for like the others."""
        assert self.solver.adapt
        levels = [level for proposal in self.rounds() for level, _ in proposal["runs"]]
        spent = sum(self.solver.fidelities[level].cost for level in levels)
        return self.solver.adapt.budget * (1 + _ROUNDING) - spent

    def loop_is_over(self) -> bool:
        """A round that chose nothing ends the loop for as long as the reason for it stands."""
        adapt, rounds = self.solver.adapt, self.rounds()
        if adapt is None or self.budget_left() < min(level.cost for level in self.solver.fidelities):
            return True
        if not rounds or rounds[-1]["runs"]:
            return False
        return rounds[-1]["stopped_under"] == [adapt.budget, adapt.target_error]
