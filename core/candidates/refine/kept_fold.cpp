#include "candidates/refine/kept_fold.hpp"

#include "candidates/refine/fold_toas.hpp"
#include "candidates/refine/measures.hpp"
#include "candidates/refine/portraits.hpp"

namespace pleat::refine {

KeptFold::KeptFold(const AlignedFold& fold, Sums sums)
    : outline_(fold.cube().outline()), fold_(fold, outline_), sums_(std::move(sums)) {}

std::vector<double> KeptFold::measure(Refinement& refined, std::optional<double> sefd) const {
  const auto& [by_frequency, total, model, weights, dms, lag] = sums_;
  MeasuredPulse pulse = measure_pulse(fold_, by_frequency, model, weights, dms, sefd);
  refined.measures = pulse.measures;
  refined.reference = reference_of(pulse.peak, lag, fold_, model);
  Portraits(fold_, model, weights).draw_profile(total, pulse.seen, refined);
  return std::move(pulse.standard);
}

}  // namespace pleat::refine
