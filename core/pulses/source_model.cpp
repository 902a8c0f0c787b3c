#include "pulses/source_model.hpp"

#include <array>
#include <cmath>
#include <numeric>

#include "base/maths/likelihood.hpp"
#include "base/maths/linear_algebra.hpp"
#include "pulses/mean_profile.hpp"

namespace pleat::pulses {
namespace {

constexpr Count kMostBins = 48;  // across a window
constexpr Count kWidthsInWindow = 5;
constexpr Count kShortestFlank = 4;
constexpr Count kSlowRuns = 64;
/// Times the noise's variance: what a change from turn to turn must have, to be the source's.
constexpr double kLeastVariance = 1.5;
constexpr double kClearHeight = 3;  // standard deviations
/// Coadds leave a saw-tooth of about half the source's S/N over their number in a width.
constexpr double kSnrForEachCoadd = 10;
constexpr Bounds<double> kCoaddsInWidth{8, 512};

/// How the turns differ from the mean profile within one window of phase.
class Variations {
 public:
  /// `rest` is the trace less the mean profile, and `between` sums it between the pulses.
  Variations(const Trace& rest, const RunningSum& between, const PulseTrain& train,
             Bounds<double> window)
      : size_(std::ssize(rest.values)),
        length_(
            static_cast<Count>(std::ceil((window.max - window.min) * train.period / rest.tsamp))),
        bin_width_(ceil_div(length_, kMostBins)),
        bins_(ceil_div(length_, bin_width_)),
        white_(std::pow(rest.white_sigma(), 2)) {
    const double flank = flank_length();
    const auto length = static_cast<double>(length_);
    const Interval turns = turns_in(rest, train);
    std::vector<double> tilts;
    for (Count turn = turns.begin - 2; turn <= turns.end; ++turn) {
      const double first = std::round(
          arrival(train, static_cast<double>(turn) + window.min, rest.frame) / rest.tsamp);
      // Another window may take up much of a flank.
      const auto beside = [&](double edge, double direction) {
        RunningSum::Part part;
        for (int doublings = 0; doublings < 5 && part.count < 0.75 * flank; ++doublings) {
          const double end = edge + direction * std::ldexp(flank, doublings);
          part = between.between(std::min(edge, end), std::max(edge, end));
        }
        return part;
      };
      RunningSum::Part before = beside(first, -1);
      RunningSum::Part after = beside(first + length, 1);
      if (first + length <= 0 || first >= static_cast<double>(size_) ||
          before.count + after.count < 1)
        continue;
      if (before.count < 1) before = after;
      if (after.count < 1) after = before;
      const double rise = after.mean() - before.mean();
      tilts.push_back(rise / std::sqrt(1 / before.count + 1 / after.count));
      starts_.push_back(static_cast<Count>(first));
      level_variances_ = {level_variances_[0] + 1 / before.count,
                          level_variances_[1] + 1 / after.count};
      for (Count i = 0; i < length_; ++i) {
        const Count at = starts_.back() + i;
        const double level = before.mean() + rise * way_across(static_cast<double>(i));
        rows_.push_back(at >= 0 && at < size_ ? static_cast<float>(rest.values[at] - level) : NAN);
      }
    }
    slow_ = std::fmax(white_, std::pow(robust_sigma(std::move(tilts)), 2));
  }

  /// `pulses` is the mean profile along the trace. The turns are taken in at most `most` runs,
  /// whose heights are believed as far as they differ by more than noise.
  void fit_heights(std::span<const float> pulses, std::span<float> model, Count most) {
    const Count turns = std::ssize(starts_);
    const Count runs = std::min(most, turns);
    std::vector<WeightedMean> heights(runs);
    double areas = 0;  // the sum over the turns of their squares, over that of the weights
    for (Count turn = 0; turn < turns; ++turn) {
      WeightedMean height;
      double area = 0;
      for_each_present(turn, [&](Count /*i*/, Count at, float value) {
        area += pulses[at];
        height = height + WeightedMean{static_cast<double>(pulses[at]) * value,
                                       static_cast<double>(pulses[at]) * pulses[at]};
      });
      heights[turn * runs / turns] = heights[turn * runs / turns] + height;
      if (height.count > 0) areas += area * area / height.count;
    }
    const auto power_of = [](const WeightedMean& own) {
      return own.count > 0 ? own.sum * own.mean() : 0;
    };
    double variance = 0;
    for (const WeightedMean& own : heights) variance += power_of(own) / static_cast<double>(runs);
    // The levels beside a window have noise too.
    const double noise =
        white_ * (kLeastVariance + areas * (level_variances_[0] + level_variances_[1]) /
                                       std::pow(2.0 * static_cast<double>(turns), 2));
    for (Count turn = 0; turn < turns; ++turn) {
      const WeightedMean& own = heights[turn * runs / turns];
      const double power = std::max(variance, power_of(own) / (kClearHeight * kClearHeight));
      if (!(power > noise && own.count > 0)) continue;
      for_each_present(turn, [&](Count /*i*/, Count at, float& value) {
        const auto part = static_cast<float>((1 - noise / power) * own.mean() * pulses[at]);
        model[at] += part;
        value -= part;
      });
    }
  }

  /// The principal components of what is left, as far as they stand above the noise.
  void fit_shapes(std::span<float> model) {
    const auto turns = static_cast<double>(starts_.size());
    std::vector<double> covariance(bins_ * bins_);
    for (Count turn = 0; turn < std::ssize(starts_); ++turn) {
      const std::vector<double> own = bins_of(turn);
      for (Count i = 0; i < bins_; ++i) {
#pragma omp simd
        for (Count j = 0; j < bins_; ++j) covariance[i * bins_ + j] += own[i] * own[j];
      }
    }
    // The levels beside a window have noise too, which all its bins share.
    const auto across = [&](Count bin) {
      return way_across((static_cast<double>(bin) + 0.5) * static_cast<double>(bin_width_) - 0.5);
    };
    for (Count k = 0; k < bins_ * bins_; ++k) {
      const double one = across(k / bins_);
      const double other = across(k % bins_);
      covariance[k] -= slow_ * ((1 - one) * (1 - other) * level_variances_[0] +
                                one * other * level_variances_[1]);
    }
    const double least =
        kLeastVariance * noise_edge(bins_, turns) * slow_ * turns / static_cast<double>(bin_width_);
    std::vector<Eigenpair> shapes = eigenpairs(covariance, bins_);
    std::erase_if(shapes, [&](const Eigenpair& shape) { return !(shape.value > least); });

    for (Count turn = 0; turn < std::ssize(starts_) && !shapes.empty(); ++turn) {
      const std::vector<double> own = bins_of(turn);
      std::vector<double> fitted(bins_);
      for (const Eigenpair& shape : shapes) {
        const double size = std::inner_product(own.begin(), own.end(), shape.vector.begin(), 0.0);
        for (Count i = 0; i < bins_; ++i) fitted[i] += size * shape.vector[i];
      }
      for_each_present(turn, [&](Count i, Count at, float& value) {
        const double place =
            std::max(0.0, (static_cast<double>(i) + 0.5) / static_cast<double>(bin_width_) - 0.5);
        const auto bin = static_cast<Count>(place);
        const auto part = static_cast<float>(std::lerp(
            fitted[bin], fitted[std::min(bin + 1, bins_ - 1)], place - static_cast<double>(bin)));
        model[at] += part;
        value -= part;
      });
    }
  }

  /// A shape that only one turn has cannot be learnt. Such a turn's window is taken whole.
  void fit_odd_turns(std::span<float> model) {
    const auto is_noise = [](double power, Count terms) {
      const auto count = static_cast<double>(terms);
      return !(power > kLeastVariance * (count + kClearHeight * std::sqrt(2 * count)));
    };
    for (Count turn = 0; turn < std::ssize(starts_); ++turn) {
      const std::vector<double> own = bins_of(turn);
      const double coarse = std::inner_product(own.begin(), own.end(), own.begin(), 0.0) *
                            static_cast<double>(bin_width_);
      double fine = 0;
      for_each_present(turn,
                       [&](Count /*i*/, Count /*at*/, double value) { fine += value * value; });
      // What is left may lie in a part of the window, which a pulse's width of bins shows better.
      const Count run = ceil_div(bins_, kWidthsInWindow);
      double most = 0;
      for (Count first = 0; first + run <= bins_; ++first)
        most = std::max(most, std::abs(std::reduce(&own[first], &own[first] + run)));
      const double snr =
          most * std::sqrt(static_cast<double>(bin_width_) / static_cast<double>(run) / slow_);
      if (is_noise(coarse / slow_, bins_) && is_noise(fine / slow_, length_) &&
          !is_shown(gain_of(snr), static_cast<double>(bins_ * std::ssize(starts_))))
        continue;
      for_each_present(turn, [&](Count /*i*/, Count at, float value) { model[at] += value; });
    }
  }

 private:
  [[nodiscard]] double flank_length() const {
    return static_cast<double>(std::max(length_ / 2, kShortestFlank));
  }

  /// Of a coadd of the window, from the middle of one flank to that of the other: 0 to 1.
  [[nodiscard]] double way_across(double coadd) const {
    return (coadd + flank_length() / 2) / (static_cast<double>(length_) + flank_length());
  }

  /// Calls body(place in the window, coadd of the trace, value).
  void for_each_present(Count turn, const auto& body) {
    for (Count i = 0; i < length_; ++i) {
      if (float& value = rows_[turn * length_ + i]; !std::isnan(value))
        body(i, starts_[turn] + i, value);
    }
  }

  std::vector<double> bins_of(Count turn) {
    std::vector<double> means(bins_);
    for_each_present(turn,
                     [&](Count i, Count /*at*/, float value) { means[i / bin_width_] += value; });
    for (double& mean : means) mean /= static_cast<double>(bin_width_);
    return means;
  }

  Count size_;       // of the trace
  Count length_;     // coadds in the window
  Count bin_width_;  // coadds
  Count bins_;
  double white_;     // the variance of a coadd
  double slow_ = 0;  // the same, if noise were as strong at all scales as at the window's
  /// Of the levels before and after the window, where a coadd has 1, summed over the turns.
  std::array<double, 2> level_variances_{};
  std::vector<Count> starts_;  // by turn
  std::vector<float> rows_;    // by turn: its window, less the level there
};

/// The trace with its windows missing, unless they leave too little.
std::vector<float> between_pulses(const Trace& trace, const PulseTrain& train,
                                  std::span<const Bounds<double>> windows) {
  std::vector<float> values = trace.values;
  double share = 0;
  for (const Bounds<double>& window : windows) share += window.max - window.min;
  if (share > 0.8) return values;
  const auto coadd_at = [&](double turn) {
    return std::clamp<Count>(std::llround(arrival(train, turn, trace.frame) / trace.tsamp), 0,
                             std::ssize(values));
  };
  const Interval turns = turns_in(trace, train);
  for (Count turn = turns.begin - 2; turn <= turns.end; ++turn) {
    for (const Bounds<double>& window : windows) {
      std::fill(values.begin() + coadd_at(static_cast<double>(turn) + window.min),
                values.begin() + coadd_at(static_cast<double>(turn) + window.max), NAN);
    }
  }
  return values;
}

}  // namespace

std::vector<float> model_source(const Trace& trace, const PulseTrain& train, Count margin) {
  const MeanProfile profile(trace, train);
  std::vector<float> model = profile.along(trace, margin);
  const std::span within = std::span(model).subspan(margin, trace.values.size());
  const std::vector<float> pulses(within.begin(), within.end());

  const Count turns = turns_in(trace, train).size() + 3;
  Trace rest = trace;
  std::ranges::transform(trace.values, pulses, rest.values.begin(), std::minus());
  const RunningSum between(between_pulses(rest, train, profile.windows()));
  for (const Bounds<double>& window : profile.windows()) {
    Variations variations(rest, between, train, window);
    // An eclipse or a scintle shows over many turns, where single pulses are too faint.
    if (turns > 4 * kSlowRuns) variations.fit_heights(pulses, within, kSlowRuns);
    variations.fit_heights(pulses, within, turns);
    variations.fit_shapes(within);
    variations.fit_odd_turns(within);
  }
  return model;
}

std::vector<float> model_steady_source(const Trace& trace, const PulseTrain& train, Count margin) {
  return MeanProfile(trace, train).along(trace, margin);
}

Count model_factor(const PulseTrain& train, double tsamp) {
  const double coadds =
      std::clamp(train.snr / kSnrForEachCoadd, kCoaddsInWidth.min, kCoaddsInWidth.max);
  return std::max<Count>(1, static_cast<Count>(train.ducy * train.period / coadds / tsamp));
}

void subtract_source(const PulseTrain& train, const SeriesHeader& header, std::span<float> mended,
                     std::span<float> samples) {
  const Count factor = model_factor(train, header.shape.tsamp);
  const std::vector<float> model =
      model_source(trace_of(mended, header.shape, factor, header.delays), train, 1);
  for (Count i = 0; i < std::ssize(mended); ++i) {
    if (std::isnan(mended[i])) continue;  // a constant run stays one
    // A slope within each coadd keeps its mean, and leaves no saw-tooth to be found as a source.
    const Count coadd = i / factor + 1;
    const float slope = (model[std::min(coadd + 1, std::ssize(model) - 1)] - model[coadd - 1]) / 2;
    const float within =
        (static_cast<float>(i % factor) + 0.5F) / static_cast<float>(factor) - 0.5F;
    const float part = model[coadd] + slope * within;
    mended[i] -= part;
    if (!samples.empty()) samples[i] -= part;
  }
}

}  // namespace pleat::pulses
