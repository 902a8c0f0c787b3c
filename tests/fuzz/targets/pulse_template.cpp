#include "../harness.hpp"
#include "formats/lists/template_file.hpp"

void pleat::fuzz::parse(const std::string& path) {
  read_template_file(path);
}
