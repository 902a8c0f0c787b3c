#include "formats/in_memory.hpp"

#include <cstring>

#include "base/errors.hpp"
#include "formats/common/header_checks.hpp"
#include "formats/opened.hpp"
#include "formats/series/samples.hpp"

namespace pleat {
namespace {

template <typename Value>
void gather_values(const SamplesView& view, Count first, std::span<Value> out) {
  const std::byte* start = static_cast<const std::byte*>(view.first) + first * view.stride;
  if (view.stride == sizeof(Value)) {
    std::memcpy(out.data(), start, out.size_bytes());
    return;
  }
  for (Count i = 0; i < std::ssize(out); ++i) {
    std::memcpy(&out[i], start + i * view.stride, sizeof(Value));
  }
}

SeriesHeader header_in_memory(const std::string& name, Count samples, double tsamp) {
  if (samples == 0) throw InputError("{}: there are no samples", name);
  return {.path = name,
          .format = std::string(kInMemory),
          .shape = {samples, checked_tsamp(name, "tsamp", tsamp)}};
}

}  // namespace

SeriesHeader series_in_memory(const std::string& name, const SamplesView& samples, double tsamp,
                              std::optional<double> dm) {
  if (dm && !(*dm >= 0 && *dm <= 1e6)) {
    throw InputError("{}: the DM is {:g}; it must be from 0 to 1e6", name, *dm);
  }
  SeriesHeader header = header_in_memory(name, samples.count, tsamp);
  header.dm = dm;
  header.type = samples.doubles ? SampleType::float64 : SampleType::float32;
  header.load = [samples](std::span<float> out) {
    if (samples.doubles) {
      return narrow_samples(
          out, [&](Count first, std::span<double> piece) { gather_values(samples, first, piece); });
    }
    gather_values(samples, 0, out);
    return 0.0;
  };
  return header;
}

std::shared_ptr<const SpectrumSource> spectra_in_memory(const std::string& name,
                                                        std::span<const std::byte> values,
                                                        Encoding encoding, double tsamp,
                                                        std::vector<double> frequencies) {
  const Count channels = std::ssize(frequencies);
  if (channels < 2 || channels > kMaxChannels) {
    throw InputError("{}: has {} channels; it must have 2 to {}", name, channels, kMaxChannels);
  }
  const Count value_bytes = encoding == Encoding::bytes ? 1 : 4;
  SpectraHeader header{
      .observation = header_in_memory(name, std::ssize(values) / (channels * value_bytes), tsamp),
      .encoding = encoding,
      .bits = 8 * value_bytes};
  set_frequencies(header, std::move(frequencies), 0);
  const auto read = [values](const SpectraHeader& own, Interval spectra, std::span<std::byte> out) {
    const Count bytes = own.spectrum_bytes();
    std::memcpy(out.data(), values.data() + spectra.begin * bytes, spectra.size() * bytes);
  };
  return spectra_read_by(std::move(header), read);
}

}  // namespace pleat
