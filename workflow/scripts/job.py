"""Usage: job.py MANIFEST LOG [BATCH]. Computes a batch of a plan's tasks, or else publishes the plan."""

import sys

from ridgefuse.workflow.job import run_job

run_job(*sys.argv[1:])
