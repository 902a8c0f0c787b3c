#include "clean/spectra/lost_samples.hpp"

#include <algorithm>
#include <cstring>

#include "base/wide_loops.hpp"

namespace pleat {
namespace {

/// Calls body(i) for each i in [0, count), and twice for some: the last vector overlaps the others,
/// as single values would take longer than all the rest.
void in_vectors(Count count, const auto& body) {
  constexpr Count kVector = 32;
  const Count whole = count < kVector ? count : count / kVector * kVector;
#pragma omp simd
  for (Count i = 0; i < whole; ++i) body(i);
  if (whole == count) return;
#pragma omp simd
  for (Count i = count - kVector; i < count; ++i) body(i);
}

std::uint8_t flag(bool holds) {
  return holds ? 0xFF : 0;
}

bool has_flag(const void* flags, Count bytes) {
  return std::memchr(flags, 0xFF, bytes) != nullptr;
}

/// Every sample of a beam passes through here, so loops that vectorise rule out nearly all of them.
template <typename Value>
class LossFinder {
 public:
  LossFinder(const LossRule& rule, std::span<const Value> spectra, Interval wanted, Value mark,
             std::span<Value> out)
      : rule_(rule),
        channels_(rule.channels),
        spectra_(spectra),
        count_(std::ssize(spectra) / channels_),
        wanted_(wanted),
        mark_(mark),
        out_(out),
        equal_(channels_),
        enough_(channels_),
        whole_(channels_ / LossRule::kStrip),
        repeats_(channels_),
        strip_repeats_(rule.strip_repeats.size()) {}

  PLEAT_WIDE_LOOPS Count run() {
    for (Count t = 0; t < count_; ++t) {
      if (t >= wanted_.begin && t < wanted_.end) search_across(t);
      if (t > 0) search_back(t);
    }
    return found_;
  }

 private:
  [[nodiscard]] const Value* row(Count t) const { return &spectra_[t * channels_]; }

  void mark(Interval times, Interval channels) {
    for (Count t = std::max(times.begin, wanted_.begin); t < std::min(times.end, wanted_.end);
         ++t) {
      std::fill_n(&out_[(t - wanted_.begin) * channels_ + channels.begin], channels.size(), mark_);
      found_ += channels.size();
    }
  }

  void search_across(Count t) {
    if (rule_.shortest > channels_) return;
    const Value* values = row(t);
    std::uint8_t* starts = equal_.data();  // whether a run of `length` channels starts here
    if (rule_.shortest >= 4) {
      in_vectors(channels_ - 3, [=](Count c) {
        starts[c] = flag(values[c] == values[c + 1]) & flag(values[c] == values[c + 2]) &
                    flag(values[c] == values[c + 3]);
      });
      if (!has_flag(starts, channels_ - 3)) return;
    }
    Count places = channels_ - 1;
#pragma omp simd
    for (Count c = 0; c < places; ++c) starts[c] = values[c] == values[c + 1];
    for (Count length = 2; length < rule_.shortest;) {
      const Count step = std::min(length - 1, rule_.shortest - length);
      length += step;
      places -= step;
#pragma omp simd
      for (Count c = 0; c < places; ++c) starts[c] &= starts[c + step];
    }
    for (Count from = 0; from < places;) {
      const void* next = std::memchr(starts + from, 1, places - from);
      if (next == nullptr) return;
      from = judge_run(t, static_cast<const std::uint8_t*>(next) - starts);
    }
  }

  /// Returns the channel after the run.
  Count judge_run(Count t, Count first) {
    const Value* values = row(t);
    const Value value = values[first];
    Count surprise = 0;
    bool saturates = false;
    Count end = first;
    for (; end < channels_ && values[end] == value; ++end) {
      surprise += rule_.surprise(end, value);
      saturates = saturates || rule_.saturates(end, value);
    }
    if (surprise < LossRule::kLost || (saturates && is_pulse(t, {first, end}))) return end;
    const auto is_common = [&](Count c) {
      return c >= 0 && c < channels_ && rule_.surprise(c, value) < LossRule::kCommon;
    };
    mark({t, t + 1}, {first - is_common(first - 1), end + is_common(end)});
    return end;
  }

  /// A pulse rises into saturation and falls out of it, whereas a loss has ordinary data beside it.
  [[nodiscard]] bool is_pulse(Count t, Interval run) const {
    const Value value = row(t)[run.begin];
    bool has_flank = false;
    for (const Count way : {-1, 1}) {
      for (Count i = 1; i <= rule_.reach && t + way * i >= 0 && t + way * i < count_; ++i) {
        const Value* flank = row(t + way * i);
        if (std::count(flank + run.begin, flank + run.end, value) == run.size()) continue;
        Count raised = 0;
        for (Count c = run.begin; c < run.end; ++c)
          raised += rule_.sign * flank[c] >= rule_.means[c];
        if (4 * raised <= 3 * run.size()) return false;
        has_flank = true;
        break;
      }
    }
    return has_flank || run.size() < channels_;
  }

  void search_back(Count t) {
    const Value* values = row(t);
    const Value* before = row(t - 1);
    const std::uint8_t* needed = rule_.repeats.data();
    std::uint8_t* equal = equal_.data();
    std::uint8_t* repeats = repeats_.data();
    const Count channels = channels_;
    std::uint8_t* enough = enough_.data();
#pragma omp simd
    for (Count c = 0; c < channels; ++c) {
      const std::uint8_t same = flag(values[c] == before[c]);
      const std::uint8_t count = one_more(repeats[c]) & same;
      equal[c] = same;
      repeats[c] = count;
      enough[c] = flag(count >= needed[c]);
    }
    const bool any = has_flag(enough, channels);
    for (Count c = 0; any && c < channels; ++c) {
      if (repeats[c] < needed[c] || rule_.saturates(c, values[c])) continue;
      const Count ends = rule_.surprise(c, values[c]) < LossRule::kCommon;
      mark({repeats[c] == needed[c] ? t - needed[c] - ends : t, t + 1 + ends}, {c, c + 1});
    }

    const Count strips = std::ssize(whole_);
    std::uint64_t* whole = whole_.data();
    static_assert(sizeof(*whole) == LossRule::kStrip);
#pragma omp simd
    for (Count s = 0; s < strips; ++s) {
      std::uint64_t same = 0;
      std::memcpy(&same, equal + s * LossRule::kStrip, sizeof(same));
      whole[s] = ~same == 0 ? same : 0;
    }
    if (strips == 0 || !has_flag(whole, strips * LossRule::kStrip)) return;
    for (Count s = 0; s < strips; ++s) {
      if (whole[s] != 0) judge_strip(t, s);
    }
  }

  /// The strip repeats in this spectrum.
  void judge_strip(Count t, Count strip) {
    const Count needed = rule_.strip_repeats[strip];
    Interval& repeats = strip_repeats_[strip];
    repeats = {repeats.end == t ? repeats.begin : t, t + 1};
    if (needed == LossRule::kNever || repeats.size() < needed) return;
    const Interval channels{strip * LossRule::kStrip, (strip + 1) * LossRule::kStrip};
    for (Count c = channels.begin; c < channels.end; ++c) {
      if (rule_.saturates(c, row(t)[c])) return;
    }
    mark({repeats.size() == needed ? t - needed : t, t + 1}, channels);
  }

  static std::uint8_t one_more(std::uint8_t count) {
    constexpr std::uint8_t kMost = LossRule::kNever - 2;
    return (count < kMost ? count : kMost) + 1;
  }

  const LossRule& rule_;
  Count channels_;
  std::span<const Value> spectra_;
  Count count_;
  Interval wanted_;
  Value mark_;
  std::span<Value> out_;
  std::vector<std::uint8_t> equal_;
  std::vector<std::uint8_t> enough_;     // flags of the channels that have repeated so often
  std::vector<std::uint64_t> whole_;     // and of the strips that repeat
  std::vector<std::uint8_t> repeats_;    // in a row, up to the spectrum in hand
  std::vector<Interval> strip_repeats_;  // the latest spectra in a row that repeated
  Count found_ = 0;
};

}  // namespace

template <typename Value>
Count mark_lost(const LossRule& rule, std::span<const Value> spectra, Interval wanted, Value mark,
                std::span<Value> out) {
  return LossFinder<Value>(rule, spectra, wanted, mark, out).run();
}

template Count mark_lost(const LossRule&, std::span<const float>, Interval, float,
                         std::span<float>);
template Count mark_lost(const LossRule&, std::span<const std::uint8_t>, Interval, std::uint8_t,
                         std::span<std::uint8_t>);

}  // namespace pleat
