cmake_minimum_required(VERSION 3.25)
project(pleat VERSION 0.3.0 DESCRIPTION "Fast-folding search for periodic signals" LANGUAGES C CXX)

option(PLEAT_TESTS "Build the tests" ON)
option(PLEAT_WERROR "Treat compiler warnings as errors" OFF)
option(PLEAT_PYTHON "Build the Python package, in python/ under the build folder" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# Designated initialisers leave fields to their defaults on purpose. Contraction is off so that the
# trial grid is the same on every processor.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers
                    -ffp-contract=off $<$<BOOL:${PLEAT_WERROR}>:-Werror>)

include(cmake/precompile.cmake)
include(cmake/unity.cmake)
add_subdirectory(core)
pleat_precompile_headers(pleat_core)
add_subdirectory(app/cli)
if(PLEAT_PYTHON)
  add_subdirectory(app/python)
endif()
if(NOT SKBUILD)
  include(cmake/install.cmake)
endif()
if(PLEAT_TESTS)
  enable_testing()
  add_subdirectory(tests)
  include(cmake/extras.cmake)
endif()
