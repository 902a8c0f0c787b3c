#include "harness.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>

#include "base/errors.hpp"
#include "base/log.hpp"
#include "formats/series/samples.hpp"

namespace pleat::fuzz {

void read_series(const OpenedSeries& opened) {
  if (const auto& points = opened.header.points) {
    const auto is_finite = [](double value) { return std::isfinite(value); };
    for (const std::vector<double>* column : {&points->times, &points->values, &points->weights}) {
      if (column->size() != points->times.size() || !std::ranges::all_of(*column, is_finite))
        std::abort();
    }
    if (!std::ranges::is_sorted(points->times) || !(opened.header.shape.duration() > 0))
      std::abort();
    return;
  }
  if (opened.data_problem || opened.header.shape.samples > kMebibyte) return;
  std::vector<float> samples(opened.header.shape.samples);
  read_samples(opened.header, samples);
}

}  // namespace pleat::fuzz

// The parsers take paths. This one lies in the working folder, where `run` puts an input.dat.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  const std::string path = "input.inf";
  std::remove(path.c_str());  // some file systems flush a file that is truncated and written again
  std::ofstream(path, std::ios::binary).write(data, static_cast<std::streamsize>(size));
  pleat::log::set_threshold(pleat::log::Level::error);
  try {
    pleat::fuzz::parse(path);
  } catch (const pleat::InputError&) {
    // A refusal is a right answer.
  }
  return 0;
}
