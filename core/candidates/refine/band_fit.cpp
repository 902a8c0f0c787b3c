#include "candidates/refine/band_fit.hpp"

#include "candidates/refine/band_template.hpp"

namespace pleat::refine {

BandFit fit_band(const AlignedFold& fold, const Plane& plane, const PulseModel& model,
                 std::span<const double> weights, std::span<const double> signals,
                 Bounds<double> dms, bool is_rich) {
  const BandFitter fitter(fold, plane, weights, {{signals.begin(), signals.end()}, dms});
  Fitted best = fitter.plain(model);
  if (is_rich) best = fitter.enriched(std::move(best));

  const Harmonics profile = fitter.profile_of(best.values);
  BandFit fit{.dm = {best.values[kDm], fitter.dm_error(best)},
              .pulse = fitter.summed(best.values),
              .is_plain = best.values[kTail] == 0 && std::ssize(best.values) == kArea + 1};
  double signal = 0;
  double power = 0;
  for (Count f = 0; f < fitter.bands(); ++f) {
    const Harmonics response = fitter.response_of(best.values, f, std::ssize(profile));
    for (Count i = 0; i < std::ssize(profile); ++i) {
      const std::complex<double> pulse = product(profile[i], response[i]);
      signal += weights[i] * product(std::conj(pulse), plane.rows[f][i]).real();
      power += weights[i] * std::norm(pulse) * plane.shares[f];
    }
  }
  fit.snr = signal * std::sqrt(2 / power);
  return fit;
}

}  // namespace pleat::refine
