#pragma once

#include <functional>
#include <memory>

#include "candidates/pulses/mended_events.hpp"
#include "candidates/refine/cube.hpp"
#include "model/cleaning.hpp"
#include "model/settings.hpp"
#include "model/spectra.hpp"

namespace pleat {

/// The data that were searched, as refinement folds them again.
class FoldSource {
 public:
  struct Request {
    Count series = 0;
    refine::FoldPlan plan;
  };
  /// Given a request's place and its cube, from several threads at once.
  using Use = std::function<void(Count, refine::Cube&)>;

  virtual ~FoldSource() = default;

  /// Whether its cubes can tell DMs apart.
  [[nodiscard]] virtual bool has_subbands() const = 0;
  [[nodiscard]] virtual refine::FoldPlan plan(const refine::Guess& guess,
                                              const SeriesHeader& header, Count subints) const = 0;
  virtual void fold(std::span<const Request> requests, const Settings& settings, int threads,
                    const Use& use) = 0;
};

/// At full resolution and conditioned, with NaN for missing samples.
struct LoadedSeries {
  std::vector<float> samples;
  double skew = 0;                    // as in a Condition
  std::vector<Bounds<double>> lines;  // Hz; found and removed
  std::vector<pulses::MendedEvent> events;
  // If it is searched for dips, as in a pulses::Recording.
  std::vector<float> recorded;
  double level = NAN;
};
/// Calls may overlap.
using SeriesLoader = std::function<LoadedSeries(Count series)>;

std::unique_ptr<FoldSource> series_folds(SeriesLoader load);
/// Keeps references to both.
std::unique_ptr<FoldSource> spectra_folds(const SpectrumSource& spectra, const Cleaning& cleaning);

}  // namespace pleat
