#include "timing/known_motion.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "base/errors.hpp"
#include "timing/source_clock.hpp"

namespace pleat {
namespace {

constexpr double kStepsInChange = 128;
constexpr double kMostDelaySteps = 1 << 22;

/// Since the nearest periastron, at `time` seconds after the orbit's epoch.
double orbital_turns(const KeplerOrbit& orbit, double time) {
  const double turns = time / orbit.period * (1 - orbit.period_rate * time / orbit.period / 2);
  return turns - std::round(turns);
}

/// The light's path across the orbit, and the pulsar's clock in it. In seconds.
double orbital_delay(const KeplerOrbit& orbit, double time) {
  const double mean = 2 * std::numbers::pi * orbital_turns(orbit, time);
  const double e = orbit.eccentricity;
  double anomaly = mean + std::copysign(0.85 * e, mean);
  constexpr int kMostSteps = 100;
  for (int i = 0; i < kMostSteps; ++i) {
    const double step = (anomaly - e * std::sin(anomaly) - mean) / (1 - e * std::cos(anomaly));
    anomaly -= step;
    if (std::abs(step) < 1e-11) break;
  }
  const double periastron = orbit.periastron + orbit.periastron_rate * time;
  return (orbit.size + orbit.size_rate * time) *
             (std::sin(periastron) * (std::cos(anomaly) - e) +
              std::cos(periastron) * std::sqrt(1 - e * e) * std::sin(anomaly)) +
         orbit.gamma * std::sin(anomaly);
}

/// Five points, so that the step can be long enough for rounding not to matter.
double rate_at(const auto& delay, double time, double step) {
  return 1 + (8 * (delay(time + step) - delay(time - step)) - delay(time + 2 * step) +
              delay(time - 2 * step)) /
                 (12 * step);
}

}  // namespace

KnownMotion::KnownMotion(double mjd, double duration, std::optional<Barycentre> earth,
                         TimingModel model, double lag)
    : mjd_(mjd),
      duration_(duration),
      earth_(std::move(earth)),
      model_(std::move(model)),
      lag_(lag) {}

double KnownMotion::to_barycentre(double time) const {
  return earth_ ? earth_->delay(time) : 0;
}

// The orbit's delay is that of the time at which the pulse left, so dispersion comes off first.
double KnownMotion::to_source(double time) const {
  constexpr int kRounds = 5;
  const KeplerOrbit& orbit = model_.orbit;
  const double to_centre = to_barycentre(time) - lag_;
  double delay = 0;
  for (int round = 0; round < kRounds && orbit.period > 0; ++round)
    delay = orbital_delay(orbit, (mjd_ - orbit.epoch) * kSecondsInDay + time + to_centre - delay);
  return to_centre - delay;
}

double KnownMotion::quickest_change() const {
  const KeplerOrbit& orbit = model_.orbit;
  const double in_orbit = orbit.period * std::pow(1 - orbit.eccentricity, 1.5);
  return std::min(earth_ ? kSecondsInDay : HUGE_VAL, in_orbit > 0 ? in_orbit : HUGE_VAL);
}

Dating KnownMotion::dating() const {
  const double middle = duration_ / 2;
  const double step = std::min(quickest_change(), kSecondsInDay) / 1000;
  return {mjd_ + (middle + to_barycentre(middle)) / kSecondsInDay,
          rate_at([&](double time) { return to_barycentre(time); }, middle, step),
          rate_at([&](double time) { return to_source(time); }, middle, step)};
}

TimingModel KnownMotion::spin_now() const {
  return at_epoch(model_, mjd_ + (duration_ / 2 + to_source(duration_ / 2)) / kSecondsInDay);
}

double KnownMotion::apparent_period() const {
  return 1 / (spin_now().f0 * dating().source_rate);
}

std::function<double(double)> KnownMotion::clock() const {
  const double middle = duration_ / 2;
  const double at_middle = middle + to_source(middle);
  const double rate = dating().source_rate;
  const TimingModel spin = spin_now();
  // Turns since the middle, in the seconds that they then take.
  const auto since_middle = [*this, at_middle, rate, spin](double time) {
    const double t = time + to_source(time) - at_middle;
    const double slowing =
        spin.f0 > 0 ? t * (spin.f1 / 2 + t * (spin.f2 / 6 + t * spin.f3 / 24)) / spin.f0 : 0;
    return t * (1 + slowing) / rate;
  };
  return [since_middle, at_start = since_middle(0)](double time) {
    return since_middle(time) - at_start;
  };
}

KnownDelays KnownMotion::delays() const {
  KnownDelays known{.step = std::min(quickest_change(), duration_) / kStepsInChange,
                    .cycle = quickest_change()};
  if (duration_ / known.step > kMostDelaySteps)
    throw LimitError("the data span too many orbits to follow; search them in parts");

  const auto own_time = clock();
  known.seconds.resize(static_cast<std::size_t>(duration_ / known.step) + 4);
  for (std::size_t i = 0; i < known.seconds.size(); ++i) {
    const double time = (static_cast<double>(i) - 1) * known.step;
    known.seconds[i] = time - own_time(time);
    if (i == 0) continue;
    known.greatest_rate = std::max(known.greatest_rate,
                                   std::abs(known.seconds[i] - known.seconds[i - 1]) / known.step);
  }
  return known;
}

TimingModel at_epoch(TimingModel model, double epoch) {
  const double t = (epoch - std::exchange(model.epoch, epoch)) * kSecondsInDay;
  if (model.position) model.position = moved(*model.position, model.drift, t / kSecondsInDay);
  model.f0 += t * (model.f1 + t * (model.f2 / 2 + t * model.f3 / 6));
  model.f1 += t * (model.f2 + t * model.f3 / 2);
  model.f2 += t * model.f3;
  return model;
}

KeplerOrbit at_epoch(KeplerOrbit orbit, double epoch) {
  const double time = (epoch - orbit.epoch) * kSecondsInDay;
  const double turns = orbital_turns(orbit, time);
  orbit.period += orbit.period_rate * time;
  orbit.size += orbit.size_rate * time;
  orbit.periastron += orbit.periastron_rate * time;
  orbit.epoch = epoch - turns * orbit.period / kSecondsInDay;
  return orbit;
}

Motion motion_like(const KnownDelays& delays, double duration) {
  const double half = duration / 2;
  const double middle = interpolated(delays.seconds, delays.step, half);
  const double end = interpolated(delays.seconds, delays.step, duration);
  return {kSpeedOfLight * (end - 2 * middle) / (half * half),
          3 * kSpeedOfLight * end / (half * half * half)};
}

double smearing_of(const KnownDelays& delays, double duration) {
  const double slope = interpolated(delays.seconds, delays.step, duration) / duration;
  Bounds<double> departure;
  for (std::size_t i = 1; i + 2 < delays.seconds.size(); ++i) {
    const double own = delays.seconds[i] - slope * (static_cast<double>(i) - 1) * delays.step;
    departure = {std::min(departure.min, own), std::max(departure.max, own)};
  }
  return departure.max - departure.min;
}

}  // namespace pleat
