find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(pleat ${sources})
pleat_group_by_folder(pleat ${sources})
target_link_libraries(pleat PRIVATE pleat_core CLI11::CLI11 nlohmann_json::nlohmann_json)
