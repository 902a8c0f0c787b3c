#pragma once

#include <span>
#include <vector>

#include "model/series.hpp"
#include "model/settings.hpp"
#include "timing/source_clock.hpp"

namespace pleat {

struct NoiseSpec {
  NoiseModel model = NoiseModel::gaussian;  // variance 1; mean 0, or 1 for power
  /// Hz. Adds noise whose power equals the white noise's here, and rises as 1/f^2 below. 0 for
  /// none.
  double red_knee = 0;
  std::uint64_t seed = 1;
};

struct PulsarSpec {
  double period = 1;         // seconds
  double snr = 0;            // that a perfectly matched filter reaches in noise of variance 1
  double duty_cycle = 0.02;  // full width at half maximum of a Gaussian pulse, in turns
  double phase = 0.5;        // of the pulse centre, in turns after the first sample starts
  Motion motion;             // `period` is the one at the middle of the data
};

/// The standard deviation of the pulse, in turns.
double pulse_sigma(const PulsarSpec& pulsar);

/// The area that each pulse needs for the pulsar's S/N, in noise of variance 1. `passed_by` counts
/// the pulses, with fractions, up to the start of a sample.
double pulse_amplitude(const PulsarSpec& pulsar, Count samples,
                       const std::function<double(Count)>& passed_by);

/// The same seed gives the same samples, on any number of threads.
std::vector<float> make_noise(const Shape& shape, const NoiseSpec& spec);

/// `noise_sigma` is the standard deviation that the pulsar's S/N refers to.
void add_pulsar(std::span<float> samples, double tsamp, const PulsarSpec& pulsar,
                double noise_sigma = 1);

/// The standard deviation of the white part of the noise, from differences between neighbours.
double white_sigma(std::span<const float> samples);

}  // namespace pleat
