#include "candidates/bursts/periodic_source.hpp"

#include <algorithm>
#include <cmath>

#include "base/maths/likelihood.hpp"
#include "candidates/bursts/track.hpp"
#include "candidates/refine/fold_jobs.hpp"

namespace pleat::bursts {
namespace {

constexpr double kUsualDms = 1000;  // that an unrelated burst may have
constexpr double kLitBinSnr = 4;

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

bool PeriodicSource::is_pulsar() const {
  const Candidate& own = candidate();
  if (!own.refined || own.refined->pulse_snrs.empty())
    return std::isnan(own.log10_arrival_false_alarm);
  Count lit = 0;
  WeightedMean others;
  for (const float snr : own.refined->pulse_snrs) {
    lit += snr >= kSinglePulseSnr ? 1 : 0;
    if (snr < kSinglePulseSnr) others.add(snr);
  }
  return lit == 0 || lit > kMostPulses || static_cast<double>(lit) > others.count ||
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

bool PeriodicSource::has(const Burst& burst) const {
  const double width = train_.ducy * train_.period;
  const double tolerance =
      dm_tolerance(burst.dm.error, dm_error_, std::max(width, burst.width.value), header_);
  if (!(std::abs(burst.dm.value - train_.dm) <= tolerance) ||
      !is_on_pulse(burst.time.value, burst.width.value))
    return false;
  // The pulses of a bright one need no further evidence, and series give none.
  const double turns = header_.shape.duration() / train_.period;
  if (std::isnan(burst.dm.error) || candidate().peak.snr > burst.snr * std::sqrt(turns) / 4)
    return true;
  return is_shown(cost_of(kUsualDms / tolerance) +
                  cost_of(train_.period / (3 * width + 2 * burst.width.value)));
}

}  // namespace pleat::bursts
