#include "clean/spectra/off_pulse.hpp"

#include <numeric>

#include "base/maths/moments.hpp"
#include "base/parallel.hpp"

namespace pleat {
namespace {

constexpr Count kMostSteadySpectra = 1024;  // over which the phase is taken to be linear

class CellSums {
 public:
  void add(double value) {
    if (samples_.count == 0) origin_ = value;
    samples_.add(value - origin_);
    run_.add(value - origin_);
    if (run_.count == kRunSpectra) runs_.add(std::exchange(run_, {}).mean());
  }

  [[nodiscard]] CellStatistics statistics() const {
    return {static_cast<float>(samples_.count),
            static_cast<float>(origin_ + samples_.sum / samples_.count),
            static_cast<float>(samples_.variance()), static_cast<float>(runs_.variance()),
            static_cast<float>(runs_.count)};
  }

 private:
  double origin_ = 0;
  Moments samples_;
  Moments runs_;
  WeightedMean run_;
};

/// By channel.
template <typename Value>
std::vector<CellSums> sum_block(const SpectrumSource& source, Interval spectra,
                                const PulseWindow& window, std::span<const Count> channels) {
  const SpectraHeader& header = source.header();
  const double tsamp = header.observation.shape.tsamp;
  const Count most = std::min(ceil_div(kMebibyte / 4, header.spectrum_bytes()), kMostSteadySpectra);
  std::vector<CellSums> sums(channels.size());
  std::vector<Value> values;
  for (Count first = spectra.begin; first < spectra.end; first += most) {
    const Count count = std::min(most, spectra.end - first);
    values.resize(count * header.channels());
    source.read({first, first + count}, std::as_writable_bytes(std::span(values)));
    for (std::size_t k = 0; k < channels.size(); ++k) {
      const auto turns_at = [&](Count spectrum) {
        return window.turns_at((static_cast<double>(spectrum) + 0.5) * tsamp,
                               header.frequencies[channels[k]]);
      };
      const double turns = turns_at(first);
      const auto rate = fixed_phase((turns_at(first + count) - turns) / static_cast<double>(count));
      std::uint32_t phase = fixed_phase(turns);
      CellSums own = sums[k];
      for (Count t = 0; t < count; ++t, phase += rate) {
        const Value value = values[t * header.channels() + channels[k]];
        const bool is_missing = sizeof(Value) == 1
                                    ? header.has_missing_bytes && value == kMissingByte
                                    : std::isnan(value);
        if (!is_missing && !window.bins[phase * window.bins.size() >> 32]) own.add(value);
      }
      sums[k] = own;
    }
  }
  return sums;
}

}  // namespace

double PulseWindow::share() const {
  return std::reduce(bins.begin(), bins.end(), 0.0) / static_cast<double>(bins.size());
}

OffPulse measure_off_pulse(const SpectrumSource& source, Count block, const PulseWindow& window,
                           std::span<const Count> channels, std::vector<CellStatistics> cells,
                           int threads) {
  const SpectraHeader& header = source.header();
  const auto sum = header.encoding == Encoding::bytes ? sum_block<std::uint8_t> : sum_block<float>;
  parallel_pieces(header.observation.shape.samples, block, threads, [&](Interval spectra, int) {
    const std::vector<CellSums> sums = sum(source, spectra, window, channels);
    for (std::size_t k = 0; k < channels.size(); ++k)
      cells[spectra.begin / block * header.channels() + channels[k]] = sums[k].statistics();
  });
  return {std::move(cells), window.share()};
}

}  // namespace pleat
