#include "../harness.hpp"
#include "base/errors.hpp"
#include "formats/series/text_table.hpp"

void pleat::fuzz::parse(const std::string& path) {
  try {
    read_series(open_table(path, {.arrangement = Arrangement::suited}));
  } catch (const InputError&) {
    read_series(open_table(path, {.tsamp = 1, .column = "1"}));
  }
}
