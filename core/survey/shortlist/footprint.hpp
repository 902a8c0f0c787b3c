#pragma once

#include <span>

namespace pleat::shortlist {

/// What one beam of a pointing shows of a signal.
struct BeamLevel {
  // Degrees from the brightest.
  double east = 0;
  double north = 0;
  double snr = 0;  // 0 if it was not seen
};

/// For beams of an unknown width. A source in the sky fades smoothly with distance from one place,
/// and interference does not. If an elliptical beam explains the levels, this gives the degrees
/// from the brightest to the furthest beam that it explains; else 0. A level under `limit` says
/// only that.
double footprint_reach(std::span<const BeamLevel> levels, double limit, double spacing);

/// A beam with under this share of the best S/N may see the source in a sidelobe.
constexpr double kSidelobeShare = 0.25;
constexpr double kUsualThreshold = 7;  // the S/N that a beam which did not see a signal is under

/// More beams than this do not see a source alike.
constexpr int kMostBeamsOfSource = 4;

}  // namespace pleat::shortlist
