# A project of its own, as libFuzzer needs clang. `run` builds and runs it.
cmake_minimum_required(VERSION 3.25)
project(pleat_fuzz LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
find_package(fmt REQUIRED)
find_package(OpenMP REQUIRED)
find_package(yaml-cpp REQUIRED)

set(sanitizers address,undefined)
add_compile_options(-O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS -fno-sanitize-recover=all
                    -fsanitize=fuzzer-no-link,${sanitizers})
add_link_options(-fsanitize=fuzzer,${sanitizers})

set(core ${PROJECT_SOURCE_DIR}/../../core)
set(sources
    base/control_groups base/files/input_file base/files/text_lines base/log base/memory
    base/parallel base/text base/time_units formats/common/coordinates formats/common/ecsv
    formats/common/header_checks formats/common/sigproc_keys formats/common/stored_values
    formats/lists/catalogue formats/lists/marks formats/lists/par_file formats/lists/rfifind_mask
    formats/lists/zap_lists formats/series/column_roles formats/series/event_list
    formats/series/light_curve formats/series/npy formats/series/presto formats/series/samples
    formats/series/table_cells formats/series/table_layout formats/series/text_table
    formats/series/time_grid formats/series/time_names formats/sigproc timing/barycentre
    timing/orbit_shapes timing/source_clock)
list(TRANSFORM sources REPLACE ".+" "${core}/\\0.cpp")
add_library(parsers STATIC harness.cpp ${sources})
target_include_directories(parsers PUBLIC ${core})
target_link_libraries(parsers PUBLIC erfa fmt::fmt yaml-cpp OpenMP::OpenMP_CXX)

file(GLOB targets CONFIGURE_DEPENDS targets/*.cpp)
foreach(source ${targets})
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE parsers)
endforeach()
