# What `cmake --install` installs, and how CPack makes Debian packages of it.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

install(TARGETS pleat COMPONENT program)
install(DIRECTORY configs/ DESTINATION ${CMAKE_INSTALL_DATADIR}/pleat/configs COMPONENT program)
install(DIRECTORY data slurm DESTINATION ${CMAKE_INSTALL_DATADIR}/pleat
        USE_SOURCE_PERMISSIONS COMPONENT program)
install(FILES README.md LICENSE TYPE DOC COMPONENT program)
install(DIRECTORY docs TYPE DOC COMPONENT program)

set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/pleat)
set_target_properties(pleat_core PROPERTIES EXPORT_NAME pleat)
install(TARGETS pleat_core EXPORT pleatTargets COMPONENT library
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY core/include/ TYPE INCLUDE COMPONENT library)
install(EXPORT pleatTargets NAMESPACE pleat:: DESTINATION ${config_folder} COMPONENT library)
write_basic_package_version_file(pleatConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/pleatConfig.cmake cmake/dependencies.cmake
              ${PROJECT_BINARY_DIR}/pleatConfigVersion.cmake
        DESTINATION ${config_folder} COMPONENT library)

# Two packages, so that a machine which only searches needs no compiler and no headers.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The pleat developers")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)

set(CPACK_DEBIAN_PROGRAM_PACKAGE_NAME pleat)
set(CPACK_DEBIAN_PROGRAM_DESCRIPTION "The program, its presets and its manual.")
set(CPACK_DEBIAN_PROGRAM_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PROGRAM_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PROGRAM_PACKAGE_SUGGESTS "opencl-icd, bitshuffle")

set(CPACK_DEBIAN_LIBRARY_PACKAGE_NAME libpleat-dev)
set(CPACK_DEBIAN_LIBRARY_DESCRIPTION "The static C++ library, its header and its CMake package.")
set(CPACK_DEBIAN_LIBRARY_PACKAGE_SECTION libdevel)
string(JOIN ", " CPACK_DEBIAN_LIBRARY_PACKAGE_DEPENDS libcairo2-dev libcfitsio-dev
       liberfa-dev libfftw3-dev libfmt-dev zlib1g-dev
       libhdf5-dev libhwy-dev libspdlog-dev libyaml-cpp-dev ocl-icd-opencl-dev pkgconf)
include(CPack)
