#include "verify/simulate/signals.hpp"

#include <cmath>
#include <numbers>
#include <random>

#include "base/errors.hpp"
#include "base/maths/moments.hpp"
#include "base/parallel.hpp"

namespace pleat {
namespace {

constexpr Count kBlock = 1 << 16;

/// The standard's distributions differ between libraries, so deviates are made here.
class Deviates {
 public:
  Deviates(std::uint64_t seed, Count stream) {
    std::seed_seq sequence{seed, seed >> 32, static_cast<std::uint64_t>(stream)};
    engine_.seed(sequence);
  }

  double exponential() { return -std::log(uniform()); }

  double gaussian() {
    const double radius = std::sqrt(2 * exponential());
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

 private:
  double uniform() { return std::ldexp(static_cast<double>(engine_() >> 11) + 0.5, -53); }

  std::mt19937_64 engine_;
};

/// How many pulses have passed by a time in turns, counting fractions of a pulse.
double pulses_before(double turns, double sigma) {
  const double nearest = std::round(turns);
  const int reach = static_cast<int>(std::lround(7 * sigma));
  double count = nearest - reach;
  for (int k = -reach; k <= reach; ++k) {
    count += std::erfc((nearest + k - turns) / (sigma * std::numbers::sqrt2)) / 2;
  }
  return count;
}

}  // namespace

std::vector<float> make_noise(const Shape& shape, const NoiseSpec& spec) {
  std::vector<float> samples(shape.samples);
  parallel_pieces(shape.samples, kBlock, default_threads(), [&](Interval block, int) {
    Deviates deviates(spec.seed, block.begin / kBlock + 1);
    for (Count i = block.begin; i < block.end; ++i) {
      samples[i] = static_cast<float>(spec.model == NoiseModel::gaussian ? deviates.gaussian()
                                                                         : deviates.exponential());
    }
  });
  if (spec.red_knee > 0) {
    Deviates deviates(spec.seed, 0);
    const double step = 2 * std::numbers::pi * spec.red_knee * shape.tsamp;
    double walk = 0;
    for (float& sample : samples) {
      walk += step * deviates.gaussian();
      sample += static_cast<float>(walk);
    }
  }
  return samples;
}

double pulse_sigma(const PulsarSpec& pulsar) {
  return pulsar.duty_cycle / std::sqrt(8 * std::numbers::ln2);
}

double pulse_amplitude(const PulsarSpec& pulsar, Count samples,
                       const std::function<double(Count)>& passed_by) {
  Moments areas;
  double before = passed_by(0);
  for (Count i = 0; i < samples; ++i) {
    const double after = passed_by(i + 1);
    areas.add(after - before);
    before = after;
  }
  const double power = areas.squares_about_mean();
  if (!(power > 1e-9 * areas.squares)) {
    throw InputError("a period of {:g} s leaves no pulse to see in these samples", pulsar.period);
  }
  return pulsar.snr / std::sqrt(power);
}

void add_pulsar(std::span<float> samples, double tsamp, const PulsarSpec& pulsar,
                double noise_sigma) {
  const Shape shape{std::ssize(samples), tsamp};
  const double sigma = pulse_sigma(pulsar);
  const auto passed_by = [&](Count sample) {
    const double time =
        source_time(pulsar.motion, static_cast<double>(sample) * tsamp, shape.duration());
    return pulses_before(time / pulsar.period - pulsar.phase, sigma);
  };
  const double amplitude = noise_sigma * pulse_amplitude(pulsar, shape.samples, passed_by);
  double before = passed_by(0);
  for (Count i = 0; i < shape.samples; ++i) {
    const double after = passed_by(i + 1);
    samples[i] += static_cast<float>(amplitude * (after - before));
    before = after;
  }
}

double white_sigma(std::span<const float> samples) {
  Moments steps;
  for (std::size_t i = 1; i < samples.size(); ++i) {
    const double step = double{samples[i]} - samples[i - 1];
    if (!std::isnan(step)) steps.add(step);
  }
  return steps.count > 0 ? std::sqrt(steps.squares / steps.count / 2) : 0;
}

}  // namespace pleat
