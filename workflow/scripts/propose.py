"""Usage: propose.py ORDER. Adds one round of a study's loop to the store."""

import sys

from ridgefuse.workflow.solver_job import as_job
from ridgefuse.workflow.solver_loop import propose_round

as_job(propose_round, *sys.argv[1:])
