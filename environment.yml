# The whole stack, the paper's libraries included: conda env create --file environment.yml
name: ridgefuse
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  # ATHENA's own dependencies fail on import with NumPy 2 and with setuptools 81.
  - numpy=1.26
  - scipy=1.12
  - setuptools<81
  - pytorch-cpu
  - h5py
  - matplotlib-base
  - pandas
  - pip
  - pip:
      # Brings Snakemake, GPy, Emukit and ATHENA.
      - --editable .[nll,paper]
