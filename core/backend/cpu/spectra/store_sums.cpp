#include "backend/cpu/spectra/store_sums.hpp"

#include <algorithm>

#include "backend/cpu/spectra/spectra_loops.hpp"
#include "base/parallel.hpp"
#include "base/scratch.hpp"

namespace pleat::cpu {
namespace {

/// Samples of a series that a thread makes at a time. A sub-band's channels then stay in its cache.
constexpr Count kSeriesTile = 4096;

/// One thread's work on tiles of up to `tile` samples.
class TileSums {
 public:
  TileSums(const DedispersionPlan& plan, const Summation& summation, StoreRows store, Count tile)
      : plan_(plan),
        summation_(summation),
        store_(store),
        gains_(plan.row_gains()),
        pitch_(tile + summation.halo + 2 * kLine),
        subbands_(summation.subband_rows * pitch_),
        totals_(pitch_) {}

  /// `samples` are counted in the store, and start at `first` in the bank.
  void make(Interval samples, HostBank& bank, Count first) {
    for (const SumFamily& family : summation_.of_channels) {
      for (Count sum = 0; sum < std::ssize(family.targets);)
        sum = sum_channels(family, sum, {samples.begin, samples.end + summation_.halo});
    }
    const float gain = plan_.series_gain();
    for (const SumFamily& family : summation_.of_subbands) {
      for (Count sum = 0; sum < std::ssize(family.targets); ++sum) {
        add_up(family.terms_of(sum), samples.size(), [&](const SumTerm& term) {
          return subbands_.data() + term.row * pitch_ + term.delay;
        });
        float* series = &bank.at(family.targets[sum])[first];
        const std::int32_t* totals = totals_.data();
#pragma omp simd
        for (Count i = 0; i < samples.size(); ++i) series[i] = gain * static_cast<float>(totals[i]);
      }
    }
  }

 private:
  void add_up(std::span<const SumTerm> terms, Count length, const auto& start_of) {
    starts_.resize(terms.size());
    std::ranges::transform(terms, starts_.begin(), start_of);
    sum_rows(starts_, length, totals_.data());
  }

  /// Makes the sums from `first` on that lie close enough to share decimated rows. Returns the
  /// next.
  Count sum_channels(const SumFamily& family, Count first, Interval samples) {
    const Count first_row = family.terms.front().row;
    std::vector<Interval> spans;  // of delays, by row
    for (const SumTerm& term : family.terms_of(first)) spans.push_back({term.delay, term.delay});
    Count end = first + 1;
    for (; end < std::ssize(family.targets); ++end) {
      if (family.terms_of(end).back().delay - spans.back().end > samples.size() ||
          spans.back().size() > pitch_)
        break;
      for (const SumTerm& term : family.terms_of(end)) {
        Interval& span = spans[term.row - first_row];
        span = {std::min<Count>(span.begin, term.delay), std::max<Count>(span.end, term.delay)};
      }
    }

    const std::vector<const std::int16_t*> rows = rows_for(first_row, spans, samples);
    for (Count sum = first; sum < end; ++sum) {
      add_up(family.terms_of(sum), samples.size(), [&](const SumTerm& term) {
        return rows[term.row - first_row] + (term.delay - spans[term.row - first_row].begin);
      });
      scale_sums(totals_.data(), samples.size(), plan_.subband_gain(),
                 subbands_.data() + family.targets[sum] * pitch_);
    }
    return end;
  }

  /// Where each row is at the least of its delays, once it is decimated and weighted.
  std::vector<const std::int16_t*> rows_for(Count first_row, std::span<const Interval> delays,
                                            Interval samples) {
    const Count factor = plan_.request().factor;
    const Count pitch = std::ranges::max(delays, {}, &Interval::size).size() + pitch_;
    if (!gains_.empty()) channels_.resize(std::max(channels_.size(), delays.size() * pitch));
    std::vector<const std::int16_t*> rows;
    for (Count i = 0; i < std::ssize(delays); ++i) {
      const Count begin = samples.begin + delays[i].begin;
      rows.push_back(store_.counts + (first_row + i) * store_.width + begin * factor);
      if (gains_.empty()) continue;
      // No series depends on what lies past the end of the row.
      const Count end = std::min(samples.end + delays[i].end, store_.width / factor);
      decimate_row(rows.back(), factor, gains_[first_row + i], end - begin, &channels_[i * pitch]);
      rows.back() = &channels_[i * pitch];
    }
    return rows;
  }

  const DedispersionPlan& plan_;
  const Summation& summation_;
  StoreRows store_;
  std::vector<float> gains_;
  Count pitch_;
  Scratch<std::int16_t> subbands_;
  std::vector<std::int16_t> channels_;
  std::vector<std::int32_t> totals_;
  std::vector<const std::int16_t*> starts_;
};

}  // namespace

void sum_store(const DedispersionPlan& plan, const Summation& summation, StoreRows store,
               Interval samples, HostBank& bank, Count bytes, int threads) {
  const Count room = bytes / bytes_of<std::int16_t>(summation.subband_rows);
  const Count wanted = std::max(kSeriesTile, 4 * summation.halo);
  const Count tile = std::clamp(room / threads - summation.halo, wanted / 8, wanted);
  threads = static_cast<int>(std::clamp<Count>(room / (tile + summation.halo), 1, threads));
  std::vector<std::optional<TileSums>> sums(threads);
  parallel_pieces(samples.size(), tile, threads, [&](Interval piece, int thread) {
    std::optional<TileSums>& own = sums[thread];
    if (!own) own.emplace(plan, summation, store, tile);
    own->make(piece, bank, samples.begin + piece.begin);
  });
}

}  // namespace pleat::cpu
