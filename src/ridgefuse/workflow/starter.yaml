# Run this with `ridgefuse run`. Each study writes results/<name>/ with report.html,
# scores.csv, figures/ and model.h5. Any setting below can be a list, which is swept.
# A second run computes only what has changed. Paths start from this file's folder.
studies:
  example:
    function: borehole        # synthetic; also piston, ebola and paraboloid
    gradients: estimated      # `given` would use the function's exact gradients
    n_high: [20, 40]          # expensive runs to train on
    repeats: 2                # each with new runs and seeds
    method: auto              # the paper's model is nargp-as; try [auto, nargp-as]
    baselines: [linear, gp]

  # Runs that you have, one in each row of a table:
  # my-table:
  #   table: runs.csv
  #   output: cd
  #   ignore: [cl]                  # other results, which must not become inputs
  #   low_fidelity: [coarse.csv]    # cheaper runs, cheapest first
  #   n_high: [30, 60, all]         # scored on the unused rows, or by cross-validation

  # A solver that the workflow runs for you. It starts in a folder of its own,
  # and writes {"tip": ...} to outputs.json there:
  # my-solver:
  #   inputs: {width: [0.01, 0.03], height: [0.01, 0.03]}
  #   outputs: [tip]
  #   solver: {command: "python3 /path/to/solve.py {width} {height}"}
  #   n_high: [12]
