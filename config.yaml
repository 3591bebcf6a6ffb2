# The default study: short learning curves of the paper's two benchmarks, on synthetic data.
# Run it with `ridgefuse run` or `snakemake -c all`. docs/config.md lists every setting.
# Any setting can be a list, which is swept. `ridgefuse init DIR` starts a study of your own.
studies:
  piston: &benchmark
    function: piston          # a built-in function with exact gradients
    design: lhs               # or sobol, random
    n_high: [30, 50, 80]      # high-fidelity runs to train on
    n_test: 2000              # held-out points that score the models
    repeats: 3                # each with new runs and seeds
    method: nargp-as          # the fused model; its low-fidelity response surface is scored too
    baselines: [gp, gp-isotropic, linear]
    subspace_dimension: 1     # or `gap`, the largest spectral gap
    extra_low_fidelity: 200   # points of the generated low-fidelity level
    restarts: 10              # optimiser starts for each Gaussian process
    final_model: null         # a method here also writes model.h5

  ebola:
    <<: *benchmark
    function: ebola
