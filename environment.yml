# conda env create -f environment.yml
# conda supplies Python; the packages and their versions come from pyproject.toml and constraints.txt.
name: compound-study
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - pip:
      - -c constraints.txt
      - -e .[dask]
