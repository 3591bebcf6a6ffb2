# Snakemake applies this beside any other profile, so `snakemake` and `ridgefuse run` behave alike.
# The Snakefile holds a lock of its own, which a killed run cannot leave behind.
nolock: true
rerun-incomplete: true
scheduler: greedy
