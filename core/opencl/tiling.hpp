#pragma once

#include <vector>

#include "model/settings.hpp"
#include "opencl/devices.hpp"
#include "plan/boxcar_noise.hpp"

// How ffa_tiles.cl and ffa_general.cl divide up one transform.
namespace pleat::opencl {

/// How a profile is cut into tiles.
struct TileShape {
  Count fold_run = 0;     // bins for each work-item
  Count screen_run = 0;   // odd
  Count fold_bins = 0;    // in a tile that is stored: whole 32-byte sectors
  Count screen_bins = 0;  // in a tile that is screened: whole runs
};

class Tiling {
 public:
  /// Unless the settings give a tile's bins, they are the most that fit in `local_bytes`.
  explicit Tiling(const FfaKernelSettings& settings, Count local_bytes = 48 << 10);

  /// Throws a LimitError that names the limit.
  void require_fits(const DeviceInfo& device) const;

  /// Profiles with fewer bins take the general kernel.
  [[nodiscard]] Count least_tiled_bins() const;
  [[nodiscard]] TileShape shape(Count bins) const;
  /// The levels of the tree in each pass, lowest first. The last pass is not stored.
  [[nodiscard]] std::vector<int> passes(Count rows, Count bins) const;
  /// Floats from one stored profile to the next.
  [[nodiscard]] Count stored_pitch(Count bins) const;

  // The macros of ffa_tiles.cl.
  [[nodiscard]] Count node_slots() const;
  [[nodiscard]] Count halo() const;
  [[nodiscard]] Count max_terms() const;
  [[nodiscard]] Count pitch(Count run) const;
  [[nodiscard]] Count pool(Count run, Count chords) const;

 private:
  [[nodiscard]] Count slots() const { return node_slots() << settings_.local_levels; }

  [[nodiscard]] Count local_bytes() const;

  FfaKernelSettings settings_;
  Count tile_bins_;
};

/// A line under the threshold: a boxcar of w bins can be a hit only if its sum is at least
/// limit + slope * w, for each w in the chord's span of widths.
struct Chord {
  double limit = 0;
  double slope = 0;
};

/// Spans of widths, as indices into `widths`, that leave little room between chord and threshold.
/// Widths up to `run` all lie in the first.
std::vector<Interval> chord_spans(const std::vector<Count>& widths, Count run);

Chord chord_under(double snr_min, const BoxcarNoise& noise, const Transform& transform,
                  Count narrowest, Count widest);

}  // namespace pleat::opencl
