# Every study of Romor et al., "Multi-fidelity data fusion through parameter space reduction with
# applications to automotive engineering", at the paper's own settings. `make paper` runs it, and
# gathers the counterparts of its figures in results/paper/report.html.
#
# The Volkswagen Jetta runs are not public. The three Jetta studies read synthetic stand-ins, and
# say so in every figure. If you have such runs, change the path after `table:`.
studies:
  paraboloid:
    function: paraboloid
    n_high: 10
    repeats: 1
    method: nargp-as
    baselines: [gp]
    subspace_dimension: 1
    final_model: null

  piston: &benchmark
    function: piston
    n_high: [50, 60, 70, 80, 90, 100, 110, 120, 130, 140, 150]
    n_test: 10000
    shown_n_high: 100
    repeats: 10
    redraw: false
    method: nargp-as
    # The paper compares with an ARD kernel. The isotropic one shows how much that choice matters.
    baselines: [gp, gp-isotropic]
    subspace_dimension: 1
    extra_low_fidelity: 200
    restarts: 10
    fusion_restarts: 20
    final_model: null

  ebola:
    <<: *benchmark
    function: ebola

  jetta6:
    table: jetta6-synthetic.csv       # 76 training rows, then 25 test rows
    inputs:                           # mm
      rear_roof_lowering: [0, 50]
      trunk_height: [-30, 30]
      trunk_length: [-50, 100]
      rear_lateral_tapering: [-60, 50]
      rear_end_edge_position: [-70, 30]
      rear_end_depression: [-15, 0]
    output: cd
    design: file
    n_high: 76
    n_test: 25
    repeats: 10
    method: [nargp-nll, reversed-nll]
    baselines: [gp, gp-isotropic, surface-as, linear]
    subspace_dimension: 1
    nll_layers: 10
    nll_epochs: 20000
    nll_learning_rate: 0.03
    extra_low_fidelity: [100, 150, 200, 250, 300, 350, 400]
    reversed_extra: 200
    restarts: 10
    fusion_restarts: 100
    test_leave_out: true
    final_model: null

  jetta12-rans:
    table: &rans jetta12-rans-synthetic.csv   # 225 + 25 rows of a Sobol sequence, then 51 test rows
    inputs: &jetta12                          # mm, and degrees for the angle and the taper
      spoiler_y_angle: [-5, 0]
      spoiler_slide_translation: [0, 30]
      tail_light_y_span: [-15, 5]
      tail_light_x_translation: [-10, 10]
      rear_window_x_translation: [-100, 100]
      rear_window_z_translation: [-30, 0]
      rear_end_taper_ratio: [-1, 3]
      front_window_x_translation: [-100, 100]
      front_window_z_translation: [-30, 0]
      rear_end_z_translation: [-30, 30]
      grill_slide_translation: [-50, 50]
      bumper_y_translation: [-20, 20]
    output: cd
    design: file
    n_high: [45, 55, 65, 75, 85, 95, 105, 115, 125, 135, 145, 155, 165, 175, 185, 195, 205, 215, 225]
    n_validation: 25
    n_test: 51
    repeats: 10
    method: nargp-as
    baselines: [gp, gp-isotropic, linear]
    subspace_dimension: 1
    extra_low_fidelity: 100
    noise_bounds: [0.01, 0.1]
    final_model: null

  jetta12-ddes:
    table: jetta12-ddes-synthetic.csv   # 65 training and 10 validation rows, then 50 test rows
    inputs: *jetta12
    output: cd
    low_fidelity: [*rans]
    design: file
    n_high: 65
    n_low: 300
    n_validation: 10
    baselines_use_validation: true      # the paper trains its DDES model on all 75 rows
    n_test: 50
    repeats: 20
    method: [nargp-as, nargp]           # DDES-AS and DDES-RANS
    baselines: [gp, gp-low, mixed-as, cokriging, gp-isotropic, linear]
    subspace_dimension: 1
    extra_low_fidelity: 100
    noise_bounds: [0.01, 0.1]
    test_leave_out: true
    final_model: null

  # The extensions that the paper's conclusion proposes for the low-fidelity level.
  piston-extensions: &extensions
    function: piston
    n_high: [50, 100, 150]
    n_test: 10000
    repeats: 5
    method: [nargp-as, nargp-kas, nargp-las]
    baselines: [gp]
    subspace_dimension: 1
    final_model: null

  ebola-extensions:
    <<: *extensions
    function: ebola

reports:
  paper:
    title: Multi-fidelity data fusion through parameter space reduction, reproduced
    figures:
      figure01:
        caption: "Figure 1. The paraboloid and its 10 runs, the response surface on the active subspace, and the fused model."
        panels:
          - {study: paraboloid, plot: surfaces}
          - {study: paraboloid, plot: surfaces, models: surface-as}
          - {study: paraboloid, plot: surfaces, models: nargp-as}
      figure02:
        caption: "Figure 2. Piston, 100 runs: the summary plot, and the fused model against its low-fidelity level."
        panels: [{study: piston, plot: summary}, {study: piston, plot: correlation}]
      figure03:
        caption: "Figure 3. R² against the number of runs: the mean and the range of 10 repeats."
        panels: [{study: piston, plot: curve}, {study: ebola, plot: curve}]
      figure04:
        caption: "Figure 4. Ebola, 100 runs: the summary plot, and the fused model against its low-fidelity level."
        panels: [{study: ebola, plot: summary}, {study: ebola, plot: correlation}]
      figure07:
        caption: "Figure 7. Eigenvalues of the gradients' covariance, with bootstrap ranges."
        panels: [{study: jetta6, plot: eigenvalues}, {study: jetta12-rans, plot: eigenvalues}]
      figure08:
        caption: "Figure 8. R² against the extra low-fidelity points, also with the fidelities reversed."
        panels: {study: jetta6, plot: curve, models: [nargp-nll, reversed-nll, surface-nll, gp, gp-isotropic]}
      figure09:
        caption: "Figure 9. R² of the test set without each row in turn: the mean and the central 95%."
        panels: {study: jetta6, plot: leave-out-curve, models: [nargp-nll, surface-nll, gp]}
      figure10:
        caption: "Figure 10. R² against the number of runs. Crosses mark the repeat that 25 validation rows chose."
        panels: {study: jetta12-rans, plot: curve}
      figure11:
        caption: "Figure 11. R² of the test set without one row and without two: mean, standard deviation and range. nargp-as is DDES-AS, and nargp is DDES-RANS."
        panels:
          - {study: jetta12-ddes, plot: leave-one-out, models: &compared [nargp-as, nargp, mixed-as, cokriging, gp, surface-as]}
          - {study: jetta12-ddes, plot: leave-two-out, models: *compared}
      figure12:
        caption: "Figure 12. The choice among 20 repeats of DDES-AS by 10 validation rows."
        panels: {study: jetta12-ddes, plot: validation, models: nargp-as}
      figure13:
        caption: "Figure 13. Predicted against true for the DDES model and for DDES-AS."
        panels: {study: jetta12-ddes, plot: predictions, models: [gp, nargp-as]}
      figure14:
        caption: "Figure 14. Predicted against true for the DDES model, the RANS model (gp-low) and DDES-RANS."
        panels: {study: jetta12-ddes, plot: predictions, models: [gp, gp-low, nargp]}
      extensions:
        caption: "Beyond the paper. Error with a kernel-based (kas) or a local (las) active subspace as the low-fidelity level."
        panels: [{study: piston-extensions, plot: errors}, {study: ebola-extensions, plot: errors}]
    # Table 1
    timings: {piston: 150, ebola: 150, jetta6: 76, jetta12-rans: 185, jetta12-ddes: 65}
