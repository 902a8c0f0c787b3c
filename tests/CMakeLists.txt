find_package(GTest REQUIRED)
find_package(hwy REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(pleat_tests ${sources})
target_include_directories(pleat_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_options(pleat_tests PRIVATE -O1)
target_link_libraries(pleat_tests PRIVATE pleat_core hwy::hwy GTest::gtest_main)

# Two processes, not one for each test, so that the device is opened and each kernel built once.
add_test(NAME host COMMAND pleat_tests --gtest_filter=-Opencl*)
add_test(NAME opencl COMMAND pleat_tests --gtest_filter=Opencl*)
# Threads that spin while they wait would take the cores from PoCL and from the other process.
set_tests_properties(host opencl PROPERTIES ENVIRONMENT_MODIFICATION OMP_WAIT_POLICY=set:passive)
set_tests_properties(opencl PROPERTIES ENVIRONMENT XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR}/cache
                                       SKIP_REGULAR_EXPRESSION "there is no OpenCL device")
