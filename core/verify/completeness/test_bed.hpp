#pragma once

#include "search/inputs/inputs.hpp"
#include "verify/simulate/dispersed_pulses.hpp"

namespace pleat::completeness {

/// An observation's data as they were recorded, to which pulsars can be added.
class TestBed {
 public:
  /// Keeps a reference.
  explicit TestBed(const Observation& observation);

  /// Up to three, from low to high. For series, those of the files that get pulsars.
  [[nodiscard]] const std::vector<double>& dms() const { return dms_; }
  [[nodiscard]] const SeriesHeader& header() const { return header_.observation; }
  [[nodiscard]] bool is_channelised() const { return series_.empty(); }

  [[nodiscard]] DispersedPulses pulses_of(DispersedPulsar pulsar) const;
  /// The data with those pulsars. For series, each goes into the one of its DM.
  [[nodiscard]] Inputs with(std::span<const DispersedPulsar> pulsars,
                            std::vector<DispersedPulses> pulses) const;

 private:
  struct Series {
    SeriesHeader header;
    std::vector<float> samples;
    double offset = 0;
    float noise = 0;
  };

  void load_series(const SeriesHeader& header);
  [[nodiscard]] const Series& series_at(double dm) const;

  const Observation& observation_;
  SpectraHeader header_;  // for series, of one channel
  std::vector<double> dms_;
  std::vector<float> noise_;  // by channel
  std::vector<Series> series_;
};

}  // namespace pleat::completeness
