#include "candidates/judge.hpp"

#include <algorithm>
#include <cmath>

#include "base/maths/likelihood.hpp"
#include "base/maths/spans.hpp"
#include "candidates/sift/groups.hpp"
#include "pulses/echoes.hpp"

namespace pleat {
namespace {

constexpr double kLikelyChance = 0.3;  // of a false alarm
constexpr double kLikelyPolishedChance = 0.1;

/// The tree shifts rows by whole bins, and those roundings can fold a little of a bright source at
/// periods that have nothing to do with its own. An exact fold then loses more than noise could.
bool is_echo(const Candidate& candidate, const Findings& findings) {
  const double seen = candidate.peak.snr;
  const double folded = candidate.refined.value().snr;
  return seen < pulses::kModelError * findings.candidates.front().peak.snr &&
         is_shown(gain_of(seen - folded));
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

/// Harmonics of hum that are each too faint to be removed may still add up to a peak.
bool is_hum(const Findings& findings, Count series, double frequency, double margin) {
  const Condition* condition = findings.condition(series);
  if (condition == nullptr || condition->mains == 0) return false;
  const double harmonic = std::round(frequency / condition->mains);
  return frequency >= harmonic * condition->mains_min - margin &&
         frequency <= harmonic * condition->mains_max + margin &&
         is_on_line(findings.found_lines, frequency, margin);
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
  const bool is_points = !is_stack && findings_.header(candidate.series).is_points();
  Verdict verdict;
  const auto doubt = [&](bool holds, Reason reason) {
    if (holds) verdict = verdict.with(reason);
  };
  if (const auto reason =
          interference(candidate, candidate.refined && asked.folds && !is_stack && !is_points))
    doubt(asked.interference, *reason);
  if (!candidate.refined || !(asked.folds || is_stack || is_points)) return verdict;

  const Refinement& refined = *candidate.refined;
  doubt(asked.transients && refined.rests_on_one_epoch, Reason::one_epoch);
  doubt(asked.transients && !is_stack && refined.rests_on_lone_pulses, Reason::few_pulses);
  doubt(refined.vanishes, Reason::explained);
  if (candidate.harmonic || !candidate.known.empty() ||
      !verdict.without(Flag::undispersed).is_clear())
    return verdict;
  if (is_points) {
    doubt(asked.noise && refined.log10_false_alarm >= std::log10(kLikelyChanceInPoints),
          Reason::chance);
    return verdict;
  }
  // A real pulse gains from an exact fold. The best of a search's chance peaks loses. Jerks, orbits
  // and a stack's trials are so many that chance passes the threshold there, and a polished peak
  // has nothing left to lose.
  const bool is_faint = refined.snr < settings_.threshold.least_snr();
  const bool is_polished = findings_.is_polished(candidate.series, candidate.peak);
  const bool is_chance =
      refined.log10_false_alarm > std::log10(is_polished ? kLikelyPolishedChance : kLikelyChance);
  if (asked.harmonics && !is_stack && (is_faint || is_chance) && is_echo(candidate, findings_))
    return verdict.with(Reason::unconfirmed);
  doubt(asked.noise && is_chance &&
            (is_faint || is_polished || settings_.jerk || settings_.orbit || is_stack),
        Reason::chance);
  return verdict;
}

Verdict Judge::without_fit(const Candidate& candidate) const {
  const Verdict verdict = (*this)(candidate);
  const double turns = findings_.header(candidate.series).shape.duration() / candidate.peak.period;
  if (turns < 3) return settings_.sift.transients ? verdict.with(Reason::few_pulses) : verdict;
  return settings_.sift.harmonics ? verdict.with(Reason::unconfirmed) : verdict;
}

std::optional<Reason> Judge::interference(const Candidate& candidate, bool by_fold) const {
  const SeriesHeader& header = findings_.header(candidate.series);
  const double frequency = 1 / candidate.peak.period;
  const double margin = kLineMargin / header.shape.duration();
  if (is_on_line(lines_, frequency, margin)) return Reason::on_line;
  if (by_fold && candidate.refined.value().is_dispersed) return std::nullopt;
  if (is_hum(findings_, candidate.series, frequency, margin)) return Reason::on_line;
  if (by_fold) {
    const Refinement& refined = candidate.refined.value();
    if (refined.is_narrowband) return Reason::narrowband;
    if (refined.dm.value + 2 * refined.dm.error < kLowDm) return Reason::undispersed;
    if (refined.dm.error > 0) return std::nullopt;
  }
  const Count range = candidate.peak.range;
  if (header.dm && range < std::ssize(dms_) && peaks_at_dm_0(candidate, *header.dm, dms_[range]))
    return Reason::undispersed;
  return std::nullopt;
}

}  // namespace pleat
