#include "candidates/bursts/burst_fit.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

#include "base/maths/likelihood.hpp"
#include "base/maths/medians.hpp"
#include "candidates/bursts/burst_view.hpp"

namespace pleat::bursts {
namespace {

// Widths, in coadds. Outside the second pair, other coadds would do better.
constexpr Bounds<double> kFittedWidths{0.7, 48};
constexpr Bounds<double> kFocusedWidths{2.2, 12};
constexpr int kMostMoves = 60;
constexpr double kMostRivalTimes = 48;
/// The share of a gain that may come from a pulse not being Gaussian.
constexpr double kShapeError = 0.005;
constexpr Count kNarrowBands = 16;  // a transmitter fills at most one of so many parts of the band
constexpr double kWingSnr = 3;
constexpr double kFaintSnr = 8;
constexpr double kWidthScatter = 0.025;  // the share by which the noise on its flanks moves it
constexpr double kLeastSkyDm = 1;        // pc/cm^3; the nearest pulsars have over 2

class BurstFitter {
 public:
  explicit BurstFitter(const Cutout& cutout)
      : cutout_(cutout), filter_(cutout), all_{0, std::ssize(cutout.rows)} {}

  std::optional<BurstFit> fit(SweptPulse guess, double least_snr) {
    guess.rows = all_;
    suit(guess = bounded(guess));
    Scored best = in_best_band(sharpest_near(guess));
    if (is_swept()) {
      if (const Scored straight = best_undispersed(best.pulse); straight.snr > best.snr)
        best = in_best_band(straight);
    }
    suit(best.pulse);
    best = scored(best.pulse);
    if (best.snr < least_snr) return std::nullopt;
    const std::vector<float> trace = filter_.trace(best.pulse, cutout_.length());
    if (!stands_out(best.pulse, trace)) return std::nullopt;

    BurstFit fit = described(best, trace);
    if (is_swept()) {
      const double rival = gain_of(best_undispersed(best.pulse).snr);
      if (best.pulse.dm > kLeastSkyDm)
        fit.burst.sweep_gain = (1 - kShapeError) * gain_of(best.snr) - rival;
      fit.burst.is_narrowband = is_narrowband(best.pulse);
    }
    draw_view(filter_, best.pulse, fit.burst);
    return fit;
  }

 private:
  struct Scored {
    SweptPulse pulse;
    double snr = 0;
  };

  [[nodiscard]] bool is_swept() const { return all_.size() > 1; }

  void suit(const SweptPulse& pulse) {
    redness_ = filter_.suit(pulse);
    loudness_ = filter_.loudness_about(pulse);
    red_width_ = pulse.width;
    const double snr = filter_.in_band(pulse).snr() / std::sqrt(redness_);
    red_slope_ = std::pow(kFaintSnr / std::max(snr, kFaintSnr), 2);
  }

  /// Over that of white noise. If it did not rise with the width, a faint fit would grow on red
  /// noise. A bright one cannot, and the rise would only make it too narrow.
  [[nodiscard]] double noise_for(const SweptPulse& pulse) const {
    const double rise = std::pow(pulse.width / red_width_, red_slope_);
    return std::sqrt(std::max(loudness_, 1 + (redness_ - 1) * rise));
  }

  [[nodiscard]] SweptPulse bounded(SweptPulse pulse) const {
    pulse.width =
        std::clamp(pulse.width, kFittedWidths.min * cutout_.step, kFittedWidths.max * cutout_.step);
    return pulse;
  }

  [[nodiscard]] Scored scored(const SweptPulse& pulse) const {
    return {pulse, filter_.in_band(pulse).snr() / noise_for(pulse)};
  }

  /// By seconds: in time, and in the standard deviation of its delays. A change of DM turns it
  /// about the middle of its band, so that the two are independent.
  [[nodiscard]] SweptPulse moved(SweptPulse pulse, double later, double sweep) const {
    const auto [lag, spread] = filter_.lags_of(pulse.rows);
    const double dm = spread > 0 ? std::max(pulse.dm + sweep / spread, 0.0) : pulse.dm;
    pulse.time += later - (dm - pulse.dm) * lag;
    pulse.dm = dm;
    return pulse;
  }

  /// Steps along each value in turn, by less and less.
  [[nodiscard]] Scored polished(Scored best, bool frees_dm) const {
    double step = 0.25;  // widths
    for (int round = 0; round < kMostMoves && step > 0.25 / std::max(best.snr, 8.0); ++round) {
      const double before = best.snr;
      for (int axis = 0; axis < (frees_dm ? 3 : 2); ++axis) {
        for (const double move : {step, -step}) {
          const double seconds = move * best.pulse.width;
          SweptPulse pulse = moved(best.pulse, axis == 0 ? seconds : 0, axis == 2 ? seconds : 0);
          if (axis == 1) pulse.width *= std::exp(2 * move);
          const Scored other = scored(bounded(pulse));
          if (!(other.snr > best.snr)) continue;
          best = other;
          break;
        }
      }
      if (best.snr == before) step /= 2;
    }
    return best;
  }

  /// A pulse that lies between two DM trials is narrower than its hit.
  [[nodiscard]] Scored sharpest_near(const SweptPulse& guess) const {
    Scored best = scored(guess);
    for (int parts = 2; parts <= 4 && is_swept(); parts *= 2) {
      SweptPulse narrow = guess;
      narrow.width /= parts;
      if (narrow.width < kFittedWidths.min * cutout_.step) break;
      for (int sweep = -parts; sweep <= parts; ++sweep) {
        for (int time = -parts / 2; time <= parts / 2; ++time) {
          const Scored own =
              scored(moved(narrow, 0.6 * time * narrow.width, 0.6 * sweep * narrow.width));
          if (own.snr > best.snr) best = own;
        }
      }
    }
    return best;
  }

  [[nodiscard]] double band_trials() const {
    return static_cast<double>(all_.size() * (all_.size() + 1)) / 2;
  }

  [[nodiscard]] std::vector<Response> by_row(const SweptPulse& pulse) const {
    std::vector<Response> rows(all_.size());
    for (Count row = 0; row < all_.size(); ++row) rows[row] = filter_.in_row(pulse, row);
    return rows;
  }

  /// The whole band, unless a part of it is shown to be better.
  [[nodiscard]] Interval best_band(const SweptPulse& pulse) const {
    const std::vector<Response> rows = by_row(pulse);
    const auto gain = [&](const Response& own) { return gain_of(own.snr() / noise_for(pulse)); };
    std::pair<double, Interval> best{0, all_};
    for (Count begin = 0; begin < all_.end; ++begin) {
      Response sum;
      for (Count end = begin + 1; end <= all_.end; ++end) {
        sum = sum + rows[end - 1];
        if (gain(sum) > best.first) best = {gain(sum), {begin, end}};
      }
    }
    const double whole = gain(std::reduce(rows.begin(), rows.end()));
    return is_shown(best.first - whole, band_trials()) ? best.second : all_;
  }

  [[nodiscard]] Scored in_best_band(Scored best) const {
    best = polished(best, is_swept());
    for (int round = 0; round < 2; ++round) {
      const Interval band = best_band(best.pulse);
      if (std::exchange(best.pulse.rows, band) == band) break;
      best = polished(scored(best.pulse), true);
    }
    return best;
  }

  /// Its rival reaches all its rows at once, at any time that it crosses them.
  [[nodiscard]] Scored best_undispersed(const SweptPulse& pulse) const {
    const double first = pulse.time + pulse.dm * cutout_.rows[pulse.rows.begin].lag;
    const double span = pulse.time + pulse.dm * cutout_.rows[pulse.rows.end - 1].lag - first;
    const double steps = std::min(std::ceil(2 * span / pulse.width), kMostRivalTimes);
    Scored best{.snr = -HUGE_VAL};
    for (int step = 0; step <= steps; ++step) {
      const Scored own =
          scored({first + span * step / std::max(steps, 1.0), 0, pulse.width, pulse.rows});
      if (own.snr > best.snr) best = own;
    }
    // One that is so far behind cannot catch up.
    return 2 * best.snr > scored(pulse).snr ? polished(best, false) : best;
  }

  /// Whether its few best rows do as well as its band, and the others do not show it.
  [[nodiscard]] bool is_narrowband(const SweptPulse& pulse) const {
    std::vector<Response> rows = by_row(pulse);
    std::ranges::sort(rows, std::greater(), &Response::snr);
    const auto others = rows.begin() + ceil_div(all_.size(), kNarrowBands);
    double in_few = 0;
    for (auto row = rows.begin(); row != others; ++row) in_few += gain_of(row->snr());
    const double in_others = gain_of(std::reduce(others, rows.end()).snr() / noise_for(pulse));
    return all_.size() >= 4 && in_few >= 0.99 * gain_of(filter_.in_band(pulse).snr()) &&
           !is_shown(in_others, band_trials());
  }

  /// A step, or the rim of a dip, is over the mean of its flanks too, but not over each.
  [[nodiscard]] bool stands_out(const SweptPulse& pulse, std::span<const float> trace) const {
    const double width = std::max(pulse.width / cutout_.step, 1.0);
    const auto middle = static_cast<double>(trace.size()) / 2;
    const double height =
        pulses::RunningSum(trace).between(middle - 0.6 * width, middle + 0.6 * width).mean();
    const auto level = [&](double from, double to) {
      const auto at = [&](double widths) {
        return trace.begin() + std::llround(std::clamp(middle + widths * width, 0.0, 2 * middle));
      };
      return median_of({at(from), at(to)});
    };
    const double near = MatchedFilter::kFlankStart;
    return 2 * level(-near - 6, -near) < height && 2 * level(near, near + 6) < height;
  }

  /// In seconds, on one side: as far as its wing or its tail still shows.
  [[nodiscard]] double reach_of(const SweptPulse& pulse, const pulses::RunningSum& trace,
                                double side) const {
    const auto middle = static_cast<double>(cutout_.length());
    const double width = pulse.width / cutout_.step;
    double variance = 0;
    for (Count row = pulse.rows.begin; row < pulse.rows.end; ++row)
      variance += redness_ * filter_.variance(row);
    double reach = width + 0.5;
    while (reach < middle / 4) {
      const auto [first, last] = std::minmax({middle + side * reach, middle + side * 2.5 * reach});
      const WeightedMean wing = trace.between(first, last);
      if (!(wing.sum > kWingSnr * std::sqrt(variance * wing.count))) break;
      reach *= 2;
    }
    return 1.5 * reach * cutout_.step;
  }

  [[nodiscard]] BurstFit described(const Scored& best, std::span<const float> trace) const {
    const SweptPulse& pulse = best.pulse;
    const Cutout::Row& top = cutout_.rows[pulse.rows.begin];
    const Cutout::Row& bottom = cutout_.rows[pulse.rows.end - 1];
    const auto [lag, spread] = filter_.lags_of(pulse.rows);
    // These follow from the Fisher information of a Gaussian in white noise.
    const double width_error = std::numbers::sqrt2 * pulse.width / best.snr;
    const double middle_error = width_error / kSigmasInFwhm;
    const double dm_error = is_swept() ? middle_error / spread : NAN;
    const double time_error = is_swept() ? std::hypot(middle_error, lag * dm_error) : middle_error;
    const double coadding =
        std::pow(kSigmasInFwhm, 2) * (std::pow(cutout_.step, 2) - std::pow(cutout_.tsamp, 2)) / 12;

    const pulses::RunningSum sums(trace);
    BurstFit fit{.burst = {.time = {pulse.time, time_error},
                           .dm = {pulse.dm, dm_error},
                           .width = {std::sqrt(std::pow(pulse.width, 2) - coadding),
                                     std::hypot(width_error, kWidthScatter * pulse.width)},
                           .snr = best.snr,
                           .extent = {-reach_of(pulse, sums, -1), reach_of(pulse, sums, 1)},
                           .band_trials = pulse.rows == all_ ? 1 : band_trials()},
                 .pulse = pulse};
    if (is_swept()) fit.burst.band = {bottom.frequencies.min, top.frequencies.max};
    const double coadds = pulse.width / cutout_.step;
    const double smear = std::abs(pulse.dm - cutout_.dm) * (bottom.lags.max - bottom.lags.min);
    fit.is_out_of_focus = (coadds < kFocusedWidths.min && cutout_.step > cutout_.tsamp) ||
                          coadds > kFocusedWidths.max || 4 * smear > pulse.width;
    return fit;
  }

  const Cutout& cutout_;
  MatchedFilter filter_;
  Interval all_;  // rows
  double loudness_ = 1;
  double redness_ = 1;    // the noise's variance over that of white noise,
  double red_width_ = 1;  // for a pulse of this width
  double red_slope_ = 1;
};

}  // namespace

std::optional<BurstFit> fit_burst(const Cutout& cutout, SweptPulse guess, double least_snr) {
  if (cutout.length() < 2) return std::nullopt;
  return BurstFitter(cutout).fit(guess, least_snr);
}

}  // namespace pleat::bursts
