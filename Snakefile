"""The ridgefuse workflow. docs/studies.md describes its stages and its cache."""

import re
import sys
from pathlib import Path

from ridgefuse.workflow.session import Session

PYTHON = sys.executable
SCRIPTS = Path(workflow.basedir) / "workflow" / "scripts"
session = Session(workflow, config, lambda name: solved_tables(name))
settings = session.settings


def one_of(names):
    """A wildcard constraint that matches those names alone."""
    return "|".join(map(re.escape, names)) or "(?!)"


wildcard_constraints:
    name=one_of(settings.names),


onstart:
    session.pass_on_signals()


rule all:
    localrule: True
    input:
        [lambda _, name=name: session.targets(name) for name in settings.names],


include: "workflow/rules/design.smk"
include: "workflow/rules/gradients.smk"
include: "workflow/rules/baselines.smk"
include: "workflow/rules/subspace.smk"
include: "workflow/rules/low_fidelity.smk"
include: "workflow/rules/fusion.smk"
include: "workflow/rules/sweep.smk"
include: "workflow/rules/figures.smk"
include: "workflow/rules/solver.smk"
include: "workflow/rules/calibration.smk"
