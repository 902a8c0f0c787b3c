#include "verify/conditioning_check.hpp"

#include <cmath>

#include "backend/reference/reference_backend.hpp"
#include "base/errors.hpp"

namespace pleat {
namespace {

// Rounding may put a sample, or a Fourier bin, on the other side of a limit. These allow for a few.
constexpr double kMostDifference = 0.01;  // root mean square, over the noise
constexpr double kMostMisplaced = 1e-3;   // share of the samples that only one leaves out

}  // namespace

ConditioningOracle::ConditioningOracle(Conditioning what, std::vector<float> samples,
                                       const SampleScale& scale, int threads)
    : what_(std::move(what)),
      raw_(std::move(samples)),
      raw_scale_(scale),
      threads_(threads),
      expected_(condition_on(*make_reference_backend(threads))) {}

ConditioningOracle::Outcome ConditioningOracle::condition_on(Backend& backend) const {
  const auto bank = backend.make_bank(1, std::ssize(raw_));
  bank->put(0, raw_);
  Outcome outcome{
      Conditioner(&backend, what_, 1, threads_, nullptr).apply(*bank, {&raw_scale_, 1}).front(),
      std::vector<float>(raw_.size())};
  bank->get(0, outcome.samples);
  return outcome;
}

void ConditioningOracle::validate(Backend& backend, Validation& validation) const {
  if (what_.is_idle()) return;
  const Outcome found = condition_on(backend);
  const SampleScale& own = found.conditioned.scale;
  // Unless it is known, the noise is at most about what the gain allows for.
  const auto in_noise = [](float sample, const SampleScale& scale) {
    return (double{sample} - scale.pivot) / (scale.noise > 0 ? scale.noise : 1 / scale.gain / 16);
  };
  double squares = 0;
  double misplaced = 0;
  for (std::size_t i = 0; i < raw_.size(); ++i) {
    const double expected = in_noise(samples()[i], scale());
    const double difference =
        (in_noise(found.samples[i], own) - expected) / std::max(1.0, std::abs(expected));
    if (!std::isnan(difference)) squares += difference * difference;
    if (std::isnan(found.samples[i]) != std::isnan(expected)) misplaced += 1;
  }
  const auto count = static_cast<double>(raw_.size());
  const double difference = std::sqrt(squares / count);
  validation.conditioned_samples += std::ssize(raw_);
  validation.conditioning_difference = std::max(validation.conditioning_difference, difference);
  if (!(difference <= kMostDifference)) {
    validation.add_fault(
        fmt::format("the conditioned series differs by {:.3g} of its noise", difference));
  }
  if (misplaced > kMostMisplaced * count) {
    validation.add_fault(
        fmt::format("conditioning leaves out other samples: {} of them", misplaced));
  }
  if (!(std::abs(own.skew - scale().skew) <= 0.01 * scale().skew)) {
    validation.add_fault(
        fmt::format("the noise has a skew of {:.4g}, not {:.4g}", own.skew, scale().skew));
  }
}

}  // namespace pleat
