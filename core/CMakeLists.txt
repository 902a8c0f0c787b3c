include(${PROJECT_SOURCE_DIR}/cmake/dependencies.cmake)
find_package(Boost REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(nlohmann_json REQUIRED)

file(GLOB_RECURSE embedded CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
     ${PROJECT_SOURCE_DIR}/kernels/* ${PROJECT_SOURCE_DIR}/configs/*.yaml
     ${PROJECT_SOURCE_DIR}/core/results/report/page/*)
list(TRANSFORM embedded PREPEND ${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE embedded_paths)
add_custom_command(
  OUTPUT embedded.cpp
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} "-DFILES=${embedded}"
          -DVERSION=${PROJECT_VERSION} -DOUTPUT=embedded.cpp
          -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${embedded_paths} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  COMMENT "Embedding kernels and configs"
  VERBATIM)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(pleat_core STATIC ${sources} ${CMAKE_CURRENT_BINARY_DIR}/embedded.cpp)
target_include_directories(pleat_core PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>
                                             $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_compile_features(pleat_core INTERFACE cxx_std_20)
target_link_libraries(
  pleat_core
  PUBLIC fmt::fmt
  PRIVATE $<BUILD_INTERFACE:Boost::headers> $<BUILD_INTERFACE:Eigen3::Eigen> HDF5::HDF5 hwy::hwy
          $<BUILD_INTERFACE:nlohmann_json::nlohmann_json> OpenCL::OpenCL
          OpenMP::OpenMP_CXX PkgConfig::cairo PkgConfig::cfitsio PkgConfig::erfa PkgConfig::fftw
          spdlog::spdlog yaml-cpp ZLIB::ZLIB ${CMAKE_DL_LIBS})
pleat_group_by_folder(pleat_core ${sources})

if(PLEAT_PYTHON OR CMAKE_POSITION_INDEPENDENT_CODE)
  # The module and the program share these objects. The flag keeps the inlining that a program has.
  set_target_properties(pleat_core PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_compile_options(pleat_core PRIVATE -fno-semantic-interposition)
endif()
