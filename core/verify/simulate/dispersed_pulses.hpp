#pragma once

#include "verify/simulate/filterbank.hpp"

namespace pleat {

/// A pulsar as each channel sees it: delayed, smeared by the sweep within the channel, and
/// integrated over each sample.
class DispersedPulses {
 public:
  /// The pulsar is as strong in each channel as the `noise` (a standard deviation) is.
  DispersedPulses(const SpectraHeader& header, const DispersedPulsar& source,
                  std::span<const float> noise);

  /// Quickest on a few tens of spectra at a time, as channels between pulses are then skipped.
  void add(Interval spectra, std::span<float> values) const;
  /// The same in whole counts, wherever a channel's running sum of the pulses passes one. It takes
  /// a time in proportion to them. Values outside `open` stand for lost or saturated data, and
  /// stay.
  void add(Interval spectra, std::span<std::uint8_t> values, Bounds<int> open) const;

  /// Over all the time, in the sum of the channels, in standard deviations of its noise.
  [[nodiscard]] double mean_signal() const { return mean_signal_; }

 private:
  struct Channel {
    double delay = 0;  // seconds
    Count shape = 0;
    double amplitude = 0;
  };

  [[nodiscard]] double turns_at(Count sample, double delay) const;
  [[nodiscard]] std::vector<double> tabulate(double sigma, double smearing) const;
  [[nodiscard]] double pulses_before(double turns, std::span<const double> shape) const;

  /// From the start of the turn `nearest`, of which `part` has passed.
  [[nodiscard]] double counted(double nearest, double part) const;
  [[nodiscard]] bool is_dark(Interval spectra, Count first_channel, Count last_channel) const;

  Shape shape_;
  Frame frame_;
  std::vector<double> on_before_;  // pulses before each turn of the nulling, and then all
  double mean_signal_ = 0;
  PulsarSpec pulsar_;
  double reach_ = 0;  // turns on each side of a pulse's centre, beyond which it is 0
  std::vector<std::vector<double>> shapes_;  // integrals of a pulse from -reach_, rising to 1
  std::vector<Channel> channels_;
};

}  // namespace pleat
