#pragma once

#include <atomic>
#include <optional>

#include "clean/spectra/lost_samples.hpp"
#include "model/cleaning.hpp"
#include "model/spectra.hpp"

namespace pleat {

/// Spectra after a Reading. A sample's value does not depend on how the reads are cut. Where lost
/// bytes are marked, an honest kMissingByte becomes one less.
class MendedSpectra : public SpectrumSource {
 public:
  /// `recorded` must outlive it.
  MendedSpectra(const SpectrumSource& recorded, Reading reading, int threads = 1);

  [[nodiscard]] const SpectraHeader& header() const override { return header_; }
  void read(Interval spectra, std::span<std::byte> out) const override;

  /// Whether the reads so far have met more lost samples than chance would give.
  [[nodiscard]] bool has_lost() const;

 private:
  /// What earlier reads have left to do when spectra are read again, from most to least.
  enum class Need : std::uint8_t { search, unmarking, nothing };

  template <typename Value>
  void read_and_mark(Interval spectra, std::span<Value> out) const;
  [[nodiscard]] Need need_of(Interval spectra) const;
  void rescale(std::span<float> values) const;

  const SpectrumSource& recorded_;
  Reading reading_;
  std::optional<LossRule> rule_;
  SpectraHeader header_;
  mutable std::atomic<Count> lost_ = 0;
  mutable std::vector<std::atomic<Need>> needs_;  // by stretch
};

}  // namespace pleat
