#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/errors.hpp"
#include "base/maths/medians.hpp"
#include "verify/simulate/dispersed_pulses.hpp"

namespace pleat {
namespace {

std::vector<float> read_as_floats(const SpectrumSource& source, Interval spectra) {
  const SpectraHeader& header = source.header();
  std::vector<float> values(spectra.size() * header.channels());
  if (header.encoding == Encoding::floats) {
    source.read(spectra, std::as_writable_bytes(std::span(values)));
  } else {
    std::vector<std::uint8_t> bytes(values.size());
    source.read(spectra, std::as_writable_bytes(std::span(bytes)));
    std::ranges::copy(bytes, values.begin());
  }
  if (header.observation.inverted) {
    for (float& value : values) value = -value;
  }
  return values;
}

class InjectedSpectra final : public SpectrumSource {
 public:
  InjectedSpectra(std::shared_ptr<const SpectrumSource> source, const DispersedPulsar& pulsar)
      : source_(std::move(source)),
        header_(source_->header()),
        pulses_(header_, pulsar, measure_channel_noise(*source_)) {
    header_.encoding = Encoding::floats;
    header_.bits = 32;
    header_.ifs = 1;
    header_.observation.inverted = false;
  }

  [[nodiscard]] const SpectraHeader& header() const override { return header_; }

  void read(Interval spectra, std::span<std::byte> out) const override {
    std::vector<float> values = read_as_floats(*source_, spectra);
    pulses_.add(spectra, values);
    std::memcpy(out.data(), values.data(), bytes_of<float>(std::ssize(values)));
  }

 private:
  std::shared_ptr<const SpectrumSource> source_;
  SpectraHeader header_;
  DispersedPulses pulses_;
};

}  // namespace

std::vector<float> measure_channel_noise(const SpectrumSource& source) {
  const Count channels = source.header().channels();
  const Count samples = source.header().observation.shape.samples;
  const Count length = std::min(samples, std::clamp<Count>((Count{1} << 22) / channels, 16, 1024));
  const Count stretches = std::min<Count>(samples / length, 15);
  std::vector<std::vector<double>> estimates(channels);
  std::vector<float> column(length);
  for (Count stretch = 0; stretch < stretches; ++stretch) {
    const Count first = samples / stretches * stretch;
    const std::vector<float> values = read_as_floats(source, {first, first + length});
    for (Count c = 0; c < channels; ++c) {
      for (Count i = 0; i < length; ++i) column[i] = values[i * channels + c];
      const auto sigma = static_cast<float>(white_sigma(column));
      if (std::isnormal(sigma)) estimates[c].push_back(sigma);
    }
  }
  std::vector<float> noise(channels);
  for (Count c = 0; c < channels; ++c) {
    if (!estimates[c].empty())
      noise[c] = static_cast<float>(median_of(estimates[c], Middle::upper));
  }
  if (std::ranges::max(noise) == 0) {
    throw InputError("{}: has no noise for an S/N to refer to", source.header().observation.path);
  }
  return noise;
}

std::shared_ptr<const SpectrumSource> inject_pulsar(std::shared_ptr<const SpectrumSource> source,
                                                    const DispersedPulsar& pulsar) {
  return std::make_shared<InjectedSpectra>(std::move(source), pulsar);
}

}  // namespace pleat
