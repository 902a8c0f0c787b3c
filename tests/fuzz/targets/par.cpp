#include "../harness.hpp"
#include "formats/lists/par_file.hpp"

void pleat::fuzz::parse(const std::string& path) {
  read_par_file(path);
}
