#include "candidates/bursts/periodic_source.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/maths/likelihood.hpp"
#include "candidates/bursts/track.hpp"
#include "candidates/refine/fold_jobs.hpp"
#include "pulses/trace.hpp"

namespace pleat::bursts {
namespace {

constexpr double kUsualDms = 1000;  // that an unrelated burst may have
constexpr double kUsualSpread = 4;  // factor, of the heights and widths of ordinary pulses
constexpr double kLitBinSnr = 4;
constexpr Count kFewPulses = 8;        // which are each worth a look, even if most turns have one
constexpr double kRestingShare = 0.6;  // of its S/N, at most, in the other turns

}  // namespace

double dm_tolerance(double error, double other_error, double width, const SeriesHeader& header) {
  // Without an error, it is the DM of a series, which noise chose.
  const double widths = std::isnan(error) || std::isnan(other_error) ? 4 : 0.5;
  return 3.5 * std::hypot(std::fmax(error, 0), std::fmax(other_error, 0)) +
         widths * width / widest_sweep(header);
}

PeriodicSource::PeriodicSource(const Findings& findings, Count place)
    : findings_(findings), place_(place), header_(findings.header(candidate().series)) {
  const Candidate& own = candidate();
  train_ = own.refined ? refine::guess_from(*own.refined)
                       : PulseTrain{own.peak.period, header_.dm.value_or(0), own.motion,
                                    own.peak.phase(), own.peak.duty_cycle()};
  dm_error_ = own.refined ? own.refined->dm.error : NAN;
}

std::vector<PeriodicSource> PeriodicSource::all_in(const Findings& findings) {
  std::vector<PeriodicSource> sources;
  for (Count place = 0; place < std::ssize(findings.candidates); ++place) {
    if (findings.candidates[place].standing() < 2) sources.emplace_back(findings, place);
  }
  return sources;
}

bool is_pulsar(const Candidate& own) {
  if (!own.refined || own.refined->pulse_snrs.empty())
    return std::isnan(own.log10_arrival_false_alarm);
  if (std::ssize(own.refined->pulse_snrs) <= kFewPulses) return false;
  Count lit = 0;
  WeightedMean others;
  for (const float snr : own.refined->pulse_snrs) {
    lit += snr >= kSinglePulseSnr ? 1 : 0;
    if (snr < kSinglePulseSnr) others.add(snr);
  }
  return lit == 0 || lit > kMostPulses ||
         (lit > kFewPulses && static_cast<double>(lit) > others.count) ||
         others.sum > kUsualSnrMin * std::sqrt(others.count);
}

bool PeriodicSource::is_on_pulse(double time, double width) const {
  const double turns = pulses::turns_from_pulse(train_, time, frame_of(header_));
  if (std::abs(turns) < 1.5 * train_.ducy + width / train_.period) return true;
  // It may have further components.
  if (!candidate().refined || candidate().refined->profile.empty()) return false;
  const std::vector<float>& profile = candidate().refined->profile;
  const auto bins = static_cast<double>(profile.size());
  return profile[static_cast<std::size_t>((turns + train_.phase + 2) * bins) % profile.size()] >
         kLitBinSnr;
}

// The DM of a series is only as good as the wider of the two pulses makes it.
double PeriodicSource::dm_reach(const Burst& burst) const {
  const double width = std::isnan(dm_error_) ? train_.ducy * train_.period : 0;
  return dm_tolerance(burst.dm.error, dm_error_, std::max(width, burst.width.value), header_);
}

double PeriodicSource::window_for(const Burst& burst) const {
  return std::min(3 * train_.ducy + 2 * burst.width.value / train_.period, 1.0);
}

double PeriodicSource::excess_of(const Burst& burst) const {
  const double usual = candidate().peak.snr / std::sqrt(header_.shape.duration() / train_.period);
  // A faint one shows only where noise adds to it.
  return burst.snr /
         std::max(kUsualSpread * usual, usual + findings_.burst_search.value().shown_snr());
}

bool PeriodicSource::is_ordinary(const Burst& burst) const {
  return excess_of(burst) < 1 && kUsualSpread * burst.width.value > train_.ducy * train_.period;
}

bool PeriodicSource::has(const Burst& burst) const {
  if (!(std::abs(burst.dm.value - train_.dm) <= dm_reach(burst)) ||
      !is_on_pulse(burst.time.value, burst.width.value))
    return false;
  if (std::isnan(burst.dm.error)) return true;  // a series gives no more evidence
  if (is_ordinary(burst)) return true;
  // Pulsars have giant pulses, but the brighter the fewer.
  return is_shown(
      cost_of(kUsualDms / (2 * dm_reach(burst))) + cost_of(1 / window_for(burst)),
      static_cast<double>(place_ + 1) * (is_pulsar() ? std::max(excess_of(burst), 1.0) : 1));
}

double PeriodicSource::places_for(const Burst& burst) const {
  const double dms = 2 * dm_reach(burst) * widest_sweep(header_) / burst.width.value;
  return header_.shape.duration() * window_for(burst) / burst.width.value * std::max(dms, 1.0) *
         burst.band_trials;
}

bool PeriodicSource::rests_on(const Burst& burst) const {
  if (!candidate().refined) return false;
  WeightedMean turns;
  double best = 0;
  for (const float snr : candidate().refined->pulse_snrs) {
    if (!std::isnan(snr)) turns.add(snr);
    best = std::fmax(best, snr);
  }
  const double rest = (turns.sum - best) / std::sqrt(turns.count - 1);
  if (!(rest < std::min(kSinglePulseSnr, kRestingShare * turns.sum / std::sqrt(turns.count))))
    return false;

  const Track track = Track::of(burst, header_);
  const Bounds<double> times = track.times_at(train_.dm, track.lags);
  const double middle = std::midpoint(times.min, times.max);
  const double nearest =
      middle - pulses::turns_from_pulse(train_, middle, frame_of(header_)) * train_.period;
  return track.snr_in({.time = nearest, .dm = train_.dm, .width = train_.ducy * train_.period}) >
         best;
}

}  // namespace pleat::bursts
