#pragma once

#include <memory>

#include "model/spectra.hpp"
#include "verify/simulate/signals.hpp"

namespace pleat {

/// Its phase is that in the top channel. Its S/N is that of the sum of the channels, each with
/// noise of variance 1 and its delay undone exactly, over the whole length of the data.
struct DispersedPulsar {
  PulsarSpec pulsar;
  double dm = 0;            // pc/cm^3
  std::vector<bool> is_on;  // by turn, over and over; empty if it never nulls
};

struct InterferenceSpec {
  bool channels = false;  // noisy channels, each pulsed at a period of its own
  bool bursts = false;    // undispersed, across the band, at random times
  bool mains = false;     // channels that are modulated at 50 Hz
};

struct FilterbankSpec {
  Shape shape{1 << 18, 1e-3};
  Count channels = 128;
  double fch1 = 1500;          // MHz
  std::optional<double> foff;  // MHz; by default the band spans 300 MHz downwards
  Count bits = 8;              // 1, 2, 4, 8, 16 or 32
  std::uint64_t seed = 1;
  double red_knee = 0;  // Hz; as in NoiseSpec, for the sum of the channels
  std::vector<DispersedPulsar> pulsars;
  InterferenceSpec interference;
};

/// Spectra that are made as they are read. A sample depends only on the spec and on where it lies.
std::shared_ptr<const SpectrumSource> make_simulated_spectra(const FilterbankSpec& spec);

/// The spectra of `source` with a pulsar added, as 32-bit floats.
std::shared_ptr<const SpectrumSource> inject_pulsar(std::shared_ptr<const SpectrumSource> source,
                                                    const DispersedPulsar& pulsar);

/// Each channel's white noise: the median over stretches that are spread through the data, so that
/// bursts and gaps do not count. 0 for a dead channel.
std::vector<float> measure_channel_noise(const SpectrumSource& source);

}  // namespace pleat
