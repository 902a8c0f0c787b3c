#include "candidates/refine/pulse_view.hpp"

#include <numeric>

#include "base/maths/likelihood.hpp"
#include "base/maths/moments.hpp"
#include "plan/skew.hpp"
#include "pulses/heights.hpp"
#include "timing/dispersion.hpp"

namespace pleat::refine {
namespace {

/// Of one pulse's noise. Over the first, chance pulses might change a period. Over the second, a
/// pulse is a count or two.
constexpr Bounds<double> kPulseSkews{0.3, 1};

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
    band.push_back(
        {delay_per_dm(frequency, header.band->highest), std::fmax(signal, 0), frequency});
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
  for (const auto& [delay, share, frequency] : seen.band) {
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
  return source.remainder(traced, meter).share > 1 - pulses::kModelError;
}

}  // namespace pleat::refine
