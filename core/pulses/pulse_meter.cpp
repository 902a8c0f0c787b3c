#include "pulses/pulse_meter.hpp"

#include <algorithm>
#include <cmath>

#include "base/maths/likelihood.hpp"
#include "pulses/heights.hpp"

namespace pleat::pulses {
namespace {

constexpr double kBoxcarWidths = 1.15;  // of the width at half maximum: best for a Gaussian
// In boxcars from the middle.
constexpr double kNearLevel = 1;
constexpr double kFarLevel = 3.5;
constexpr double kLeastCover = 0.5;  // share of the boxcar that must have data
constexpr double kNoisePlaces = 4096;

/// The S/N of a typical pulse from which an empty turn can be told.
constexpr double kTellingSnr = 4;

}  // namespace

PulseFilter::PulseFilter(const PulseTrain& train, double tsamp)
    : half_(std::min(std::max(kBoxcarWidths * train.ducy * train.period, tsamp), train.period / 2) /
            2),
      near_(std::max(half_, std::min(kNearLevel * width(), train.period / 4))),
      far_(std::min(kFarLevel * width(), train.period / 2)) {}

PulseFilter::Reading PulseFilter::at(const RunningSum& sums, double tsamp, double time) const {
  const auto between = [&](double from, double to) {
    return sums.between((time + from) / tsamp, (time + to) / tsamp);
  };
  const RunningSum::Part on = between(-half_, half_);
  const RunningSum::Part off = between(-far_, -near_) + between(near_, far_);
  if (std::min(on.count, off.count) < kLeastCover * width() / tsamp) return {};
  return {on.mean() - off.mean(), 1 / (1 / on.count + 1 / off.count)};
}

PulseMeter::PulseMeter(const Trace& trace, const PulseTrain& train, RunningSum sums)
    : sums_(std::move(sums)), tsamp_(trace.tsamp), filter_(train, trace.tsamp) {
  // A broad pulse leaves no phase free. What its turns have in common then drops out of the
  // difference between two, and its variations count as noise.
  const double share = filter_.width() / train.period;
  const bool is_broad = share > 0.5 / (kFarLevel + 1.5);
  const double places = std::min(kNoisePlaces, trace.length() / filter_.width());
  // Odd turns may differ from even ones, if the true period is twice as long.
  const double lag = (trace.length() > 8 * train.period ? 2 : 1) * train.period;
  const auto scaled = [&](double time) {
    const PulseFilter::Reading own = at(time);
    return own.weight > 0 ? own.height * std::sqrt(own.weight) : NAN;
  };
  std::vector<double> noise;
  for (Count i = 0; i < static_cast<Count>(places); ++i) {
    // Uneven, so as not to keep step with the pulses.
    const auto place = static_cast<double>(i);
    const double time = (place + std::fmod(place * 0.618034, 0.5)) / places * trace.length();
    if (is_broad) {
      noise.push_back((scaled(time) - scaled(time + lag)) / std::sqrt(2));
    } else if (std::abs(turns_from_pulse(train, time, trace.frame)) > (kFarLevel + 1) * share) {
      noise.push_back(scaled(time));
    }
  }
  std::erase_if(noise, [](double own) { return std::isnan(own); });
  double squares = 0;
  double cubes = 0;
  for (const double own : noise) {
    squares += own * own;
    cubes += own * own * own;
  }
  if (!is_broad) skew_ = cubes * std::sqrt(noise.size()) / std::pow(squares, 1.5);
  sigma_ = robust_sigma(std::move(noise));
}

double PulseMeter::snr(const PulseFilter::Reading& reading) const {
  return reading.weight > 0 && sigma_ > 0 ? reading.height * std::sqrt(reading.weight) / sigma_
                                          : NAN;
}

std::vector<float> PulseMeter::snrs(const Trace& trace, const PulseTrain& train) const {
  return at_each_pulse(trace, train, [&](double time) { return static_cast<float>(snr_at(time)); });
}

std::vector<OtherPulse> PulseMeter::other_pulses(const Trace& trace,
                                                 const PulseTrain& train) const {
  const double width = filter_.width();
  const double least = least_shown(trace.length() / width);
  std::vector<std::pair<double, double>> peaks;  // times and S/Ns
  for (Count i = 0; i < static_cast<Count>(4 * trace.length() / width); ++i) {
    const double time = static_cast<double>(i) * width / 4;
    const double own = snr_at(time);
    // A boxcar shares three quarters of its noise with the next.
    if (own < least / 2) ++i;
    if (!(own > least)) continue;
    if (peaks.empty() || time - peaks.back().first > 2 * width) peaks.emplace_back(time, own);
    if (own > peaks.back().second) peaks.back() = {time, own};
  }
  std::vector<OtherPulse> others;
  for (const auto& [time, own] : peaks) {
    const double turns = turns_from_pulse(train, time, trace.frame);
    if (std::abs(turns) * train.period > 2 * width)
      others.push_back({turns - std::floor(turns), own});
  }
  std::ranges::sort(others, {}, &OtherPulse::phase);
  return others;
}

void describe_pulses(std::span<const float> snrs, Refinement& refined) {
  const Count run = std::max<Count>(1, ceil_div(std::ssize(snrs), kMostListedPulses));
  refined.pulse_snrs.assign(ceil_div(std::ssize(snrs), run), NAN);
  double turns = 0;
  double sum = 0;
  double power = 0;
  double sure = 0;
  for (Count i = 0; i < std::ssize(snrs); ++i) {
    const float snr = snrs[i];
    if (std::isnan(snr)) continue;
    refined.pulse_snrs[i / run] = std::fmax(refined.pulse_snrs[i / run], snr);
    turns += 1;
    sum += snr;
    power += snr * snr - 1;
    sure += snr >= kSinglePulseSnr;
  }
  if (turns == 0) return;
  refined.single_pulses = sure;
  if (sure > 0 && sum > 0 && power > kTellingSnr * sum) refined.empty_turns = empty_share(snrs);
}

}  // namespace pleat::pulses
