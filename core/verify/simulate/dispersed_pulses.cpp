#include "verify/simulate/dispersed_pulses.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "timing/dispersion.hpp"

namespace pleat {
namespace {

constexpr Count kShapeSteps = 512;
/// Channels share shapes, whose smearing is a whole number of these parts of the largest.
constexpr Count kSmearingSteps = 64;
constexpr double kFlatSmearing = 32;  // turns; no pulse is left beyond this

/// The standard normal density, integrated twice.
double normal_ramp(double z) {
  using std::numbers::sqrt2;
  return z * std::erfc(-z / sqrt2) / 2 + std::exp(-z * z / 2) * std::numbers::inv_sqrtpi / sqrt2;
}

}  // namespace

DispersedPulses::DispersedPulses(const SpectraHeader& header, const DispersedPulsar& source,
                                 std::span<const float> noise)
    : shape_(header.observation.shape),
      frame_(frame_of(header.observation)),
      pulsar_(source.pulsar),
      shapes_(kSmearingSteps + 1) {
  if (!source.is_on.empty()) on_before_ = {0};
  for (const bool is_on : source.is_on) on_before_.push_back(on_before_.back() + (is_on ? 1 : 0));
  const Band band = header.observation.band.value_or(Band{});
  const auto smearing_at = [&](double frequency) {
    const double slope = 2 * delay_per_dm(frequency, INFINITY) / frequency;
    const double sweep = source.dm * slope * band.channel_width;
    return std::min(sweep / pulsar_.period, kFlatSmearing);
  };
  const double sigma = pulse_sigma(pulsar_);
  const double widest = smearing_at(band.lowest);
  reach_ = std::min(5 * sigma + widest / 2, 0.5);

  std::vector<double> summed(kShapeSteps + 1);
  const auto live =
      static_cast<double>(std::ranges::count_if(noise, [](float s) { return s > 0; }));
  for (Count c = 0; c < header.channels(); ++c) {
    const double frequency = header.frequencies[c];
    const Count step =
        widest > 0 ? std::lround(smearing_at(frequency) / widest * kSmearingSteps) : 0;
    std::vector<double>& shape = shapes_[step];
    if (shape.empty()) shape = tabulate(sigma, widest * static_cast<double>(step) / kSmearingSteps);
    channels_.push_back({source.dm * delay_per_dm(frequency, band.highest), step, noise[c]});
    if (noise[c] == 0) continue;
    for (Count i = 0; i <= kShapeSteps; ++i) summed[i] += shape[i] / live;
  }

  const double amplitude = pulse_amplitude(pulsar_, shape_.samples, [&](Count sample) {
    return pulses_before(turns_at(sample, 0), summed);
  });
  mean_signal_ =
      amplitude *
      (pulses_before(turns_at(shape_.samples, 0), summed) - pulses_before(turns_at(0, 0), summed)) /
      static_cast<double>(shape_.samples);
  for (Channel& channel : channels_) channel.amplitude *= amplitude / std::sqrt(live);
}

double DispersedPulses::turns_at(Count sample, double delay) const {
  const double time = static_cast<double>(sample) * shape_.tsamp - delay;
  return source_time(pulsar_.motion, time, frame_) / pulsar_.period - pulsar_.phase;
}

std::vector<double> DispersedPulses::tabulate(double sigma, double smearing) const {
  // A Gaussian convolved with a boxcar, which must be wide enough to take differences across.
  const double half = std::max(smearing / 2, 1e-2 * sigma);
  const int neighbours = static_cast<int>(std::lround(5 * sigma + half));
  std::vector<double> shape(kShapeSteps + 1);
  for (Count i = 0; i <= kShapeSteps; ++i) {
    for (int pulse = -neighbours; pulse <= neighbours; ++pulse) {
      const double turns = pulse + reach_ * (2 * static_cast<double>(i) / kShapeSteps - 1);
      shape[i] += normal_ramp((turns + half) / sigma) - normal_ramp((turns - half) / sigma);
    }
  }
  const double first = shape.front();
  const double rise = shape.back() - first;
  for (double& value : shape) value = (value - first) / rise;
  return shape;
}

double DispersedPulses::pulses_before(double turns, std::span<const double> shape) const {
  const double nearest = std::floor(turns + 0.5);
  const double place = ((turns - nearest) / reach_ + 1) * kShapeSteps / 2;
  if (place <= 0) return counted(nearest, 0);
  if (place >= kShapeSteps) return counted(nearest, 1);
  const auto i = static_cast<Count>(place);
  return counted(nearest, shape[i] + (place - static_cast<double>(i)) * (shape[i + 1] - shape[i]));
}

double DispersedPulses::counted(double nearest, double part) const {
  if (on_before_.empty()) return nearest + part;
  const auto turns = static_cast<double>(on_before_.size() - 1);
  const double rounds = std::floor(nearest / turns);
  const auto turn = static_cast<std::size_t>(nearest - rounds * turns);
  return rounds * on_before_.back() + std::lerp(on_before_[turn], on_before_[turn + 1], part);
}

bool DispersedPulses::is_dark(Interval spectra, Count first_channel, Count last_channel) const {
  const auto [soonest, latest] = std::ranges::minmax(
      std::span(channels_).subspan(first_channel, last_channel + 1 - first_channel), {},
      &Channel::delay);
  return std::floor(turns_at(spectra.end, soonest.delay) + reach_) <
         turns_at(spectra.begin, latest.delay) - reach_;
}

void DispersedPulses::add(Interval spectra, std::span<std::uint8_t> values,
                          Bounds<int> open) const {
  constexpr Count kStrip = 32;  // channels
  const Count count = std::ssize(channels_);
  for (Count c = 0; c < count; ++c) {
    if (c % kStrip == 0 && is_dark(spectra, c, std::min(c + kStrip, count) - 1)) {
      c += kStrip - 1;
      continue;
    }
    const Channel& channel = channels_[c];
    // Channels pass their counts at unrelated times, so that the sum is smooth.
    const double start = static_cast<double>(c) * std::numbers::phi;
    const auto counts_by = [&](Count sample) {
      const double pulses = pulses_before(turns_at(sample, channel.delay), shapes_[channel.shape]);
      return std::floor(channel.amplitude * pulses + start);
    };
    const auto spread = [&](const auto& again, Interval part, double before, double after) -> void {
      if (before == after) return;
      if (part.size() == 1) {
        std::uint8_t& value = values[(part.begin - spectra.begin) * count + c];
        if (value >= open.min && value <= open.max)
          value = static_cast<std::uint8_t>(std::clamp(value + after - before, 0.0, 255.0));
        return;
      }
      const Count middle = part.begin + part.size() / 2;
      const double between = counts_by(middle);
      again(again, {part.begin, middle}, before, between);
      again(again, {middle, part.end}, between, after);
    };
    spread(spread, spectra, counts_by(spectra.begin), counts_by(spectra.end));
  }
}

void DispersedPulses::add(Interval spectra, std::span<float> values) const {
  const Count count = std::ssize(channels_);
  for (Count c = 0; c < count; ++c) {
    const Channel& channel = channels_[c];
    const auto passed_by = [&](Count sample) {
      return pulses_before(turns_at(sample, channel.delay), shapes_[channel.shape]);
    };
    double before = passed_by(spectra.begin);
    if (before == passed_by(spectra.end)) continue;
    for (Count i = 0; i < spectra.size(); ++i) {
      const double after = passed_by(spectra.begin + i + 1);
      values[i * count + c] += static_cast<float>(channel.amplitude * (after - before));
      before = after;
    }
  }
}

}  // namespace pleat
