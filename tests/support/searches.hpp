#pragma once

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <initializer_list>
#include <string>
#include <vector>

#include "backend/reference/reference_backend.hpp"
#include "base/parallel.hpp"
#include "config/config.hpp"
#include "formats/series/samples.hpp"
#include "verify/simulate/signals.hpp"
#include "verify/validation.hpp"

namespace pleat::test {

using Overrides = std::initializer_list<const char*>;

/// Applies KEY=VALUE as --set does.
inline Settings with(Settings settings, Overrides overrides) {
  for (const char* assignment : overrides) apply_override(settings, assignment);
  return settings;
}

inline Settings ffa_settings(Bounds<double> period, Bounds<Count> bins, Overrides overrides = {}) {
  return with({.method = Method::ffa, .ranges = {{.period = period, .bins = bins}}}, overrides);
}

inline Settings fourier_settings(Bounds<double> period, Count bins, Overrides overrides = {}) {
  return with({.method = Method::fourier, .ranges = {{.period = period, .bins = {{bins, bins}}}}},
              overrides);
}

inline Settings direct_settings(Bounds<double> period, Overrides overrides = {}) {
  return with({.method = Method::direct, .ranges = {{.period = period}}}, overrides);
}

inline std::vector<float> pulsar_in_noise(const Shape& shape, const PulsarSpec& pulsar,
                                          const NoiseSpec& noise = {}) {
  std::vector<float> samples = make_noise(shape, noise);
  add_pulsar(samples, shape.tsamp, pulsar);
  return samples;
}

inline SeriesResult search(Backend& backend, const Plan& plan, std::vector<float> samples,
                           const Usage& usage = {}) {
  const SampleScale scale = examine_samples(samples, "test series");
  return search_series(*backend.prepare(plan, usage), samples, scale);
}

inline SeriesResult reference_search(const Plan& plan, std::vector<float> samples) {
  return search(*make_reference_backend(1), plan, std::move(samples), {.periodograms = true});
}

inline Oracle oracle_for(const Plan& plan, std::vector<float> samples) {
  const SampleScale scale = examine_samples(samples, "test series");
  return {plan, std::move(samples), scale, 2};
}

/// Has an S/N of 0 if there are no peaks.
inline Peak best_peak(const SeriesResult& result) {
  Peak best;
  for (const Peak& peak : result.peaks) {
    if (peak.snr > best.snr) best = peak;
  }
  return best;
}

/// Succeeds if `work` throws an Error whose message holds `words`.
template <typename Error, typename Work>
testing::AssertionResult refuses(const Work& work, std::string_view words) {
  try {
    work();
  } catch (const Error& error) {
    if (std::string_view(error.what()).find(words) != std::string_view::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << "'" << words << "' is not in: " << error.what();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace pleat::test
