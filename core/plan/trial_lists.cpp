#include "plan/trial_lists.hpp"

#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "plan/orbit_trials.hpp"
#include "timing/dispersion.hpp"
#include "timing/resampling.hpp"
#include "timing/source_clock.hpp"

namespace pleat {
namespace {

/// So that 3 steps of 0.1 print as 0.3.
double tidied(double value) {
  return std::round(value * 1e9) / 1e9 + 0.0;
}

double rounded_down_to_two_digits(double value) {
  const double unit = std::pow(10.0, std::floor(std::log10(value)) - 1);
  return std::floor(value / unit) * unit;
}

void require_few_trials(double count, Count most, const char* what) {
  if (count > static_cast<double>(most)) {
    throw LimitError(
        "over {} {} are needed, which is the limit; narrow them, or give a larger step", most,
        what);
  }
}

std::vector<double> evenly_spaced(double first, double step, double count, Count most,
                                  const char* what) {
  require_few_trials(count, most, what);
  std::vector<double> values(static_cast<std::size_t>(count));
  for (Count i = 0; i < std::ssize(values); ++i) {
    values[i] = tidied(first + static_cast<double>(i) * step);
  }
  return values;
}

std::vector<double> explicit_trials(const TrialSpan& span, Count most, const char* what) {
  const double step = span.step.value();
  return evenly_spaced(span.min, step, std::floor((span.max - span.min) / step + 1e-6) + 1, most,
                       what);
}

/// With the span's own step, or else one of at most `widest`.
std::vector<double> spaced_within(const TrialSpan& span, double widest, const char* what) {
  if (span.step) return explicit_trials(span, kMaxMotions, what);
  if (span.min == span.max) return {span.min};

  const double greatest = std::max(-span.min, span.max);
  if (span.min > 0 || span.max < 0) {
    const double count = std::ceil((span.max - span.min) / widest);
    const double step = (span.max - span.min) / count;
    return evenly_spaced(span.min + step / 2, step, count, kMaxMotions, what);
  }
  const double step = greatest / (std::max(0.0, std::ceil(greatest / widest - 0.5)) + 0.5);
  const auto steps_to = [&](double end) { return std::ceil(end / step - 0.5 - 1e-9); };
  const double below = steps_to(-span.min);
  return evenly_spaced(-below * step, step, below + 1 + steps_to(span.max), kMaxMotions, what);
}

}  // namespace

double channel_smearing(const Band& band, double dm) {
  const double middle = (band.lowest + band.highest) / 2;
  return dm * delay_per_dm(middle, middle + band.channel_width);
}

TrialSpan default_dms(const Band& band, double duration, double reach) {
  const double most = std::min(reach, duration / 10 / sweep_per_dm(band));
  return {.max = rounded_down_to_two_digits(most)};
}

std::vector<double> dm_trials(const TrialSpan& span, const Band& band, double smearing) {
  if (span.step) return explicit_trials(span, kMaxDmTrials, "DM trials");
  std::vector<double> dms{span.min};
  while (true) {
    const double allowed = std::max(smearing, channel_smearing(band, dms.back()));
    const double step = rounded_down_to_two_digits(allowed / sweep_per_dm(band));
    if (!(dms.back() + step / 2 < span.max)) return dms;
    dms.push_back(std::min(tidied(dms.back() + step), span.max));
    require_few_trials(static_cast<double>(dms.size()), kMaxDmTrials, "DM trials");
  }
}

std::vector<double> accel_trials(const TrialSpan& span, double duration, double smearing) {
  const double greatest = std::max(-span.min, span.max);
  if (frequency_drift({greatest}, duration) > kMaxFrequencyDrift) {
    throw LimitError("over {:g} s of data, accelerations are limited to {:.3g} m/s^2", duration,
                     accel_for_drift(kMaxFrequencyDrift, duration));
  }
  return spaced_within(span, accel_for_offset(smearing, duration), "acceleration trials");
}

std::vector<double> jerk_trials(const TrialSpan& span, double duration, double smearing) {
  const double most = kMaxFrequencyDrift / 2 / greatest_rate({.jerk = 1}, duration);
  if (std::max(-span.min, span.max) > most)
    throw LimitError("over {:g} s of data, jerks are limited to {:.3g} m/s^3", duration, most);
  return spaced_within(span, jerk_for_offset(smearing, duration), "jerk trials");
}

std::vector<Motion> motion_trials(const Settings& settings, double duration, double smearing) {
  if (settings.orbit) {
    if (settings.accel || settings.jerk)
      throw InputError("an orbit has its own acceleration and jerk; give --orbit without them");
    return orbit_trials(*settings.orbit, duration, kOrbitError * smearing);
  }
  const auto accels = accel_trials(settings.accel.value_or(TrialSpan()), duration, smearing);
  const auto jerks = jerk_trials(settings.jerk.value_or(TrialSpan()), duration, smearing);
  require_few_trials(static_cast<double>(accels.size() * jerks.size()), kMaxMotions,
                     "trials of acceleration and jerk");
  std::vector<Motion> motions;
  motions.reserve(accels.size() * jerks.size());
  for (const double accel : accels) {
    for (const double jerk : jerks) motions.push_back({accel, jerk});
  }
  return motions;
}

}  // namespace pleat
