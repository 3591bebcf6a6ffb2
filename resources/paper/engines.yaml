# One repeat of the paper's piston study on both engines. It needs the extra `paper`.
studies:
  piston-engines:
    function: piston
    engine: [native, paper]
    n_high: [50, 100, 150]
    n_test: 10000
    repeats: 1
    redraw: false
    method: nargp-as
    baselines: [gp]
    subspace_dimension: 1
    fusion_restarts: 20
    final_model: null
