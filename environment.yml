# In this folder:  conda env create -f environment.yml && conda activate hemaclone
name: hemaclone
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.14
  - charset-normalizer>=3.4
  - holoviews>=1.23,<1.24
  - ipykernel>=6.29
  - ipywidgets>=8.1
  - jinja2>=3.1
  - jupyter_bokeh>=4.0.5,<4.2
  - jupyter_client>=8.10
  - jupyterlab>=4.4
  - latex2mathml>=3.77
  - lazy-loader>=0.4
  - lifelines>=0.30.3
  - linkify-it-py<3
  - markdown-it-py>=3
  - matplotlib-base>=3.9
  - mdit-py-plugins>=0.4
  - nbconvert>=7.16
  - networkx>=3.4
  - numba>=0.62
  - numpy>=2.0
  - pandas>=2.3.3,<3
  - papermill>=2.6
  - pooch>=1.8
  - pyarrow>=18
  - py-xgboost>=3.0
  - openpyxl>=3.1
  - rdata>=0.11
  - scikit-learn>=1.6
  - scipy>=1.15
  - threadpoolctl>=3.5
  - tqdm>=4.66
  - typer>=0.15
  - voila>=0.5.11,<0.6
  - xlsxwriter>=3.2
  - pip
  - pip:
      # PyPI has these in newer versions, or for a newer Python, than conda-forge was seen to.
      - bokeh>=3.10,<3.11
      - duckdb>=1.2
      - panel>=1.12,<1.13
      - python-calamine>=0.6
      - gseapy>=1.3.1,<2 # not on conda-forge
      - . # hemaclone itself; conda-forge has supplied the rest
