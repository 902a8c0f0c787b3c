# For rattler-build, with conda-forge's packages. `./dev conda` builds it and tries it.
package:
  name: pleat
  version: 0.3.0

source:
  path: ../..

build:
  number: 0
  script:
    - packaging/build-erfa "$PREFIX"
    - export CMAKE_GENERATOR=Ninja CMAKE_BUILD_PARALLEL_LEVEL=$CPU_COUNT
    - $PYTHON -m pip install . --no-build-isolation --no-deps -v
    - rm "$PREFIX"/include/erfa*.h "$PREFIX"/lib/liberfa.a "$PREFIX"/lib/pkgconfig/erfa.pc # linked in

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ compiler('cxx') }}
    - ${{ stdlib('c') }}
    - cmake >=3.25
    - ninja
    - pkg-config
  host:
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
    - libgomp
    - libhwy
    - nlohmann_json
    - ocl-icd
    - opencl-headers
    - pip
    - pybind11
    - python
    - scikit-build-core >=0.10
    - spdlog >=1.11 # older builds carry a fmt of their own, which clashes with this one
    - yaml-cpp
    - zlib
  run:
    - numpy >=1.24
    - ocl-icd-system # lets the loader find the machine's drivers
    - python

tests:
  - script: pleat devices
  - python:
      imports: [pleat]

about:
  summary: Fast-folding search for periodic signals
  license: MIT AND GPL-2.0-or-later # the binaries link FFTW
  license_file: LICENSE
