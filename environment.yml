# micromamba create --file environment.yml    (or conda env create), then: vpt reproduce
name: vpt
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - --constraint constraints.txt
      - --editable .
