#pragma once

#include <array>
#include <map>
#include <span>

#include "survey/shortlist/gathering.hpp"

namespace pleat::shortlist {

/// Which beams were recorded together, and which can see one source.
class Sky {
 public:
  /// Keeps a reference. `width` is the beams' at half power in degrees, if the user gives it.
  Sky(std::span<const Beam> beams, std::optional<double> width);

  [[nodiscard]] Count pointings() const { return std::ssize(members_); }
  [[nodiscard]] Count pointing_of(Count beam) const { return pointing_[beam]; }
  /// Degrees; NaN if a position is not known.
  [[nodiscard]] double apart(Count beam, Count other) const;
  /// Whether one source can be about as bright in both. It can, where there is no telling.
  [[nodiscard]] bool are_near(Count beam, Count other) const;
  /// Whether the beams of its pointing have positions of their own.
  [[nodiscard]] bool is_resolved(Count beam) const { return spacings_[pointing_[beam]] > 0; }
  [[nodiscard]] bool has_width(Count beam) const { return width_ || beams_[beam].width > 0; }
  /// Degrees between neighbours in its pointing.
  [[nodiscard]] double spacing_around(Count beam) const { return spacings_[pointing_[beam]]; }
  [[nodiscard]] Count beams_with(Count beam) const { return std::ssize(members_[pointing_[beam]]); }
  /// Degrees from the best beam, to which these S/N values, by beam, show one source. 0 if they do
  /// not, or if the beams' width is known.
  [[nodiscard]] double footprint_of(Count best, const std::map<Count, double>& snrs) const;
  /// Those of its pointing that have a position, with their degrees east and north of it.
  [[nodiscard]] std::vector<std::pair<Count, std::array<double, 2>>> around(Count beam) const;

 private:
  [[nodiscard]] double spacing_of(std::span<const Count> members) const;

  std::span<const Beam> beams_;
  std::optional<double> width_;
  std::vector<std::vector<Count>> members_;  // by pointing
  std::vector<Count> pointing_;              // by beam
  std::vector<double> spacings_;  // degrees between neighbours, by pointing; 0 if it has none
  std::vector<double> reaches_;   // degrees, by beam
};

}  // namespace pleat::shortlist
