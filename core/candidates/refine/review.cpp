#include "candidates/refine/review.hpp"

#include <boost/rational.hpp>
#include <numbers>
#include <numeric>

#include "base/maths/likelihood.hpp"

namespace pleat::refine {
namespace {

constexpr double kSameFrequency = 0.3;  // in units of 1/duration

/// The S/N under which what is left would not be listed. It follows a low threshold down.
constexpr Bounds<double> kVanishedSnr{4, 6};
constexpr double kLeastFall = 1;  // in S/N, besides 2.5 errors

bool lies_at(const Peak& peak, double period, const SeriesHeader& header) {
  return std::abs(1 / peak.period - 1 / period) * header.shape.duration() < kSameFrequency;
}

/// The harmonics of candidate `rank` pass to the parent that its former period is a harmonic of.
void adopt_harmonics(std::span<Candidate> candidates, Count rank, Harmonic former) {
  for (Candidate& own : candidates) {
    if (!own.harmonic || own.harmonic->parent != rank) continue;
    // A neighbour is at no exact ratio, and stays a part of the row unless its fold shows
    // otherwise.
    if (own.is_repeat()) {
      own.harmonic->parent = former.parent;
      continue;
    }
    const boost::rational<Count> ratio(own.harmonic->numerator * former.numerator,
                                       own.harmonic->denominator * former.denominator);
    own.harmonic = {former.parent, ratio.numerator(), ratio.denominator()};
  }
}

/// What the model of a subtracted source misses has sidelobes and harmonics of its own. Where it is
/// single pulses, those also line up at multiples of the period.
void join_subtracted(std::span<Candidate> candidates, Count place,
                     const pulses::TracedSource& seen) {
  Candidate& own = candidates[place];
  const double sweep =
      seen.band.empty() ? 0
                        : std::abs(seen.band.front().delay_per_dm - seen.band.back().delay_per_dm);
  for (Count i = 0; i < place; ++i) {
    const Candidate& source = candidates[i];
    if (!source.subtracted || !source.refined) continue;
    const double period = source.refined->period.value;
    const double turns = seen.varies ? std::max(1.0, std::round(own.peak.period / period)) : 1;
    const double harmonic = std::max(1.0, std::round(period / own.peak.period));
    // In turns of the faster of the two.
    const double drift =
        std::abs(harmonic / period - turns / own.peak.period) * seen.trace.length();
    const double duty = (harmonic > 1 ? own : source).peak.duty_cycle();
    const double width =
        std::max(source.peak.duty_cycle() * period, own.peak.duty_cycle() * own.peak.period);
    const double smear = sweep * std::abs(seen.train.dm - source.refined->dm.value);
    // A harmonic that is left is nearly a sinusoid.
    double share = std::min({1.0, duty / drift, width / smear}) / std::sqrt(turns) *
                   (harmonic > 1 ? 2 * duty / harmonic : 1);
    // A model's errors differ between its sub-bands, so no DM smears one harmonic of them away.
    if (harmonic > 1 && smear > 0)
      share = std::max(share, std::min(1.0, duty / drift) *
                                  std::sqrt(source.peak.duty_cycle() / pulses::kModelSubbands));
    if (drift > 1 || own.peak.snr > pulses::kModelError * source.peak.snr * share) continue;
    own.harmonic = Harmonic{i + 1, std::llround(harmonic), std::llround(turns)};
    return adopt_harmonics(candidates, place + 1, *own.harmonic);
  }
}

/// Whether most of their signals come at the same times. A source whose period changes is at each
/// of its periods in turn.
bool are_simultaneous(const Refinement& one, const Refinement& other) {
  constexpr Count kParts = 16;
  const auto shares_of = [](std::span<const float> snrs) {
    std::array<double, kParts> shares{};
    const double total = kParts * std::reduce(snrs.begin(), snrs.end(), 0.0);
    for (Count i = 0; i < kParts * std::ssize(snrs); ++i)
      shares.at(i / std::ssize(snrs)) += snrs[i / kParts] / total;
    return shares;
  };
  const auto first = shares_of(one.subint_snrs);
  const auto second = shares_of(other.subint_snrs);
  double overlap = 0;
  for (Count i = 0; i < kParts; ++i) overlap += std::min(first.at(i), second.at(i));
  return overlap > 0.5;
}

}  // namespace

std::vector<Count> change_period(Findings& findings, Count place, pulses::Ratio ratio,
                                 const Peak& refolded) {
  std::vector<Candidate>& candidates = findings.candidates;
  Candidate& own = candidates[place];
  const float former_snr = own.peak.snr;
  const auto lies_there = [&](const Peak& peak) {
    return lies_at(peak, refolded.period, findings.header(own.series));
  };

  // The peaks of a subtracted source are from other data.
  const bool is_taken = std::ranges::any_of(candidates, [&](const Candidate& other) {
    return other.subtracted && &other != &own && lies_there(other.peak);
  });
  const SeriesPeak* best = nullptr;
  for (const SeriesPeak& found : findings.peaks) {
    if (!is_taken && found.series == own.series && found.motion == own.motion &&
        lies_there(found.peak) && (best == nullptr || found.peak.snr > best->peak.snr))
      best = &found;
  }
  const Count former_range = own.peak.range;
  own.peak = best != nullptr ? best->peak : refolded;
  if (best == nullptr) own.peak.range = former_range;
  const SearchedRange* former = findings.range(own.series, former_range);
  for (const SearchedRange& range : findings.ranges) {
    if (best == nullptr && range.period_min <= own.peak.period &&
        own.peak.period <= range.period_max &&
        (former == nullptr || range.spectral_index == former->spectral_index))
      own.peak.range = range.range;
  }
  for (auto& [dm, snr] : own.snr_by_dm) snr *= own.peak.snr / former_snr;

  std::vector<Count> repeats;
  for (Count i = place + 1; i < std::ssize(candidates); ++i) {
    Candidate& other = candidates[i];
    const bool is_its = other.harmonic && other.harmonic->parent == place + 1;
    const bool is_at_ratio = is_its && other.harmonic->numerator == ratio.numerator &&
                             other.harmonic->denominator == ratio.denominator;
    if (!is_at_ratio &&
        (other.subtracted || !lies_there(other.peak) || !(is_its || other.series == own.series)))
      continue;
    repeats.push_back(i);
  }
  adopt_harmonics(candidates, place + 1, {place + 1, ratio.denominator, ratio.numerator});
  for (const Count i : repeats) {
    adopt_harmonics(candidates, i + 1, {place + 1});
    candidates[i].harmonic = Harmonic{place + 1};
  }
  return repeats;
}

bool join_earlier(Findings& findings, Count place, pulses::Ratio ratio,
                  const Refinement& refolded) {
  std::vector<Candidate>& candidates = findings.candidates;
  Candidate& own = candidates[place];
  for (Count i = 0; i < place && !own.subtracted; ++i) {
    const Candidate& other = candidates[i];
    if (other.is_trace() || !other.refined ||
        !lies_at(other.peak, refolded.period.value, findings.header(own.series)))
      continue;
    const Measurement& dm = other.refined->dm;
    if (std::abs(dm.value - refolded.dm.value) > 3 * (dm.error + refolded.dm.error)) continue;
    own.harmonic = Harmonic{i + 1, ratio.denominator, ratio.numerator};
    adopt_harmonics(candidates, place + 1, *own.harmonic);
    return true;
  }
  return false;
}

void EchoSifter::test(std::span<Candidate> candidates, Count place, const PulseView& view) const {
  Candidate& candidate = candidates[place];
  if (candidate.subtracted || sources_.empty()) return;
  const pulses::Remainder rest = sources_.remainder(view.traced, view.meter);
  const double left = rest.share * candidate.peak.snr;
  const double least =
      std::clamp(settings_.threshold.least_snr() - 1, kVanishedSnr.min, kVanishedSnr.max);
  const auto is_gone = [&](double share, double error) {
    return (share * candidate.peak.snr < least || share < pulses::kModelError) &&
           (1 - share) * candidate.peak.snr > kLeastFall + 2.5 * error;
  };
  const bool vanishes = is_gone(rest.with_all_turns, 0) || is_gone(rest.share, rest.error);
  const bool survives = rest.is_exact && rest.share > 1 - pulses::kModelError &&
                        left > settings_.threshold.least_snr() &&
                        is_shown(-std::numbers::ln10 * candidate.refined.value().log10_false_alarm);
  if (candidate.harmonic && survives && clearing_.contains(candidate.harmonic->parent) &&
      (!candidate.is_repeat() ||
       are_simultaneous(candidate.refined.value(),
                        candidates[candidate.harmonic->parent - 1].refined.value()))) {
    candidate.harmonic.reset();
  }
  if (!candidate.harmonic) join_subtracted(candidates, place, view.traced);
  candidate.refined.value().vanishes = vanishes && !candidate.harmonic && candidate.known.empty();
}

void EchoSifter::accept(const Candidate& candidate, Count rank, PulseView view) {
  if (!settings_.sift.harmonics || candidate.is_trace() || candidate.verdict.has(Flag::noise))
    return;
  view.traced.was_subtracted = candidate.subtracted;
  sources_.add(std::move(view.traced));
  if (!candidate.subtracted) clearing_.insert(rank);
}

}  // namespace pleat::refine
