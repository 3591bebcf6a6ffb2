# The paper's two-source protocol on real cars: DrivAerNet++ (Elrefaie et al., CC BY-NC 4.0), RANS runs over
# 23 shape parameters. A notchback's runs act as the cheap source for a fastback's.
# docs/reproduction.md says where to get the table.
#
#   ridgefuse run resources/cars/drivaernet.yaml --data FOLDER
studies:
  drivaernet-two-sources:
    table: drivaernet.csv
    where: {Experiment: F_S_WWC_*}
    low_fidelity: [{table: drivaernet.csv, where: {Experiment: N_S_WW_*}}]
    output: Average Cd
    ignore: [Experiment, Std Cd, Average Cl, Std Cl, Average Cl_f, Std Cl_f, Average Cl_r, Std Cl_r]
    n_high: 65
    n_low: 300
    n_validation: 10
    baselines_use_validation: true
    n_test: 200
    repeats: 5
    redraw: false
    method: [nargp-as, nargp, auto]
    baselines: [gp, gp-low, cokriging, gp-isotropic, linear]
    subspace_dimension: 1
    extra_low_fidelity: 100
    noise_bounds: [0.01, 0.1]
    test_leave_out: true
    final_model: null
