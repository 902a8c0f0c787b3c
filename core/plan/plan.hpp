#pragma once

#include <string>
#include <vector>

#include "plan/direct/direct_trials.hpp"
#include "plan/ffa/ffa_trials.hpp"
#include "plan/fourier/fourier_trials.hpp"
#include "plan/noise_floor.hpp"
#include "plan/point_trials.hpp"

namespace pleat {

/// The most samples a series may have once downsampled for folding.
constexpr Count kMaxFoldedSamples = (Count{1} << 31) - 1;

struct RangePlan {
  Range range;
  Detrend detrend;
  // Only its own method has any trials.
  FfaTrials ffa;
  FourierTrials fourier;
  DirectTrials direct;
  PointTrials points;
  FloorPlan floor;  // none for the direct search, or for points

  [[nodiscard]] bool is_fourier() const { return range.method == Method::fourier; }
  [[nodiscard]] Count trials() const {
    return ffa.count + fourier.rows() + std::ssize(direct.trials) + points.count;
  }
  /// Not for the direct search.
  [[nodiscard]] const std::vector<Count>& widths() const {
    return is_fourier() ? fourier.widths : points.count > 0 ? points.widths : ffa.widths;
  }
};

/// The settings that say what a searcher computes for its ranges.
struct MethodSettings {
  ScoreSettings score;
  ThresholdSettings threshold;
  DirectSettings direct;

  friend bool operator==(const MethodSettings&, const MethodSettings&) = default;
};

/// Everything about a search that follows from the settings and the shape of the series.
struct Plan {
  MethodSettings settings;
  MachineSettings machine;
  Shape shape;
  std::vector<RangePlan> ranges;
  std::vector<std::string> warnings;

  [[nodiscard]] bool is_direct() const { return ranges.front().range.method == Method::direct; }
  [[nodiscard]] bool is_raw_power() const {
    return is_direct() && settings.direct.noise == NoiseModel::power;
  }
  /// Hz. Hits no further apart than this belong to one peak.
  [[nodiscard]] double peak_radius() const {
    return settings.threshold.peak_radius / shape.duration();
  }
  [[nodiscard]] double least_snr(Count range) const {
    return ranges[range].is_fourier() ? ranges[range].fourier.snr_min
                                      : settings.threshold.least_snr();
  }
  /// By width of a range: the S/N that is as rare in noise of this skew as its least is in Gaussian
  /// noise.
  [[nodiscard]] std::vector<double> least_snrs(Count range, double skew) const;
  [[nodiscard]] Count trials() const;
  /// Folded bins, or additions for the direct search.
  [[nodiscard]] Count work() const;
};

/// Throws an InputError if the settings cannot be applied to such a series.
Plan make_plan(const Settings& settings, const Shape& shape);

/// For some ranges of another plan, on a series that is decimated or shorter. Those that no longer
/// fit are left out.
Plan make_plan(const Settings& settings, const Shape& shape, const std::vector<Range>& ranges);

/// How a range's S/N values are laid out in a Periodogram. The tree has a row for each trial and a
/// column for each width. In the Fourier domain, a wider template has fewer trials, and a row takes
/// the nearest. The direct search has a row for each trial of each halving, shortest
/// period first, and a column for each coadd level, with NaN where a profile has no such level.
class PeriodogramAxes {
 public:
  /// Keeps a reference to the plan.
  PeriodogramAxes(const Plan& plan, Count range);

  [[nodiscard]] Count rows() const { return rows_; }
  [[nodiscard]] Count size() const { return rows_ * std::ssize(widths_); }
  [[nodiscard]] const std::vector<Count>& widths() const { return widths_; }
  [[nodiscard]] double period(Count row) const;
  [[nodiscard]] Count bins(Count row) const;
  /// Of every row.
  [[nodiscard]] std::vector<double> periods() const;
  [[nodiscard]] std::vector<Count> bins() const;
  /// Direct search only.
  [[nodiscard]] Count row_of(Count trial, Count halvings) const;
  [[nodiscard]] std::pair<Count, Count> trial_and_halvings(Count row) const;

 private:
  const RangePlan& range_;
  bool direct_;
  Count rows_;
  std::vector<Count> widths_;
  Count most_halvings_ = 0;
  Count absent_ = 0;  // trials that are not halved most_halvings_ times; they come first
};

}  // namespace pleat
