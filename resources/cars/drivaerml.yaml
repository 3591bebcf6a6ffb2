# The paper's Jetta-6 and Jetta-12 protocols on the drag of a real car: DrivAerML (Ashton et al. 2024,
# CC BY-SA 4.0), 484 scale-resolving runs over 16 shape parameters. docs/reproduction.md says where to get it.
#
#   ridgefuse run resources/cars/drivaerml.yaml --data FOLDER
#
# The grids are coarser than the paper's and the repeats fewer. The table allows a larger test set.
studies:
  drivaerml-jetta6:
    table: drivaerml.csv
    output: cd
    ignore: &results [cl, clf, clr]
    design: file
    n_high: 76
    n_test: 200
    repeats: 3
    method: [nargp-nll, reversed-nll]
    baselines: [gp, gp-isotropic, surface-as, linear]
    subspace_dimension: 1
    nll_epochs: 20000
    extra_low_fidelity: [100, 400]
    test_leave_out: true
    final_model: null

  drivaerml-jetta12:
    table: drivaerml.csv
    output: cd
    ignore: *results
    design: file
    n_high: [45, 75, 105, 155, 225]
    n_validation: 25
    n_test: 200
    repeats: 5
    method: [nargp-as, nargp-kas, nargp-las]
    baselines: [gp, gp-isotropic, linear]
    subspace_dimension: 1
    extra_low_fidelity: 100
    noise_bounds: [0.01, 0.1]
    final_model: null
