#pragma once

#include <array>
#include <functional>
#include <span>
#include <vector>

#include "base/numbers.hpp"

// Red noise lifts the S/N of long periods and wide boxcars, so each width has a threshold that
// varies with frequency. docs/developers/mathematics.md defines it.
namespace pleat {

constexpr Count kFloorMaxSegments = 16;
constexpr Count kFloorSamples = 64;  // trials sampled in each segment

/// Whether a range spans enough independent frequencies to tell a floor from a bright signal.
bool has_noise_floor(Bounds<double> period, double duration);

/// Which trials the floor is estimated from, and how a parabola is fitted to them.
struct FloorPlan {
  double sigmas = 0;
  double lowest_frequency = 1;  // Hz
  double log_span = 1;          // ln(highest / lowest frequency)
  std::vector<Count> trials;    // kFloorSamples for each segment; empty for no floor
  /// The least-squares parabola's coefficients are the sum over segments of these times ln(level).
  std::vector<std::array<double, 3>> weights;

  [[nodiscard]] Count segments() const { return std::ssize(weights); }
  /// The parabola's argument: the logarithm of frequency, scaled to run from -1 to 1.
  [[nodiscard]] double abscissa(double frequency) const;
};

/// For `count` trials, whose periods rise.
FloorPlan make_floor_plan(Count count, const std::function<double(Count)>& period_of,
                          double duration, double sigmas);

/// The fitted floor of one range of one series.
class NoiseFloor {
 public:
  /// `samples` has a row of `widths` S/N values for each of plan.trials. Keeps a pointer to `plan`.
  /// The floor is never under `least`, which is empty or has a value for each width.
  NoiseFloor(const FloorPlan& plan, std::span<const float> samples, Count widths,
             std::vector<double> least = {});

  /// Minus infinity where there is none.
  [[nodiscard]] double at(double frequency, Count width_index) const;

 private:
  const FloorPlan* plan_;
  std::vector<std::array<double, 3>> parabolas_;  // by width
  std::vector<double> least_;
};

}  // namespace pleat
