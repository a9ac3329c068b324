# What the steps run in under `--sdm conda`. netagg itself is not installed here: see netagg/pipeline/launch.py.
# The numerical packages' versions are in every id, and the plan reads them from these pins.
name: netagg
channels:
  - conda-forge
dependencies:
  - python=3.11
  - cloudpickle==3.1.2
  - jinja2==3.1.6
  - lightgbm==4.7.0
  - llvmlite==0.50.0
  - matplotlib-base==3.11.2
  - networkx==3.6.1
  - numba==0.68.0
  - numpy==2.4.6
  - pandas==3.0.6
  - pyarrow==25.0.0
  - pydantic==2.14.1
  - python-calamine==0.6.1
  - ruamel.yaml==0.19.1
  - scikit-learn==1.9.1
  - scipy==1.17.1
  - seaborn-base==0.13.2
  - statsmodels==0.15.0
  - threadpoolctl==3.7.0
