find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 2.10 CONFIG REQUIRED)

# An importable package: put the folder above it on PYTHONPATH.
set(package ${PROJECT_BINARY_DIR}/python/pleat)
file(GLOB files CONFIGURE_DEPENDS pleat/*.py pleat/*.pyi pleat/py.typed)
file(MAKE_DIRECTORY ${package})
foreach(file IN LISTS files)
  configure_file(${file} ${package} COPYONLY)
endforeach()

pybind11_add_module(pleat_python NO_EXTRAS module.cpp)
set_target_properties(pleat_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package}
                                              UNITY_BUILD OFF)
target_link_libraries(pleat_python PRIVATE pleat_core)
# The core's symbols stay private to the module.
target_link_options(pleat_python PRIVATE LINKER:--exclude-libs,ALL)

if(SKBUILD)
  # Libraries outside the system's folders, as on clusters, must be found without a set-up script.
  set_target_properties(pleat pleat_python PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS pleat_python DESTINATION pleat)
  install(TARGETS pleat DESTINATION ${SKBUILD_SCRIPTS_DIR})
endif()
