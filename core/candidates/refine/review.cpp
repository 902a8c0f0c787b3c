#include "candidates/refine/review.hpp"

#include <boost/rational.hpp>
#include <numbers>
#include <numeric>

#include "base/maths/likelihood.hpp"
#include "base/maths/moments.hpp"
#include "plan/skew.hpp"
#include "pulses/heights.hpp"
#include "timing/dispersion.hpp"

namespace pleat::refine {
namespace {

constexpr double kSameFrequency = 0.3;  // in units of 1/duration
/// Of one pulse's noise. Over the first, chance pulses might change a period. Over the second, a
/// pulse is a count or two.
constexpr Bounds<double> kPulseSkews{0.3, 1};

/// The S/N under which what is left would not be listed. It follows a low threshold down.
constexpr Bounds<double> kVanishedSnr{4, 6};
constexpr double kVanishedShare = 0.3;
constexpr double kLeastFall = 1;  // in S/N, besides 2.5 errors

/// By the fold's sub-bands or, for a series, evenly over the band that its header gives.
std::vector<pulses::TracedSource::BandShare> band_of(const Refinement& refined,
                                                     const SeriesHeader& header) {
  constexpr Count kEvenParts = 32;
  if (!header.band) return {};
  const bool is_measured = !refined.subband_frequencies.empty();
  const Count parts = is_measured ? std::ssize(refined.subband_frequencies) : kEvenParts;
  std::vector<pulses::TracedSource::BandShare> band;
  double total = 0;
  for (Count f = 0; f < parts; ++f) {
    double frequency = std::lerp(header.band->lowest, header.band->highest,
                                 (static_cast<double>(f) + 0.5) / kEvenParts);
    double signal = 1;
    if (is_measured) {
      frequency = refined.subband_frequencies[f];
      signal = std::inner_product(refined.model.begin(), refined.model.end(),
                                  &refined.frequency_phase[f * refined.model.size()], 0.0);
    }
    band.push_back({delay_per_dm(frequency, header.band->highest), std::fmax(signal, 0)});
    total += band.back().share;
  }
  for (auto& part : band) part.share = total > 0 ? part.share / total : 0;
  return band;
}

/// Each over their mean, as far as they are shown to differ.
std::vector<double> envelope_of(std::span<const float> snrs) {
  Moments all;
  for (const float snr : snrs) all.add(std::isnan(snr) ? 0 : snr);
  const double believed = 1 - 1 / shown_variance(all.squares_about_mean(), all.count - 1);
  if (!(believed > 0 && all.sum > 0)) return {};
  std::vector<double> envelope;
  envelope.reserve(snrs.size());
  for (const float snr : snrs)
    envelope.push_back(std::isnan(snr) ? 1 : std::lerp(1, snr * all.count / all.sum, believed));
  return envelope;
}

pulses::TracedSource traced_in(FoldJob& job, const Findings& findings) {
  const Refinement& refined = job.fit.value().refinement;
  pulses::TracedSource seen{std::move(job.trace), guess_from(refined),
                            band_of(refined, findings.header(job.series)),
                            findings.channelised_files.empty() ? job.series : 0};
  // The trace is at the DM that was folded at, which moves the pulse and widens it.
  const double change = (seen.train.dm - job.plan.guess.dm) / seen.train.period;
  double mean = 0;
  double square = 0;
  for (const auto& [delay, share] : seen.band) {
    mean += share * change * delay;
    square += share * std::pow(change * delay, 2);
  }
  seen.envelope = envelope_of(refined.subint_snrs);
  seen.train.dm = job.plan.guess.dm;
  seen.train.phase += mean - std::floor(seen.train.phase + mean);
  seen.train.ducy = std::min(
      0.5, std::hypot(seen.train.ducy, 2.355 * std::sqrt(std::max(square - mean * mean, 0.0))));
  return seen;
}

/// The other pulses that might have been taken for the train's own, which have these `snrs`. Those
/// that share their phase with another are a part of its profile.
Count count_strays(std::span<const pulses::OtherPulse> others, std::span<const float> snrs,
                   double ducy) {
  double weakest = HUGE_VAL;
  for (const float snr : snrs) {
    if (snr >= kSinglePulseSnr) weakest = std::min<double>(weakest, snr);
  }
  Count strays = 0;
  for (std::size_t i = 0; i < others.size(); ++i) {
    const bool is_alone = (i == 0 || others[i].phase - others[i - 1].phase > ducy) &&
                          (i + 1 == others.size() || others[i + 1].phase - others[i].phase > ducy);
    if (is_alone && 2 * others[i].snr > weakest) ++strays;
  }
  return strays;
}

bool is_transient(std::span<const float> snrs, std::span<const pulses::OtherPulse> others,
                  const Refinement& refined) {
  const double ducy = refined.ducy.value;
  if (snrs.size() <= 2) return true;
  // Where samples are sparse, the turns that can be measured may be a small part of the fold.
  double power = 0;
  for (const float snr : snrs) power += std::isnan(snr) ? 0 : snr * snr;
  const Count strays = count_strays(others, snrs, ducy);
  if (4 * power > refined.snr * refined.snr && pulses::rests_on_lone_pulses(snrs, ducy, strays))
    return true;
  const std::vector<float>& parts = refined.subint_snrs;
  if (2 * parts.size() < snrs.size() || pulses::shows_a_pulse(snrs)) return false;
  // Each sub-integration is about a turn, and its template shows a broad pulse better. With only
  // two, the fit may join any two spikes, even where no train has a pulse.
  if (parts.size() > 2) return pulses::rests_on_lone_pulses(parts, ducy);
  return 3 * std::reduce(snrs.begin(), snrs.end()) < refined.snr;
}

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
    const double share = std::min({1.0, duty / drift, width / smear}) / std::sqrt(turns) *
                         (harmonic > 1 ? 2 * duty / harmonic : 1);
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

PulseView::PulseView(FoldJob& job, const Findings& findings)
    : traced(traced_in(job, findings)), meter(traced.trace, traced.train) {
  // It may be this source that skews the series, so the noise between its pulses is what counts.
  const double skew = job.skew > 0 ? meter.skew() : 0;
  PulseFit& fit = job.fit.value();
  Refinement& refined = fit.refinement;
  hints_ = {fit.pulses_in_profile, skew <= kPulseSkews.min};
  if (!(skew < kPulseSkews.max)) return;
  std::vector<float> snrs = meter.snrs(traced.trace, traced.train);
  for (float& snr : snrs) {
    if (skew > 0 && snr > 0) snr = static_cast<float>(deviate_of(snr, skew));
  }
  pulses::describe_pulses(snrs, refined);
  traced.varies = pulses::heights_vary(snrs);
  if (pulses::shows_a_pulse(snrs))
    hints_->other_pulses = meter.other_pulses(traced.trace, traced.train);
  refined.rests_on_lone_pulses = is_transient(snrs, hints_->other_pulses, refined);
}

const std::optional<pulses::OtherPeriod>& PulseView::other_period() {
  if (const auto hints = std::exchange(hints_, {}))
    other_period_ = pulses::true_period(traced.trace, traced.train, meter, *hints);
  return other_period_;
}

bool PulseView::survives(const PulseView& other) const {
  pulses::AcceptedSources source(1);
  source.add(other.traced);
  return source.remainder(traced, meter).share > 1 - kVanishedShare;
}

std::vector<Count> change_period(Findings& findings, Count place, pulses::Ratio ratio,
                                 const Peak& refolded) {
  std::vector<Candidate>& candidates = findings.candidates;
  Candidate& own = candidates[place];
  const float former_snr = own.peak.snr;
  const auto lies_there = [&](const Peak& peak) {
    return lies_at(peak, refolded.period, findings.header(own.series));
  };

  const SeriesPeak* best = nullptr;
  for (const SeriesPeak& found : findings.peaks) {
    if (found.series == own.series && found.motion == own.motion && lies_there(found.peak) &&
        (best == nullptr || found.peak.snr > best->peak.snr))
      best = &found;
  }
  const Count former_range = own.peak.range;
  own.peak = best != nullptr ? best->peak : refolded;
  if (best == nullptr) own.peak.range = former_range;
  for (const SearchedRange& range : findings.ranges) {
    if (best == nullptr && range.period_min <= own.peak.period &&
        own.peak.period <= range.period_max)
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
      std::clamp(settings_.threshold.snr_min - 1, kVanishedSnr.min, kVanishedSnr.max);
  const auto is_gone = [&](double share, double error) {
    return (share * candidate.peak.snr < least || share < kVanishedShare) &&
           (1 - share) * candidate.peak.snr > kLeastFall + 2.5 * error;
  };
  const bool vanishes = is_gone(rest.with_all_turns, 0) || is_gone(rest.share, rest.error);
  const bool survives = rest.is_exact && rest.share > 1 - kVanishedShare &&
                        left > settings_.threshold.snr_min &&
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
