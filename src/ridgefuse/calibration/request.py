"""What the user asks of a calibration, apart from the tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from ridgefuse.calibration.priors import Prior

Noise: TypeAlias = float | str | Mapping[str, float | str] | None
Correlation: TypeAlias = float | str | Sequence[Sequence[float]] | None


@dataclass(frozen=True)
class Request:
    """`ridgefuse.calibrate` describes the fields."""

    parameters: Sequence[str]
    outputs: Sequence[str]
    inputs: Sequence[str] | None = None
    ignore: Sequence[str] = ()
    priors: Mapping[str, Prior | str] = field(default_factory=dict)
    noise: Noise = None
    correlation: Correlation = None
    discrepancy: bool = True
    failed_values: Sequence[float] = ()
    real_values: Sequence[float] = ()
