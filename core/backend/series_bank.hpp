#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <vector>

#include "timing/resampling.hpp"

namespace pleat {

/// Rows of series of one length, in a back end's own memory. Threads may copy different rows at
/// once.
class SeriesBank {
 public:
  using Edit = std::function<void(std::span<float>)>;

  explicit SeriesBank(Count length) : length_(length) {}
  virtual ~SeriesBank() = default;

  [[nodiscard]] Count length() const { return length_; }
  virtual void put(Count row, std::span<const float> samples) = 0;
  virtual void get(Count row, std::span<float> samples) const = 0;
  /// Sets the first rows to 0.
  virtual void clear(Count rows) = 0;
  /// Lets the host work on a row. With `fresh`, it sets every sample and reads none.
  virtual void edit(Count row, bool fresh, const Edit& edit) {
    std::vector<float> samples(length_);
    if (!fresh) get(row, samples);
    edit(samples);
    put(row, samples);
  }

 private:
  Count length_;
};

/// A series to be taken from a bank and searched.
struct RowToResample {
  Count row = 0;
  SampleScale scale;
  std::vector<Run> runs;
};

class HostBank : public SeriesBank {
 public:
  HostBank(Count rows, Count length)
      : SeriesBank(length), owned_(rows * length), samples_(owned_) {}
  /// In the caller's memory.
  HostBank(std::span<float> room, Count length) : SeriesBank(length), samples_(room) {}
  HostBank(const HostBank&) = delete;
  HostBank& operator=(const HostBank&) = delete;

  void put(Count row, std::span<const float> samples) override {
    std::ranges::copy(samples, at(row).begin());
  }
  void get(Count row, std::span<float> samples) const override {
    std::ranges::copy(at(row), samples.begin());
  }
  void clear(Count rows) override { std::ranges::fill(samples_.first(rows * length()), 0.0F); }
  void edit(Count row, bool /*fresh*/, const Edit& edit) override { edit(at(row)); }
  [[nodiscard]] std::span<float> at(Count row) const {
    return samples_.subspan(row * length(), length());
  }

 private:
  std::vector<float> owned_;
  std::span<float> samples_;
};

}  // namespace pleat
