#pragma once

#include <cmath>
#include <memory>

#include "backend/series_bank.hpp"

// A stack adds up each trial period's evidence over epochs, on a grid in the back end's memory. A
// series' envelope has the best S/N of each trial period, at any width and phase, for all its
// ranges in turn. An OpenCL device estimates those from its screen.
namespace pleat {

/// The S/N around which that estimate is closest.
constexpr double kEnvelopeSnr = 4;

/// Minus the logarithm of the chance that noise reaches `snr` in a profile that gives it so many
/// `chances`. It is in steps of 1/1024, so that sums of it are exact in any order.
/// kernels/ffa/stack.cl has the same.
inline float evidence_of(float snr, float chances) {
  const float log_expected = std::log(chances) - snr * snr / 2;
  const float log_chance =
      log_expected < -10 ? log_expected : std::log(-std::expm1(-std::exp(log_expected)));
  return std::rint(-1024 * log_chance) / 1024;
}

/// How one envelope lies on the grid. Column i of row r takes the trial at trials[i + shifts[r]].
struct EvidenceMap {
  std::vector<std::int32_t> trials;  // -1 for none
  std::vector<std::int32_t> shifts;
  float chances = 1;
};

struct EvidenceTarget {
  std::shared_ptr<const EvidenceMap> map;
  SeriesBank* grid;
  Count first_row;
};

}  // namespace pleat
