# A tapered steel I-girder on a coarse and a fine mesh. Needs CalculiX (Debian: calculix-ccx).
studies:
  girder:
    inputs: # mm
      length: [1000, 2500]
      root_height: [140, 300]
      tip_height: [60, 140]
      root_width: [80, 160]
      tip_width: [40, 100]
      web: [4, 10]
      top_flange: [6, 16]
      bottom_flange: [6, 16]
    outputs: [deflection, frequency, volume] # mm at the tip, Hz of the first mode, mm³
    n_high: [16, 32]
    n_test: 16
    repeats: 1
    solver:
      command: ccx girder
      templates: [girder.inp.j2]
      constants: {divisions: 3} # 720 elements
      read:
        deflection: {file: girder.dat, pattern: 'set PLATE and time.*\s+\d+ +\S+ +\S+ +(\S+)'}
        frequency: {file: girder.dat, pattern: 'RAD/TIME\)\s+1 +\S+ +\S+ +(\S+)'}
        volume: {file: girder.dat, pattern: 'total volume.*\s+(\S+)'}
      timeout: 60
      mem_mb: 1000
      runs_per_job: 8
      low_fidelity:
        - constants: {divisions: 1} # 32 elements
          runs: 128
          runs_per_job: 32
