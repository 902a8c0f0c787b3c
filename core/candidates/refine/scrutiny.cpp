#include "candidates/refine/scrutiny.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "plan/skew.hpp"
#include "timing/dispersion.hpp"

namespace pleat::refine {
namespace {

constexpr Count kLonePulses = 2;
/// With more turns in a sub-integration, what it holds may be a source that is briefly on.
constexpr double kMostTurnsInPart = 2;
/// The search picks the fold that noise favours, so this much S/N is left even with no source.
constexpr double kChanceSnr = 3;
constexpr double kChanceSnrOfMany = 5;
constexpr double kLeastOfLone = 0.3;   // share of the fold that the lone pulses make up
constexpr double kLeastOfEven = 0.45;  // share of what a steady source would leave
constexpr double kSurePulse = 4.5;     // S/N
constexpr double kLeastOfBest = 1.0 / 3;

constexpr Count kBandParts = 6;  // the best one in so many sub-bands is left out
constexpr Count kFewestSubbands = 8;
/// A pulsar leaves 0.9 of its S/N there, and a third even if one scintle has 70% of its flux. The
/// greater share holds for a candidate that is not surely dispersed.
constexpr Bounds<double> kNarrowbandShare{0.1, 0.25};
constexpr double kNarrowbandNoise = 1.2;

constexpr double kLeastBrighter = 2.5;    // factor in S/N, of a source over its echo
constexpr double kLeastFoldShare = 0.85;  // of the search's S/N

constexpr double kLikelyChance = 0.3;  // of a false alarm

/// Errors from DM 0: under the first it is undispersed, and over the second it is not.
constexpr Bounds<double> kDmErrors{2.5, 3};
/// pc/cm^3. Unless the DM is surely under this, it says too little: many pulsars lie just above.
constexpr double kLowestUsualDm = 25;

/// The S/N without the `count` best parts, or NaN if no others have data.
double snr_without_best(std::span<const Part> all, Count count) {
  std::vector<Part> parts(all.begin(), all.end());
  std::ranges::sort(parts, std::greater(), &Part::signal);
  Part rest;
  for (Count i = count; i < std::ssize(parts); ++i)
    rest = {rest.signal + parts[i].signal, rest.share + parts[i].share};
  return rest.share > 0.01 ? rest.snr() : NAN;
}

/// For a fold of many turns, among which the search finds more by chance.
bool rests_on_lone_pulses(const Refinement& refined) {
  std::vector<float> snrs = refined.pulse_snrs;
  std::erase_if(snrs, [](float snr) { return std::isnan(snr); });
  if (!(refined.single_pulses >= 1 && refined.single_pulses <= kLonePulses) ||
      std::ssize(snrs) <= kLonePulses)
    return false;
  std::ranges::sort(snrs, std::greater());
  const double best = std::accumulate(snrs.begin(), snrs.begin() + kLonePulses, 0.0);
  const double rest = std::accumulate(snrs.begin() + kLonePulses, snrs.end(), 0.0);
  return rest < kChanceSnrOfMany * std::sqrt(snrs.size()) && best > kLeastOfLone * (best + rest);
}

bool is_transient(const Refinement& refined, double duration) {
  const auto parts = static_cast<double>(refined.subint_snrs.size());
  if (duration / refined.period.value > kMostTurnsInPart * (parts + 1))
    return rests_on_lone_pulses(refined);
  const double rest = refined.snr_other_times;
  if (!(rest < kChanceSnr) ||
      rest > kLeastOfEven * refined.snr * std::sqrt(1 - kLonePulses / parts))
    return false;
  // A nuller's third pulse is lost among its empty turns.
  std::vector<float> snrs = refined.subint_snrs;
  std::ranges::sort(snrs, std::greater());
  return snrs[kLonePulses] < std::clamp(kLeastOfBest * snrs[0], kChanceSnr, kSurePulse);
}

/// The tree shifts rows by whole bins, and those roundings can fold a little of a bright source at
/// periods that have nothing to do with its own. An exact fold then finds nothing there.
bool is_echo(const Candidate& candidate, const Findings& findings) {
  const Refinement& refined = candidate.refined.value();
  const Condition* condition = findings.condition(candidate.series);
  const double skew = boxcar_skew(condition != nullptr ? condition->skew : 0, refined.ducy.value);
  return findings.candidates.front().peak.snr > kLeastBrighter * candidate.peak.snr &&
         deviate_of(refined.snr, skew) <
             std::min(kLeastFoldShare * candidate.peak.snr, 2 * kChanceSnr);
}

/// A sweep of under half a sample may be an effect of the pulse's shape, however well it is fitted.
bool is_dispersed(const Measurement& dm, const SeriesHeader& header) {
  return header.band && dm.value > kDmErrors.max * dm.error &&
         dm.value * sweep_per_dm(*header.band) > header.shape.tsamp / 2;
}

bool is_undispersed(const Measurement& dm) {
  return dm.value < kDmErrors.min * dm.error && dm.value + 2 * dm.error < kLowestUsualDm;
}

}  // namespace

void weigh_parts(std::span<const Part> subints, std::span<const Part> subbands,
                 Refinement& refined) {
  for (const Part& part : subints) refined.subint_snrs.push_back(static_cast<float>(part.snr()));
  refined.snr_other_times = snr_without_best(subints, kLonePulses);
  // Flagged sub-bands have next to no noise.
  const Count live = std::ranges::count_if(subbands, [&](const Part& part) {
    return part.share * static_cast<double>(subbands.size()) > 0.1;
  });
  if (live >= kFewestSubbands)
    refined.snr_other_freqs = snr_without_best(subbands, ceil_div(live, kBandParts));
}

void scrutinise(Candidate& candidate, const Findings& findings, const Settings& all) {
  const SiftSettings& settings = all.sift;
  const SeriesHeader& header = findings.header(candidate.series);
  const Refinement& refined = candidate.refined.value();
  if (settings.interference && candidate.reason != kOnLine) {
    const double share =
        is_dispersed(refined.dm, header) ? kNarrowbandShare.min : kNarrowbandShare.max;
    if (refined.snr_other_freqs < share * refined.snr + kNarrowbandNoise &&
        refined.snr > 2 * kChanceSnr) {
      candidate.reason = kNarrowband;
    } else if (is_undispersed(refined.dm)) {
      candidate.reason = kUndispersed;
    } else if (is_dispersed(refined.dm, header)) {
      candidate.reason.clear();
    }
    candidate.interference = !candidate.reason.empty();
  }
  candidate.transient = settings.transients && is_transient(refined, header.shape.duration());
  if (candidate.transient && candidate.reason.empty()) candidate.reason = kFewPulses;
  if (candidate.echo && candidate.reason.empty()) candidate.reason = kVanishes;
  if (settings.harmonics && !candidate.is_flagged() && is_echo(candidate, findings)) {
    candidate.echo = true;
    candidate.reason = kUnconfirmed;
  }
  // A real pulse gains from an exact fold. The best of a search's chance peaks loses.
  // Jerks and orbits are so many that chance passes the threshold there.
  const bool is_faint = refined.snr < all.threshold.snr_min || all.jerk || all.orbit;
  if (settings.noise && !candidate.is_flagged() && is_faint &&
      refined.log10_false_alarm > std::log10(kLikelyChance)) {
    candidate.noise = true;
    candidate.reason = kChance;
  }
}

}  // namespace pleat::refine
