#include "candidates/refine/review.hpp"

#include <boost/rational.hpp>
#include <numeric>

#include "plan/skew.hpp"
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
constexpr double kSurvivingShare = 0.85;
constexpr double kSurvivingSnr = 8.5;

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
  seen.train.dm = job.plan.guess.dm;
  seen.train.phase += mean - std::floor(seen.train.phase + mean);
  seen.train.ducy = std::min(
      0.5, std::hypot(seen.train.ducy, 2.355 * std::sqrt(std::max(square - mean * mean, 0.0))));
  return seen;
}

}  // namespace

PulseView::PulseView(FoldJob& job, const Findings& findings)
    : traced(traced_in(job, findings)), meter(traced.trace, traced.train) {
  // It may be this source that skews the series, so the noise between its pulses is what counts.
  const double skew = job.skew > 0 ? meter.skew() : 0;
  if (!(skew < kPulseSkews.max)) return;
  std::vector<float> snrs = meter.snrs(traced.trace, traced.train);
  for (float& snr : snrs) {
    if (skew > 0 && snr > 0) snr = static_cast<float>(deviate_of(snr, skew));
  }
  pulses::describe_pulses(snrs, job.fit.value().refinement);
  if (skew > kPulseSkews.min) return;
  Bounds<double> periods{HUGE_VAL, 0};
  for (const SearchedRange& range : findings.ranges)
    periods = {std::min(periods.min, range.period_min), std::max(periods.max, range.period_max)};
  ratio = pulses::true_frequency(traced.trace, traced.train, meter, periods);
}

std::optional<Count> change_period(Findings& findings, Count place, pulses::Ratio ratio,
                                   const Peak& refolded) {
  std::vector<Candidate>& candidates = findings.candidates;
  Candidate& own = candidates[place];
  const Candidate former = own;
  const double duration = findings.header(own.series).shape.duration();
  const auto lies_there = [&](const Peak& peak) {
    return std::abs(1 / peak.period - 1 / refolded.period) * duration < kSameFrequency;
  };
  const SeriesPeak* best = nullptr;
  for (const SeriesPeak& found : findings.peaks) {
    if (found.series == own.series && found.motion == own.motion && lies_there(found.peak) &&
        (best == nullptr || found.peak.snr > best->peak.snr))
      best = &found;
  }
  own.peak = best != nullptr ? best->peak : refolded;
  for (const SearchedRange& range : findings.ranges) {
    if (best == nullptr && range.period_min <= own.peak.period &&
        own.peak.period <= range.period_max)
      own.peak.range = range.range;
  }
  for (auto& [dm, snr] : own.snr_by_dm) snr *= own.peak.snr / former.peak.snr;

  std::optional<Count> twin;
  for (Count i = place + 1; i < std::ssize(candidates); ++i) {
    std::optional<Harmonic>& harmonic = candidates[i].harmonic;
    if (!harmonic || harmonic->parent != place + 1) continue;
    if (!twin && lies_there(candidates[i].peak)) {
      twin = i;
      candidates[i] = former;
      candidates[i].subtracted = false;
      harmonic = Harmonic{place + 1};
    }
    const boost::rational<Count> moved(harmonic->numerator * ratio.denominator,
                                       harmonic->denominator * ratio.numerator);
    harmonic = {place + 1, moved.numerator(), moved.denominator()};
  }
  return twin;
}

void EchoSifter::test(Candidate& candidate, const PulseView& view) const {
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
  if (candidate.harmonic && clearing_.contains(candidate.harmonic->parent) && rest.is_exact &&
      rest.share > kSurvivingShare && left > kSurvivingSnr) {
    candidate.harmonic.reset();
  }
  candidate.refined.value().vanishes = vanishes && !candidate.harmonic && candidate.known.empty();
}

void EchoSifter::accept(const Candidate& candidate, Count rank, PulseView view) {
  if (!settings_.sift.harmonics || candidate.is_trace()) return;
  view.traced.was_subtracted = candidate.subtracted;
  if (sources_.add(std::move(view.traced)) && !candidate.subtracted) clearing_.insert(rank);
}

}  // namespace pleat::refine
