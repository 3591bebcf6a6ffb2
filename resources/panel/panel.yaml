# Synthetic: the damping ratio of a panel under random acoustic load. Its true value is 0.02.
calibrations:
  panel:
    runs: linear.csv              # linear frequency response
    high_fidelity: nonlinear.csv  # nonlinear time history
    measurements: measured.csv
    parameters: [damping]
    outputs: [strain_centre, strain_quarter, strain_edge]
    inputs: [level]               # sound pressure level in dB
    noise: 2%
    synthetic: true
