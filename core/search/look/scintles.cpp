#include "search/look/scintles.hpp"

#include <numeric>

#include "candidates/refine/fold_jobs.hpp"
#include "clean/spectra/off_pulse.hpp"
#include "clean/spectra/outliers.hpp"
#include "residual/spectra_store.hpp"
#include "timing/dispersion.hpp"

namespace pleat {
namespace {

/// By which a flagged channel may outshine the brightest sub-band, in flux.
constexpr double kScintleContrast = 5;
// A bin is under the pulse if the template has this share of its peak, or the fold this S/N.
constexpr float kLeastPulseShare = 0.01F;
constexpr float kLeastBinSnr = 3;

/// Of one channel in the brightest sub-band.
double best_channel_snr(const Refinement& refined, Count channels) {
  const std::vector<float>& model = refined.model;
  double best = 0;
  for (auto row = refined.frequency_phase.begin(); row != refined.frequency_phase.end();
       row += std::ssize(model))
    best = std::max(best, std::inner_product(model.begin(), model.end(), row, 0.0));
  const double power = std::inner_product(model.begin(), model.end(), model.begin(), 0.0);
  return best * std::sqrt(static_cast<double>(refined.subband_frequencies.size()) /
                          static_cast<double>(channels) / power);
}

/// Telling takes two more readings of the data, which few sources are bright enough to call for.
bool may_be_flagged(const Refinement& refined, const Residual& loaded) {
  const Observation& observation = loaded.observation();
  const Cleaning& weights = loaded.weights().value();
  const Shape& shape = observation.spectra->header().observation.shape;
  // Of the blocks that hold a pulse.
  const double runs =
      std::min(static_cast<double>(shape.samples),
               static_cast<double>(weights.block) * shape.duration() / refined.period.value) /
      kRunSpectra;
  const double snr = kScintleContrast * best_channel_snr(refined, weights.summary.channels);
  const double sigmas = observation.settings.clean.flag_sigma;
  return sigmas > 0 && snr * snr / runs > sigmas * kLeastColourSpread;
}

/// At most the brighter half of the turn.
std::vector<std::uint8_t> pulse_bins(const Refinement& refined) {
  const float least = kLeastPulseShare * std::ranges::max(refined.model);
  const Count count = std::ssize(refined.model);
  std::vector<Count> order(count);
  std::iota(order.begin(), order.end(), 0);
  const auto height = [&](Count b) {
    return std::max(refined.model[b] / least, refined.profile[b] / kLeastBinSnr);
  };
  std::ranges::stable_sort(order, std::greater(), height);
  std::vector<std::uint8_t> bins(count);
  for (const Count b : std::span(order).first(count / 2)) bins[b] = height(b) > 1 ? 1 : 0;
  return bins;
}

}  // namespace

std::optional<Cleaning> weights_sparing(const Candidate& source, const Residual& loaded) {
  const Refinement& refined = source.refined.value();
  if (!may_be_flagged(refined, loaded)) return std::nullopt;
  const FoldPlan plan = loaded.plan_fold(source.series, refine::guess_from(refined), 1);
  const double top = loaded.layout().frequency(0);
  const auto turns_at = [&](double time, double frequency) {
    return plan.turns_at(time - refined.dm.value * delay_per_dm(frequency, top));
  };
  return reweigh(loaded.observation(), loaded.machine(), loaded.weights().value(),
                 {pulse_bins(refined), turns_at});
}

}  // namespace pleat
