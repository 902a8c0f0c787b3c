#include "candidates/sift/source_response.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "timing/dispersion.hpp"
#include "timing/source_clock.hpp"

namespace pleat {
namespace {

/// An echo may pass its expected S/N by this factor, for the pulse's shape, and then by this much,
/// for the best that noise adds over many trials.
constexpr double kShapeAllowance = 1.25;
constexpr double kNoiseAllowance = 4;

/// The direct search's boxcars cannot slide, which may cost a source this factor in S/N.
constexpr double kGridLoss = 1.3;

/// Boxcars within this factor of the best may do as well, on a pulse with sharp parts or wings.
constexpr double kWidthSlack = 2;
constexpr double kWidestDuty = 0.5;

/// Noise moves the best DM by a sweep of about 4 widths over the S/N. This is twice that.
constexpr double kDmSweepSnr = 8;

constexpr int kCountedTimes = 128;

bool can_give(double expected, const PeakGroup& other) {
  return other.snr <= kShapeAllowance * expected + kNoiseAllowance;
}

double least_expected(double snr) {
  return std::max(1.0, (snr - kNoiseAllowance) / kShapeAllowance);
}

/// Simple ratios are few, so they can have more room without matching by chance.
double leniency(Count complexity) {
  return 1 + 3 / static_cast<double>(complexity);
}

}  // namespace

SourceResponse::SourceResponse(const PeakGroup& source, const SeriesHeader& header,
                               const Condition* condition, std::optional<Method> method)
    : source_(source),
      duration_(header.shape.duration()),
      on_grid_(method == Method::direct),
      snr_(source.snr * (on_grid_ ? kGridLoss : 1)) {
  if (header.band && sweep_per_dm(*header.band) > 0) sweep_ = sweep_per_dm(*header.band);
  // Gaps may leave a fold only the pulses that add up. Each stretch between them has sidelobes of
  // its own, and they can add up too.
  Count present = header.shape.samples;
  for (const Interval& gap : header.padding) present -= gap.size();
  alias_gain_ =
      static_cast<double>(header.shape.samples) / static_cast<double>(std::max<Count>(1, present));
  const Count gaps = condition != nullptr ? condition->gaps : 0;
  if (gaps > 0) alias_gain_ = std::max(alias_gain_, 1 / (1 - condition->missing));
  sidelobe_gain_ =
      alias_gain_ * static_cast<double>(std::max(std::ssize(header.padding), gaps) + 1);
}

double SourceResponse::in_boxcar_of(const PeakGroup& other) const {
  const double narrowing = source_.width / other.width;
  if (narrowing > 1 && source_.is_unresolved()) {
    return snr_ * std::sqrt(narrowing);
  }
  return snr_ * std::sqrt(std::min({1.0, kWidthSlack * narrowing, kWidthSlack / narrowing}));
}

// The tree's paths stray by a bin or so. The direct search prefers a drift that brings the pulse to
// the middle of a boxcar.
double SourceResponse::drift_error(const PeakGroup& group) const {
  const double by_noise = std::min(1.0, 4.0 / group.snr);
  // With few turns, noise may choose a boxcar that is far narrower than the pulse.
  const double beyond_boxcar = std::max<double>(0, source_.width - group.width);
  return group.width * ((on_grid_ ? 1 : 0.1 + 1.4 / group.width_bins) + by_noise) +
         beyond_boxcar * by_noise;
}

// The source's own curve covers scintillation and narrow-band signals, which fade slowly with DM.
// With no band to go by, a DM that the curve misses is taken to smear the pulse over a turn.
double SourceResponse::at_dm_of(const PeakGroup& other) const {
  const double smear = sweep_ ? std::abs(other.dm - source_.dm) * *sweep_ : 1 / source_.frequency;
  const double window = std::max(source_.width, other.width);
  const double undispersed = in_boxcar_of(other);
  return std::max(snr_at(source_.curve, other.dm) * std::max(snr_, undispersed) / source_.snr,
                  undispersed * window / std::max(window, smear));
}

// A fold with gaps is the whole fold less what the gaps would have held, so however many they are,
// they add no more than their own length.
double SourceResponse::with_gaps(double seconds) const {
  return std::min(sidelobe_gain_ * seconds, alias_gain_ * seconds + (alias_gain_ - 1) * duration_);
}

// Where the difference in the delays has no simple form, the times in the best window are counted.
double SourceResponse::counted_share(const PeakGroup& other, double frequency) const {
  const double window = std::max(source_.width, other.width);
  std::array<double, kCountedTimes> delays{};
  for (int i = 0; i < kCountedTimes; ++i) {
    const double u = (i + 0.5) / kCountedTimes;
    delays[i] = (other.frequency / frequency - 1) * u * duration_ -
                residual_delay(other.best->motion, u, duration_) +
                residual_delay(source_.best->motion, u, duration_);
    delays[i] -= std::floor(delays[i] * source_.frequency) / source_.frequency;
  }
  std::ranges::sort(delays);
  int most = 0;
  for (int first = 0, end = 0; first < kCountedTimes; ++first) {
    const auto delay_at = [&](int i) {
      return i < kCountedTimes ? delays[i] : delays[i - kCountedTimes] + 1 / source_.frequency;
    };
    while (end < first + kCountedTimes && delay_at(end) <= delays[first] + window) ++end;
    most = std::max(most, end - first);
  }
  return std::min(with_gaps(duration_ * most / kCountedTimes) / duration_, 1.0);
}

double SourceResponse::share_in_phase(const PeakGroup& other, double frequency) const {
  if (!source_.is_parabolic || !other.is_parabolic) return counted_share(other, frequency);
  const double window = std::max(source_.width, other.width);
  const double curvature = frequency_drift({std::abs(other.accel - source_.accel)}, 1);
  const double slowest_drift =
      std::abs(other.frequency / frequency - 1) - curvature * duration_ / 2;
  double seconds = duration_;
  if (slowest_drift > 0) seconds = std::min(seconds, with_gaps(window / slowest_drift));
  if (curvature > 0) seconds = std::min(seconds, with_gaps(std::sqrt(8 * window / curvature)));
  return seconds / duration_;
}

bool SourceResponse::has_sidelobe(const PeakGroup& other) const {
  return can_give(in_boxcar_of(other) * share_in_phase(other, source_.frequency), other) &&
         reaches_dm_of(other);
}

bool SourceResponse::reaches_dm_of(const PeakGroup& other) const {
  return can_give(at_dm_of(other), other);
}

bool SourceResponse::is_apart_in_dm(const PeakGroup& other) const {
  const double sweep = std::abs(other.dm - source_.dm) * sweep_.value_or(0);
  return sweep * other.snr > kDmSweepSnr * std::max(source_.width, other.width);
}

bool SourceResponse::lies_at(const PeakGroup& other, double frequency, Count complexity) const {
  return std::abs(other.frequency / frequency - 1) * duration_ <=
         leniency(complexity) * (drift_error(source_) + drift_error(other));
}

bool SourceResponse::has_harmonic(const PeakGroup& other, double loss) const {
  loss = std::max(1.0, loss / alias_gain_);
  return can_give(in_boxcar_of(other) * share_in_phase(other, other.frequency) / loss, other) &&
         can_give(at_dm_of(other) / loss, other);
}

double SourceResponse::sidelobe_reach(double snr, double rate_offset) const {
  const double drift = sidelobe_gain_ * greatest_loss(snr) *
                       std::sqrt(kWidthSlack * source_.width * kWidestDuty / source_.frequency) /
                       duration_;
  return source_.frequency * (drift + rate_offset);
}

double SourceResponse::match_reach(double frequency, Count complexity) const {
  return leniency(complexity) * (frequency * drift_error(source_) + kWidestDuty) / duration_;
}

double SourceResponse::greatest_loss(double snr) const {
  return alias_gain_ * snr_ / least_expected(snr);
}

}  // namespace pleat
