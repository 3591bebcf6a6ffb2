# This machine, with all its cores. `ridgefuse run` uses this profile unless it is given another.
cores: all
latency-wait: 1
