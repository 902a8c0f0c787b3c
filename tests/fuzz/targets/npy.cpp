#include "formats/series/npy.hpp"
#include "../harness.hpp"
#include "base/errors.hpp"

void pleat::fuzz::parse(const std::string& path) {
  try {
    read_series(open_npy(path, {.tsamp = 1}));
  } catch (const InputError&) {
    read_series(open_npy(path, {}));
    read_series(open_npy(path, {.arrangement = Arrangement::points}));
  }
}
