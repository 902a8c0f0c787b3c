#pragma once

#include "candidates/refine/refinement.hpp"
#include "points/pursuit.hpp"

// From the sources of a pursuit to peaks, and from those to candidates.
namespace pleat {

/// The points of one series, on its source's clock, with their likelihood.
class PointSeries {
 public:
  /// Throws an InputError if they cannot be read.
  PointSeries(const Observation& observation, Count series);
  PointSeries(const PointSeries&) = delete;
  PointSeries& operator=(const PointSeries&) = delete;

  [[nodiscard]] const points::Data& data() const { return data_; }
  /// Over the ranges of its group, and with only the frequency free.
  [[nodiscard]] const points::Hunt& hunt() const { return hunt_; }

  /// One for each source and each of its rivals. Their `trial` is the source's place.
  [[nodiscard]] std::vector<SeriesPeak> peaks_of(std::span<const points::Source> sources) const;
  /// Pursues them again, among the peaks of all motions. Harmonics count ranks from the first.
  [[nodiscard]] std::vector<Candidate> candidates(std::span<const SeriesPeak> peaks) const;
  /// For `pleat fold`. Its peak is at just these values.
  [[nodiscard]] Candidate fold(const NamedFold& values) const;

 private:
  [[nodiscard]] Peak peak_of(const points::Template& model, double snr) const;
  [[nodiscard]] Candidate candidate_of(const points::Source& source,
                                       const points::Freedom& freedom) const;

  const Observation& observation_;
  Count series_;
  const SeriesHeader& header_;
  std::vector<Range> ranges_;
  std::shared_ptr<const Points> points_;
  points::Data data_;
  points::Hunt hunt_;
};

/// Adds the candidates of the series that are points, whose peaks these are, in their places.
void add_point_candidates(Findings& findings, std::span<const SeriesPeak> peaks,
                          const Observation& observation, const Machine& machine);

}  // namespace pleat
