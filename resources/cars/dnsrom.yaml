# The paper's two-source protocol on two real fidelities: the toughness of a porous metal part by direct
# simulation and by a reduced model (Deng, Mora, Apelian and Bostanabad 2022, MIT licence). There are only
# 70 direct runs, so the sets are smaller than the paper's. docs/reproduction.md says where to get them.
#
#   ridgefuse run resources/cars/dnsrom.yaml --data FOLDER
studies:
  dnsrom-two-sources:
    table: dnsrom_high_dns.csv
    low_fidelity: [dnsrom_rom_source3.csv]
    output: toughness
    n_high: 20
    n_validation: 10
    baselines_use_validation: true
    n_test: 40
    repeats: 5
    redraw: false
    method: [nargp-as, nargp, auto]
    baselines: [gp, gp-low, cokriging, gp-isotropic, linear]
    subspace_dimension: 1
    extra_low_fidelity: 100
    noise_bounds: [0.01, 0.1]
    test_leave_out: true
    final_model: null
