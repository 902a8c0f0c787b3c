# A project of its own, as libFuzzer needs clang. `run` builds and runs it.
cmake_minimum_required(VERSION 3.25)
project(pleat_fuzz LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenMP REQUIRED)
find_package(spdlog REQUIRED)
find_package(yaml-cpp REQUIRED)

set(sanitizers address,undefined)
add_compile_options(-w -O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS -fno-sanitize-recover=all
                    -fsanitize=fuzzer-no-link,${sanitizers})
add_link_options(-fsanitize=fuzzer,${sanitizers})

# The parsers, and what they call. HDF5 is left out, as the library does all of that parsing.
cmake_path(SET core NORMALIZE ${PROJECT_SOURCE_DIR}/../../core)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${core}/base/*.cpp ${core}/formats/*.cpp
     ${core}/timing/*.cpp ${core}/run/records/*.cpp)
list(FILTER sources EXCLUDE REGEX "hdf5|/fft|/linear_algebra|/spectra/|/readers|/joining|_output")
list(APPEND sources ${core}/run/journal.cpp ${core}/run/file_marks.cpp ${core}/model/points.cpp)
add_library(parsers STATIC harness.cpp ${sources})
target_include_directories(parsers PUBLIC ${core})
target_link_libraries(parsers PUBLIC cfitsio erfa fmt::fmt spdlog::spdlog yaml-cpp z OpenMP::OpenMP_CXX)

# As in the main build, each layer is one unit.
set_target_properties(parsers PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
foreach(source IN LISTS sources)
  string(REGEX REPLACE ".*/core/([a-z]+)/.*" "\\1" layer ${source})
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${layer})
endforeach()

file(GLOB targets CONFIGURE_DEPENDS targets/*.cpp)
foreach(source ${targets})
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE parsers)
endforeach()
