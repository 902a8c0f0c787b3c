#pragma once

#include <any>
#include <cmath>

#include "backend/series_bank.hpp"

// A stack adds up each trial period's evidence over epochs, on a grid in the back end's memory. A
// series' envelope has the best S/N of each trial period, at any width and phase, for all its
// ranges in turn. An OpenCL device estimates those from its screen.
namespace pleat {

/// The S/N around which that estimate is closest.
constexpr double kEnvelopeSnr = 4;

/// Minus the logarithm of the chance that noise reaches `snr` in a profile that gives it so many
/// `chances`. kernels/ffa/stack.cl has the same.
inline float evidence_of(float snr, float chances) {
  const float log_expected = std::log(chances) - snr * snr / 2;
  return log_expected < -10 ? -log_expected : -std::log(-std::expm1(-std::exp(log_expected)));
}

/// How one envelope lies on the grid. Cell i of row r takes the trial at trials[i + shifts[r]].
struct EvidenceMap {
  std::vector<std::int32_t> trials;  // -1 for none
  std::vector<std::int32_t> shifts;
  float chances = 1;
  std::any on_device;  // the back end's copy
};

struct EvidenceTarget {
  EvidenceMap* map;
  SeriesBank* grid;
  Count first_row;
};

}  // namespace pleat
