"""The Snakemake workflow: its config, its plan of cached tasks, and the jobs that compute them."""
