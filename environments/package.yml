# Makes and checks the packages.
channels:
  - conda-forge
dependencies:
  - auditwheel==6.6.0
  - patchelf==0.19.2
  - python-build==1.6.1
  # What those need in turn.
  - importlib-metadata==9.0.1
  - pyelftools==0.32
  - pyproject_hooks==1.3.3
  - zipp==4.1.1
