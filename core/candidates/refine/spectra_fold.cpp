// Each thread takes a stretch of spectra, cleans it and sums it into steps. Level 0 holds the
// shortest steps that any candidate needs, and each further level sums pairs from the one before.
// When a level has a tile of steps, its candidates shift the channels into sub-bands and fold
// those. All of that is linear, so stretches need not overlap: each adds its own share to the
// cubes.
#include "candidates/refine/spectra_fold.hpp"

#include <limits>
#include <memory>
#include <mutex>
#include <numeric>
#include <optional>

#include "base/memory.hpp"
#include "base/parallel.hpp"
#include "base/scratch.hpp"
#include "candidates/refine/spectra_lanes.hpp"
#include "clean/spectra/drifting_scales.hpp"
#include "clean/spectra/mended_spectra.hpp"
#include "timing/dispersion.hpp"

namespace pleat::refine {
namespace {

constexpr Count kTileValues = 1 << 17;  // fits a level 2 cache
constexpr Count kReadBytes = 1 << 18;
constexpr Count kStretches = 128;
constexpr Count kShortestStretch = 1 << 13;  // spectra

/// The sizes that all candidates share. They depend on neither the threads nor the memory.
struct Tiling {
  Tiling(const SpectraHeader& header, std::span<const FoldPlan> plans, Count most_subbands)
      : width(round_up(header.channels(), kStrip)),
        steps(std::clamp<Count>(kTileValues / width / kStrip * kStrip, kStrip, 1024)),
        decimation(std::ranges::min(plans, {}, &FoldPlan::decimation).decimation),
        levels(level_of(std::ranges::max(plans, {}, &FoldPlan::decimation)) + 1),
        read(std::max<Count>(1, kReadBytes / header.spectrum_bytes())),
        stretch(round_up(std::max(header.observation.shape.samples / kStretches, kShortestStretch),
                         kMostDecimation)),
        subbands(std::min(most_subbands, header.channels())),
        subband_of(header.channels()) {
    std::vector<Count> rising(header.channels());
    std::iota(rising.begin(), rising.end(), 0);
    std::ranges::stable_sort(rising, {}, [&](Count c) { return header.frequencies[c]; });
    for (Count i = 0; i < header.channels(); ++i) {
      subband_of[rising[i]] = i * subbands / header.channels();
    }
  }

  [[nodiscard]] Count level_of(const FoldPlan& plan) const {
    return ceil_log2(plan.decimation / decimation);
  }
  /// Padded, so that a column does not fall into one cache set.
  [[nodiscard]] Count pitch() const { return width + kStrip; }
  [[nodiscard]] Count strip_pitch() const { return steps + kStrip; }

  Count width;       // channels, padded
  Count steps;       // in a tile
  Count decimation;  // of level 0
  Count levels;
  Count read;     // spectra
  Count stretch;  // spectra
  Count subbands;
  std::vector<Count> subband_of;  // by channel
};

/// How one candidate's channels add up. Each sub-band has a window on its dedispersed steps, which
/// starts as far before the tile as its most delayed channel lags.
struct Dedispersion {
  Dedispersion(const SpectraHeader& header, const Tiling& tiling, const FoldPlan& plan)
      : subbands(tiling.subbands),
        lags(tiling.subbands, std::numeric_limits<Count>::min()),
        windows(tiling.subbands + 1) {
    const double top = header.observation.band.value().highest;
    std::vector<Count> least_lags(tiling.subbands, std::numeric_limits<Count>::max());
    std::vector<double> members(tiling.subbands);
    for (const Count f : tiling.subband_of) ++members[f];
    for (Count c = 0; c < header.channels(); ++c) {
      const Count f = tiling.subband_of[c];
      const double per_dm = delay_per_dm(header.frequencies[c], top);
      const Count lag = std::llround(plan.guess.dm * per_dm / plan.step());
      places.push_back(-lag);
      lags[f] = std::max(lags[f], lag);
      least_lags[f] = std::min(least_lags[f], lag);
      subbands[f].frequency += header.frequencies[c] / members[f];
      subbands[f].delay_per_dm += per_dm / members[f];
      subbands[f].lag +=
          (plan.guess.dm * per_dm - static_cast<double>(lag) * plan.step()) / members[f];
    }
    for (Count f = 0; f < tiling.subbands; ++f) {
      windows[f + 1] =
          windows[f] + round_up(lags[f] - least_lags[f], kStrip) + tiling.strip_pitch();
    }
    for (Count c = 0; c < header.channels(); ++c) {
      places[c] += windows[tiling.subband_of[c]] + lags[tiling.subband_of[c]];
    }
  }

  std::vector<Subband> subbands;
  std::vector<Count> lags;     // by sub-band, in steps
  std::vector<Count> windows;  // where each starts in one array, then the end
  std::vector<Count> places;   // by channel: where a tile's first step goes in that array
};

/// A candidate, as all threads see it.
struct SharedFold {
  const Dedispersion* dedispersion = nullptr;
  std::optional<Cube> cube;
  std::mutex mutex;
};

Scratch<float> zeroed_floats(Count size) {
  Scratch<float> values(size);
  std::fill_n(values.data(), size, 0.0F);
  return values;
}

/// One thread's share of one candidate.
class PartialFold {
 public:
  explicit PartialFold(SharedFold& shared)
      : shared_(&shared),
        plan_(&shared.cube.value().plan),
        layout_(shared.dedispersion),
        windows_(zeroed_floats(layout_->windows.back())),
        profiles_(layout_->lags.size() * plan_->bins),
        subints_(layout_->lags.size(), -1) {}

  static Count bytes(const FoldPlan& plan, const Dedispersion& layout) {
    return bytes_of<float>(layout.windows.back() + std::ssize(layout.lags) * plan.bins);
  }

  void add_strip(const float* strip, const Tiling& tiling, Count first_channel) {
    add_shifted(strip, tiling.strip_pitch(), tiling.steps, &layout_->places[first_channel],
                std::min(kStrip, std::ssize(layout_->places) - first_channel), windows_.data());
  }

  /// Folds the steps that later tiles cannot add to. After a stretch's last tile, that is all.
  void finish_tile(Interval tile, bool last) {
    for (Count f = 0; f < std::ssize(subints_); ++f) {
      const std::span window(windows_.data() + layout_->windows[f],
                             windows_.data() + layout_->windows[f + 1]);
      const Count done = last ? std::ssize(window) : tile.size();
      fold(f, window.first(done), tile.begin - layout_->lags[f]);
      std::fill(std::shift_left(window.begin(), window.end(), done), window.end(), 0.0F);
      if (last) hand_over(f, -1);
    }
  }

 private:
  void fold(Count subband, std::span<const float> values, Count first) {
    const std::vector<Count>& starts = plan_->starts;
    const Count end = std::min(first + std::ssize(values), starts.back());
    float* profile = &profiles_[subband * plan_->bins];
    for (Count from = std::max<Count>(first, 0); from < end;) {
      const Count subint = std::ranges::upper_bound(starts, from) - starts.begin() - 1;
      if (subint != subints_[subband]) hand_over(subband, subint);
      const Count to = std::min(end, starts[subint + 1]);
      plan_->for_each_bin({from, to},
                          [=](Count step, Count bin) { profile[bin] += values[step - first]; });
      from = to;
    }
  }

  /// Moves a sub-band's profile into the cube, and starts on another sub-integration.
  void hand_over(Count subband, Count next) {
    // Multiples of 2^-16 add exactly, so the order in which threads come does not matter.
    constexpr double kRounder = 0x1.8p36;
    const Count subint = std::exchange(subints_[subband], next);
    if (subint < 0) return;
    float* profile = &profiles_[subband * plan_->bins];
    const std::scoped_lock lock(shared_->mutex);
    for (double& sum : shared_->cube.value().row(subint, subband)) {
      sum += (std::exchange(*profile++, 0.0F) + kRounder) - kRounder;
    }
  }

  SharedFold* shared_;
  const FoldPlan* plan_;
  const Dedispersion* layout_;
  Scratch<float> windows_;
  std::vector<float> profiles_;  // by sub-band
  std::vector<Count> subints_;   // that each profile belongs to; -1 for none
};

/// One thread's buffers.
class StretchFolder {
 public:
  StretchFolder(const SpectrumSource& source, const Cleaning& cleaning, const Tiling& tiling,
                std::span<SharedFold> folds)
      : source_(&source),
        cleaning_(&cleaning),
        tiling_(&tiling),
        raw_(raw_bytes(source.header(), tiling)),
        means_(cleaning.means),
        gains_(tiling.width, kNoGain),
        fills_(tiling.width),
        scratch_(tiling.width),
        strip_(zeroed_floats(strip_size(tiling))) {
    means_.resize(tiling.width);
    for (Count l = 0; l < tiling.levels; ++l) {
      levels_.push_back({.tile = Scratch<float>(tiling.steps * tiling.pitch())});
    }
    for (SharedFold& fold : folds) {
      levels_[tiling.level_of(fold.cube.value().plan)].folds.emplace_back(fold);
    }
  }

  static Count bytes(const SpectraHeader& header, const Tiling& tiling) {
    return raw_bytes(header, tiling) +
           bytes_of<float>((tiling.levels * tiling.steps + 4) * tiling.pitch() +
                           strip_size(tiling));
  }

  void fold(Interval spectra) {
    const SpectraHeader& header = source_->header();
    const Count decimation = tiling_->decimation;
    for (Count l = 0; l < tiling_->levels; ++l) levels_[l].first = spectra.begin / decimation >> l;
    Interval held{spectra.begin, spectra.begin};
    for (Count t = spectra.begin; t < spectra.end;) {
      if (t == held.end) {
        held = {t, std::min(t + tiling_->read, spectra.end)};
        source_->read(held, std::span(raw_).first(held.size() * header.spectrum_bytes()));
      }
      const Count block = t / cleaning_->block;
      const Count end =
          std::min({held.end, (block + 1) * cleaning_->block, (t / decimation + 1) * decimation});
      float* step = row(0, levels_[0].filled);
      if (t % decimation == 0) std::fill_n(step, tiling_->width, 0.0F);
      if (!cleaning_->drift.empty()) drifting_means(*cleaning_, {t, end}, means_);
      add_cleaned(&raw_[(t - held.begin) * header.spectrum_bytes()], header.encoding, end - t,
                  header.channels(), cleaning_of(block), scratch_.data(), step);
      t = end;
      if (t % decimation == 0) finish_step();
    }
    for (Count l = 0; l < tiling_->levels; ++l) finish_tile(l, true);
  }

 private:
  static constexpr float kNoGain = std::numeric_limits<float>::quiet_NaN();

  struct Level {
    Scratch<float> tile;  // by step, then by channel
    std::vector<PartialFold> folds;
    Count first = 0;  // the tile's first step
    Count filled = 0;
  };

  static Count raw_bytes(const SpectraHeader& header, const Tiling& tiling) {
    return tiling.read * header.spectrum_bytes() + bytes_of<float>(kStrip);
  }
  static Count strip_size(const Tiling& tiling) { return kStrip + kStrip * tiling.strip_pitch(); }

  float* row(Count level, Count step) {
    return levels_[level].tile.data() + step * tiling_->pitch();
  }

  BlockCleaning cleaning_of(Count block) {
    if (std::exchange(block_, block) != block) {
      const Count channels = source_->header().channels();
      weighted_gains(*cleaning_, block, gains_);
      for (Count c = 0; c < channels; ++c) {
        if (cleaning_->flagged[block * channels + c] != 0) gains_[c] = kNoGain;
        fills_[c] = cleaning_->fills[block * channels + c];
      }
    }
    return {means_.data(),  gains_.data(),      fills_.data(),
            tiling_->width, cleaning_->zero_dm, source_->header().has_missing_bytes};
  }

  void finish_step() {
    for (Count l = 0;; ++l) {
      const Count filled = ++levels_[l].filled;
      if (filled % 2 != 0) return;
      const bool top = l + 1 == tiling_->levels;
      if (!top) {
        add_rows(row(l, filled - 2), row(l, filled - 1), tiling_->width,
                 row(l + 1, levels_[l + 1].filled));
      }
      if (filled == tiling_->steps) finish_tile(l, false);
      if (top) return;
      // A level that nobody folds need only hold a pair, and so stays in the cache.
      if (levels_[l].folds.empty()) levels_[l].filled = 0;
    }
  }

  void finish_tile(Count l, bool last) {
    Level& level = levels_[l];
    const Count filled = std::exchange(level.filled, 0);
    if (level.folds.empty()) return;
    std::fill(row(l, filled), row(l, tiling_->steps), 0.0F);
    float* strip = strip_.data() + kStrip;
    for (Count c = 0; c < tiling_->width; c += kStrip) {
      transpose_strip(row(l, 0) + c, tiling_->pitch(), tiling_->steps, strip,
                      tiling_->strip_pitch());
      for (PartialFold& fold : level.folds) fold.add_strip(strip, *tiling_, c);
    }
    for (PartialFold& fold : level.folds)
      fold.finish_tile({level.first, level.first + filled}, last);
    level.first += filled;
  }

  const SpectrumSource* source_;
  const Cleaning* cleaning_;
  const Tiling* tiling_;
  std::vector<std::byte> raw_;
  Count block_ = -1;  // that the gains and fills are for
  std::vector<float> means_;
  std::vector<float> gains_;
  std::vector<float> fills_;
  std::vector<float> scratch_;
  Scratch<float> strip_;  // by channel, then by step
  std::vector<Level> levels_;
};

void read_and_fold(const SpectrumSource& source, const Cleaning& cleaning, const Tiling& tiling,
                   std::span<SharedFold> folds, int threads) {
  const Count spectra = source.header().observation.shape.samples;
  std::vector<std::unique_ptr<StretchFolder>> folders(threads);
  parallel_for(ceil_div(spectra, tiling.stretch), threads, [&](Count index, int thread) {
    auto& folder = folders[thread];
    if (!folder) folder = std::make_unique<StretchFolder>(source, cleaning, tiling, folds);
    folder->fold({index * tiling.stretch, std::min(spectra, (index + 1) * tiling.stretch)});
  });
}

}  // namespace

FoldPlan plan_spectra_fold(const Guess& guess, const SpectraHeader& header, Count subints,
                           std::shared_ptr<const KnownDelays> delays) {
  const Shape& shape = header.observation.shape;
  const Band& band = header.observation.band.value();
  const double kept = static_cast<double>(shape.samples) -
                      std::ceil(std::abs(guess.dm) * sweep_per_dm(band) / shape.tsamp);
  const double smear = guess.dm * delay_per_dm(band.highest, band.highest + band.channel_width);
  return plan_fold(guess, shape, static_cast<Count>(std::max(kept, 0.0)), smear, subints,
                   std::move(delays));
}

void fold_spectra(const SpectrumSource& source, const Cleaning& cleaning,
                  std::span<const FoldPlan> plans, const Settings& settings, int threads,
                  const std::function<void(Count, Cube&)>& use) {
  if (plans.empty()) return;
  const MendedSpectra mended(source, cleaning.reading);
  const SpectraHeader& header = source.header();
  const Tiling tiling(header, plans, settings.refine.subbands);
  const Count budget = memory_budget(settings.machine.memory_mb, host_memory());

  for (Count first = 0; first < std::ssize(plans);) {
    // A reading takes candidates while they fit. If even one is too many, it takes fewer threads.
    std::vector<Dedispersion> layouts;
    Count shared_bytes = 0;
    Count thread_bytes = StretchFolder::bytes(header, tiling);
    for (const FoldPlan& plan : plans.subspan(first)) {
      Dedispersion layout(header, tiling, plan);
      const Count shared =
          shared_bytes + Cube::bytes(plan, tiling.subbands) + bytes_of<Count>(header.channels());
      const Count own = thread_bytes + PartialFold::bytes(plan, layout);
      if (!layouts.empty() && shared + threads * own > budget) break;
      layouts.push_back(std::move(layout));
      shared_bytes = shared;
      thread_bytes = own;
    }
    require_memory(shared_bytes + thread_bytes, budget, "host");

    std::vector<SharedFold> folds(layouts.size());
    parallel_for(std::ssize(folds), threads, [&](Count i, int) {
      folds[i].dedispersion = &layouts[i];
      tally_steps(folds[i].cube.emplace(plans[first + i], layouts[i].subbands));
    });
    read_and_fold(
        mended, cleaning, tiling, folds,
        static_cast<int>(std::min<Count>(threads, (budget - shared_bytes) / thread_bytes)));
    parallel_for(std::ssize(folds), threads, [&](Count i, int) {
      use(first + i, folds[i].cube.value());
      folds[i].cube.reset();
    });
    first += std::ssize(folds);
  }
}

}  // namespace pleat::refine
