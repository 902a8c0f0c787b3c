#include "clean/series/mains.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

#include "base/maths/likelihood.hpp"
#include "base/maths/spans.hpp"

namespace pleat {
namespace {

constexpr int kTellingHarmonics = 3;
/// Hz. Slower samples average hum away, and would put it among the slow pulsars.
constexpr double kLeastRate = 45;
constexpr double kLowestAlias = 2;  // Hz
/// A pulsar's harmonic has others as strong within this many Hz. Hum stands alone.
constexpr double kSurroundings = 35;
constexpr double kOverSurroundings = 2;
constexpr int kWanderBands = 40;
/// Hz on each side of those, which a notch may reach, and the bands in it.
constexpr double kFlank = 0.4;
constexpr int kFlankBands = kWanderBands / 2;
constexpr Bounds<double> kHarmonics{16, 64};
constexpr double kMostRemoved = 0.2;  // of the spectrum

/// Over the noise's level.
double excess_of(float power, const Interval& band, const NoiseFit& noise) {
  return power / noise.at(static_cast<double>(band.begin));
}

/// Whether its peak is shown, if so many such bands are tried.
bool has_line(const BandPower& power, const Interval& band, const NoiseFit& noise, double bands) {
  return is_shown(excess_of(power.peak, band, noise), bands * static_cast<double>(band.size()));
}

}  // namespace

MainsFinder::MainsFinder(const ConditioningPlan& plan, std::span<const Mains> supplies)
    : plan_(&plan), supplies_(supplies) {
  const double clear = 1 + 8 / plan.shape.duration();  // Hz; a strong line has skirts
  if (plan.coadd_rate() < kLeastRate || clear >= kSurroundings) return;
  for (const Mains& supply : supplies) {
    for (int harmonic = 1; harmonic <= kTellingHarmonics; ++harmonic) {
      const Bounds<double> own = alias_of(reach_of(supply, harmonic));
      ask(own);
      ask({std::max(own.min - kSurroundings, kLowestAlias),
           std::max(own.min - clear, kLowestAlias)});
      const double nyquist = plan.coadd_rate() / 2;
      ask({std::min(own.max + clear, nyquist), std::min(own.max + kSurroundings, nyquist)});
    }
  }
}

void MainsFinder::answer(std::span<const BandPower> powers, const NoiseFit& noise) {
  if (topic_ == Topic::presence) return take_presence(powers, noise);
  if (topic_ == Topic::wander) return take_wander(powers, noise);
  take_harmonics(powers, noise);
}

void MainsFinder::take_presence(std::span<const BandPower> powers, const NoiseFit& noise) {
  const std::vector<Interval> bands = std::exchange(question_, {});
  const std::vector<Bounds<double>> asked = std::exchange(asked_, {});
  double best = 0;
  std::size_t chosen = 0;
  for (std::size_t i = 0; i < bands.size(); i += 3) {
    const auto excess = [&](std::size_t band) {
      return asked[band].min < asked[band].max ? excess_of(powers[band].peak, bands[band], noise)
                                               : 0;
    };
    // Both kinds of mains may alias to one place. Then the lower harmonic is the likelier.
    const auto harmonic = static_cast<double>(i / 3 % kTellingHarmonics + 1);
    if (asked[i].min < kLowestAlias ||
        !is_shown_in_series(excess(i), kTellingHarmonics * static_cast<double>(bands[i].size())) ||
        excess(i) / harmonic <= best ||
        excess(i) < kOverSurroundings * std::max(excess(i + 1), excess(i + 2))) {
      continue;
    }
    best = excess(i) / harmonic;
    chosen = i;
    strongest_ = harmonic;
  }
  if (best == 0) return;
  const Mains& supply = supplies_[chosen / 3 / kTellingHarmonics];
  found_ = supply;
  found_.power = best * strongest_;
  // Dedispersion only weakens hum, so what it strengthens is a pulsar.
  if (found_.power > kOverSurroundings * supply.power) return;
  const std::size_t first = chosen - chosen % (3 * std::size_t{kTellingHarmonics});
  may_be_source_ =
      std::isinf(supply.power) && !has_line(powers[first], bands[first], noise, kTellingHarmonics);
  topic_ = Topic::wander;
  const Bounds<double> reach = reach_of(supply, strongest_);
  const auto ask_across = [&](double from, double to, int count) {
    for (int band = 0; band < count; ++band)
      ask({std::lerp(from, to, 1.0 * band / count), std::lerp(from, to, (band + 1.0) / count)});
  };
  ask_across(reach.min - kFlank, reach.min, kFlankBands);
  ask_across(reach.min, reach.max, kWanderBands);
  ask_across(reach.max, reach.max + kFlank, kFlankBands);
}

void MainsFinder::take_wander(std::span<const BandPower> powers, const NoiseFit& noise) {
  const std::vector<Interval> bands = std::exchange(question_, {});
  const std::vector<Bounds<double>> asked = std::exchange(asked_, {});
  const std::span within = powers.subspan(kFlankBands, kWanderBands);
  const auto top = std::ranges::max_element(within, {}, &BandPower::peak);
  const Bounds<double> middle = asked[kFlankBands + (top - within.begin())];
  const double wander_step = (middle.max - middle.min) / strongest_;
  const double resolution = 2 / plan_->shape.duration() / strongest_ + wander_step;

  // Lines that touch, by the frequencies of their fundamentals.
  std::vector<Bounds<double>> runs;
  for (std::size_t i = 0; i < bands.size(); ++i) {
    if (&powers[i] != &*top &&
        (powers[i].peak < 1e-3 * top->peak || !has_line(powers[i], bands[i], noise, kWanderBands)))
      continue;
    const Bounds<double> own{asked[i].min / strongest_, asked[i].max / strongest_};
    if (runs.empty() || own.min > runs.back().max + 2 * resolution) runs.push_back(own);
    runs.back().max = own.max;
  }
  const auto is_steady = [&](const Bounds<double>& own, double step) {
    return own.max - own.min < 2 * resolution + step;
  };
  // A supply passes through all the frequencies between its extremes, and its sidebands come in
  // pairs. So one steady line that stands apart is something else.
  if (runs.size() == 2) {
    const bool is_above = runs[0].max >= middle.max / strongest_;
    if (const auto other = runs.begin() + (is_above ? 1 : 0);
        is_steady(*other, kFlank / kFlankBands)) {
      (is_above ? free_.max : free_.min) =
          is_above ? other->min - resolution : other->max + resolution;
      runs.erase(other);
    }
  }
  const Bounds<double> wander{
      std::max(runs.front().min, asked[kFlankBands].min / strongest_),
      std::min(runs.back().max, asked[kFlankBands + kWanderBands].min / strongest_)};
  // A supply is steered to its nominal frequency, and never holds another for long.
  if (may_be_source_ && is_steady(wander, wander_step) &&
      std::abs(std::midpoint(wander.min, wander.max) - found_.nominal) > resolution)
    return;
  found_.wander = wander;
  topic_ = Topic::harmonics;
  const auto harmonics = static_cast<int>(
      std::clamp(plan_->coadd_rate() / found_.nominal, kHarmonics.min, kHarmonics.max));
  for (int harmonic = 1; harmonic <= harmonics; ++harmonic)
    ask({harmonic * wander.min, harmonic * wander.max});
}

void MainsFinder::take_harmonics(std::span<const BandPower> powers, const NoiseFit& noise) {
  const std::vector<Interval> bands = std::exchange(question_, {});
  const double duration = plan_->shape.duration();
  const double nyquist = plan_->coadd_rate() / 2;
  const double steady = std::min(2.0, duration / 32);  // seconds in which hum hardly changes
  double removed = 0;                                  // Hz
  for (std::size_t i = 0; i < bands.size(); ++i) {
    const auto draws = static_cast<double>(bands[i].size()) / plan_->oversampling();
    const double excess = (excess_of(powers[i].mean, bands[i], noise) - 1) * draws;
    if (!has_line(powers[i], bands[i], noise, static_cast<double>(bands.size())) &&
        excess < 6 + 6 * std::sqrt(draws))
      continue;
    // Straight lines between coadds leave an image of the line beyond their Nyquist frequency. And
    // harmonics that reach near it may go on.
    const double image = std::pow(asked_[i].max / (plan_->coadd_rate() - asked_[i].max), 4);
    is_resolved_ &=
        asked_[i].max < nyquist / 2 && image * excess_of(powers[i].peak, bands[i], noise) < 1;
    // A line that wanders has skirts, which stand further above the noise if it is strong.
    const double skirts =
        std::max(excess, 1.0) / (5 * std::pow(std::numbers::pi * duration * steady * steady, 2));
    const double margin = std::pow(skirts, 1.0 / 6) + 2 / duration;
    const auto harmonic = static_cast<double>(i + 1);
    const Bounds<double> own = alias_of(asked_[i]);
    const Bounds<double> line = alias_of({std::max(asked_[i].min - margin, harmonic * free_.min),
                                          std::min(asked_[i].max + margin, harmonic * free_.max)});
    if (own.min < kLowestAlias ||
        (removed > 0 && removed + line.max - line.min > kMostRemoved * nyquist))
      continue;
    lines_.push_back({std::max(line.min, kLowestAlias / 2), line.max});
    lines_ = in_order_and_apart(std::move(lines_));
    removed += line.max - line.min;
  }
}

void MainsFinder::ask(Bounds<double> hz) {
  asked_.push_back(hz);
  question_.push_back(plan_->bins_of(alias_of(hz)));
}

Bounds<double> MainsFinder::alias_of(Bounds<double> hz) const {
  const double rate = plan_->coadd_rate();
  const double centre = std::abs(std::remainder((hz.min + hz.max) / 2, rate));
  const double half = (hz.max - hz.min) / 2;
  return {std::max(centre - half, 0.0), std::min(centre + half, rate / 2)};
}

Bounds<double> MainsFinder::reach_of(const Mains& supply, double harmonic) const {
  const double blur = 1 / plan_->shape.duration();
  return {harmonic * supply.wander.min - blur, harmonic * supply.wander.max + blur};
}

}  // namespace pleat
