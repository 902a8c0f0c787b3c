#include "../harness.hpp"
#include "base/errors.hpp"
#include "formats/series/mission_fits.hpp"

void pleat::fuzz::parse(const std::string& path) {
  if (!is_mission_fits(InputFile(path))) return;
  try {
    read_series(open_mission_fits(path, {.shortest_period = 10}));
    read_series(open_mission_fits(path, {.arrangement = Arrangement::points}));
  } catch (const InputError&) {
    read_series(
        open_mission_fits(path, {.time_unit = 1, .time = {{1, 50}}, .shortest_period = 10}));
  }
}
