#include "clean/spectra/mended_spectra.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <type_traits>

#include "base/wide_loops.hpp"
#include "clean/spectra/probe.hpp"

namespace pleat {
namespace {

constexpr Count kMarkedBytes = kMebibyte / 4;  // at a time, so that they stay in a core's cache
/// Spectra. Stretches of so many that lost nothing are not searched when they are read again.
constexpr Count kStretch = 32;
/// Of the samples. Chance marks a few in a large file, as the rule is learnt from a small part.
constexpr double kChanceShare = 3e-8;

/// Returns whether any had the mark.
PLEAT_WIDE_LOOPS bool unmark(std::uint8_t* values, Count size) {
  std::uint8_t most = 0;
#pragma omp simd reduction(max : most)
  for (Count i = 0; i < size; ++i) most = most > values[i] ? most : values[i];
  if (most < kMissingByte) return false;
#pragma omp simd
  for (Count i = 0; i < size; ++i)
    values[i] = values[i] < kMissingByte - 1 ? values[i] : kMissingByte - 1;
  return true;
}

}  // namespace

MendedSpectra::MendedSpectra(const SpectrumSource& recorded, Reading reading, int threads)
    : recorded_(recorded), reading_(std::move(reading)), header_(recorded.header()) {
  if (reading_.marks_lost) rule_ = learn_loss_rule(recorded, threads);
  header_.has_missing_bytes = rule_ && header_.encoding == Encoding::bytes;
  if (rule_)
    needs_ = std::vector<std::atomic<Need>>(ceil_div(header_.observation.shape.samples, kStretch));
  if (reading_.exponent != 0) reading_.offsets.resize(header_.channels());
}

void MendedSpectra::read(Interval spectra, std::span<std::byte> out) const {
  const std::span floats(reinterpret_cast<float*>(out.data()), out.size() / sizeof(float));
  if (!rule_) {
    recorded_.read(spectra, out);
  } else if (header_.encoding == Encoding::floats) {
    read_and_mark(spectra, floats);
  } else {
    read_and_mark(spectra, std::span(reinterpret_cast<std::uint8_t*>(out.data()), out.size()));
  }
  if (!reading_.offsets.empty()) rescale(floats.first(spectra.size() * header_.channels()));
}

template <typename Value>
void MendedSpectra::read_and_mark(Interval spectra, std::span<Value> out) const {
  constexpr bool kFloats = std::is_same_v<Value, float>;
  constexpr Value kMark = kFloats ? std::numeric_limits<Value>::quiet_NaN() : kMissingByte;
  const Count channels = header_.channels();
  const Count part = std::max(kMarkedBytes / header_.spectrum_bytes(), 4 * rule_->margin());
  thread_local std::vector<Value> room;  // fresh pages would cost more than the search
  for (Count first = spectra.begin, end = 0; first < spectra.end; first = end) {
    end = std::min(round_up(first + part, kStretch), spectra.end);
    const Count size = (end - first) * channels;
    Value* to = &out[(first - spectra.begin) * channels];
    if (const Need need = need_of({first, end}); need != Need::search) {
      recorded_.read({first, end}, std::as_writable_bytes(std::span(to, size)));
      if constexpr (!kFloats) {
        if (need == Need::unmarking) unmark(to, size);
      }
      continue;
    }
    const Interval held{std::max<Count>(first - rule_->margin(), 0),
                        std::min(end + rule_->margin(), header_.observation.shape.samples)};
    if (std::ssize(room) < held.size() * channels) room.resize(held.size() * channels);
    const std::span values = std::span(room).first(held.size() * channels);
    recorded_.read(held, std::as_writable_bytes(values));

    const Value* from = &values[(first - held.begin) * channels];
    // A plain copy does not first fetch from memory what it overwrites, as a loop would.
    std::copy_n(from, size, to);
    Need need = Need::nothing;
    if constexpr (!kFloats) {
      if (unmark(to, size)) need = Need::unmarking;
    }
    const Count lost = mark_lost<Value>(*rule_, values, {first - held.begin, end - held.begin},
                                        kMark, std::span(to, size));
    lost_ += lost;
    for (Count i = ceil_div(first, kStretch); lost == 0 && i < end / kStretch; ++i)
      needs_[i].store(need, std::memory_order_relaxed);
  }
}

MendedSpectra::Need MendedSpectra::need_of(Interval spectra) const {
  Need most = Need::nothing;
  for (Count i = spectra.begin / kStretch; i < ceil_div(spectra.end, kStretch); ++i)
    most = std::min(most, needs_[i].load(std::memory_order_relaxed));
  return most;
}

bool MendedSpectra::has_lost() const {
  return static_cast<double>(lost_) >
         kChanceShare * static_cast<double>(header_.observation.shape.samples * header_.channels());
}

void MendedSpectra::rescale(std::span<float> values) const {
  const double factor = std::ldexp(1.0, static_cast<int>(reading_.exponent));
  const Count channels = header_.channels();
  for (Count first = 0; first < std::ssize(values); first += channels) {
    for (Count c = 0; c < channels; ++c) {
      const double value = (static_cast<double>(values[first + c]) - reading_.offsets[c]) * factor;
      values[first + c] =
          std::abs(value) <= std::numeric_limits<float>::max() ? static_cast<float>(value) : NAN;
    }
  }
}

}  // namespace pleat
