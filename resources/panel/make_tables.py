"""Writes the synthetic tables beside this file. The true damping ratio is 0.02."""

from pathlib import Path

import numpy as np

from ridgefuse.calibration.panel import panel_measurements, panel_runs
from ridgefuse.tables.writer import write_table

linear, nonlinear = panel_runs(60, 6, seed=0)
(measured,) = panel_measurements(np.array([0.02]), seed=0)
for name, table in {"linear": linear, "nonlinear": nonlinear, "measured": measured}.items():
    write_table(table.round(6), Path(__file__).with_name(f"{name}.csv"))
