#include "candidates/judge.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/maths/spans.hpp"
#include "candidates/refine/parts.hpp"
#include "candidates/sift/groups.hpp"
#include "plan/skew.hpp"
#include "timing/dispersion.hpp"

namespace pleat {
namespace {

using refine::kLonePulses;

/// With more turns in a sub-integration, what it holds may be a source that is briefly on.
constexpr double kMostTurnsInPart = 2;
/// The search picks the fold that noise favours, so this much S/N is left even with no source.
constexpr double kChanceSnr = 3;
constexpr double kChanceSnrOfMany = 5;
constexpr double kLeastOfLone = 0.3;   // share of the fold that the lone pulses make up
constexpr double kLeastOfEven = 0.45;  // share of what a steady source would leave
constexpr double kSurePulse = 4.5;     // S/N
constexpr double kLeastOfBest = 1.0 / 3;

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

constexpr double kLineMargin = 0.5;  // in units of 1/duration

/// Noise moves the best DM of a wide pulse. Up to this DM, it counts as 0 if the S/N there is less
/// by no more than kSnrScatter.
constexpr float kNearlyZeroDm = 5;
constexpr float kSnrScatter = 1;
/// A candidate that keeps this share of its S/N at the highest DM searched has no measured DM.
constexpr float kUnresolvedShare = 0.8F;

bool is_on_line(const std::vector<Bounds<double>>& lines, double frequency, double margin) {
  const auto line = std::partition_point(lines.begin(), lines.end(),
                                         [&](const auto& l) { return l.max < frequency - margin; });
  return line != lines.end() && line->min <= frequency + margin;
}

bool peaks_at_dm_0(const Candidate& candidate, double dm, const std::vector<float>& searched) {
  if (dm > kNearlyZeroDm || searched.empty() || searched.front() > 0) return false;
  float best = 0;
  for (const auto& point : candidate.snr_by_dm) best = std::max(best, point.second);
  const float at_zero = snr_at(candidate.snr_by_dm, 0);
  return at_zero > 0 && at_zero >= best - kSnrScatter &&
         snr_at(candidate.snr_by_dm, searched.back()) < kUnresolvedShare * best;
}

}  // namespace

Judge::Judge(const Findings& findings, const Settings& settings)
    : findings_(findings),
      settings_(settings),
      lines_(in_order_and_apart(findings.lines)),
      dms_(dms_by_range(findings)) {}

Verdict Judge::operator()(const Candidate& candidate) const {
  const SiftSettings& asked = settings_.sift;
  const bool is_stack = findings_.kind == FindingsOf::stack;
  Verdict verdict;
  const auto doubt = [&](bool holds, Reason reason) {
    if (holds) verdict = verdict.with(reason);
  };
  if (const auto reason = interference(candidate, candidate.refined && asked.folds && !is_stack))
    doubt(asked.interference, *reason);
  if (!candidate.refined || !(asked.folds || is_stack)) return verdict;

  const Refinement& refined = *candidate.refined;
  const double duration = findings_.header(candidate.series).shape.duration();
  const auto is_unflagged = [&] {
    return verdict.is_clear() && !candidate.harmonic && candidate.known.empty();
  };
  doubt(asked.transients && refined.rests_on_one_epoch, Reason::one_epoch);
  doubt(asked.transients && !is_stack && is_transient(refined, duration), Reason::few_pulses);
  doubt(refined.vanishes, Reason::explained);
  doubt(asked.harmonics && !is_stack && is_unflagged() && is_echo(candidate, findings_),
        Reason::unconfirmed);
  // A real pulse gains from an exact fold. The best of a search's chance peaks loses. Jerks, orbits
  // and a stack's trials are so many that chance passes the threshold there.
  const bool is_faint =
      refined.snr < settings_.threshold.snr_min || settings_.jerk || settings_.orbit || is_stack;
  doubt(asked.noise && is_unflagged() && is_faint &&
            refined.log10_false_alarm > std::log10(kLikelyChance),
        Reason::chance);
  return verdict;
}

std::optional<Reason> Judge::interference(const Candidate& candidate, bool by_fold) const {
  const SeriesHeader& header = findings_.header(candidate.series);
  if (is_on_line(lines_, 1 / candidate.peak.period, kLineMargin / header.shape.duration()))
    return Reason::on_line;
  if (by_fold) {
    const Refinement& refined = candidate.refined.value();
    const bool dispersed = is_dispersed(refined.dm, header);
    const double share = dispersed ? kNarrowbandShare.min : kNarrowbandShare.max;
    if (refined.snr_other_freqs < share * refined.snr + kNarrowbandNoise &&
        refined.snr > 2 * kChanceSnr)
      return Reason::narrowband;
    if (is_undispersed(refined.dm)) return Reason::undispersed;
    if (dispersed) return std::nullopt;
  }
  const Count range = candidate.peak.range;
  if (header.dm && range < std::ssize(dms_) && peaks_at_dm_0(candidate, *header.dm, dms_[range]))
    return Reason::undispersed;
  return std::nullopt;
}

}  // namespace pleat
