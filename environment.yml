# What pleat needs to build, from conda-forge. docs/installation.md says how to use it.
name: pleat
channels: [conda-forge, nodefaults]
dependencies:
  - c-compiler
  - cxx-compiler
  - cmake >=3.25
  - ninja
  - pkg-config
  - cairo
  - expat # for cairo's pkg-config file, as are the next two
  - freetype
  - xorg-xorgproto
  - cfitsio
  - cli11
  - clhpp
  - eigen
  - fftw
  - fmt
  - hdf5
  - libboost-headers
  - libhwy
  - nlohmann_json
  - ocl-icd
  - ocl-icd-system # lets the loader find the machine's drivers
  - opencl-headers
  - spdlog >=1.11 # older builds carry a fmt of their own, which clashes with this one
  - yaml-cpp
  - zlib
  - python >=3.11
  - numpy >=1.24
  - matplotlib-base
  - pip
  - pybind11
  - scikit-build-core >=0.10
