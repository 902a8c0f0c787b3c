#include "formats/lists/marks.hpp"
#include "../harness.hpp"

void pleat::fuzz::parse(const std::string& path) {
  read_marks(path);
}
