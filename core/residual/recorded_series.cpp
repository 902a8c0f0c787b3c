#include "residual/recorded_series.hpp"

#include <cmath>
#include <mutex>

#include "backend/conditioner.hpp"
#include "base/parallel.hpp"
#include "formats/series/samples.hpp"
#include "plan/radiometer.hpp"
#include "pulses/source_model.hpp"

namespace pleat {
namespace {

constexpr Count kSharedSamples = 1 << 21;

constexpr Count kSubtractingCopies = 9;  // of a series, at most, while a source is fitted to it

/// Each result is the mean of the samples that are present, less the pivot.
void decimate(std::span<const float> samples, Count decimation, float pivot,
              std::span<float> result) {
  for (Count i = 0; i < std::ssize(result); ++i) {
    float sum = 0;
    float count = 0;
    for (const float sample : samples.subspan(i * decimation, decimation)) {
      sum += std::isnan(sample) ? 0 : sample - pivot;
      count += std::isnan(sample) ? 0 : 1;
    }
    result[i] = sum / count;
  }
}

/// A long run of one low value is a dropout or padding. A high one may be a pulse that saturates.
void drop_constant_runs(std::span<float> samples, float pivot) {
  constexpr Count kShortestRun = 8;
  for (auto first = samples.begin(); first != samples.end();) {
    const auto end =
        std::find_if(first + 1, samples.end(), [&](float own) { return own != *first; });
    if (end - first >= kShortestRun && *first <= pivot) std::fill(first, end, NAN);
    first = end;
  }
}

Cutout cut_series(std::span<const float> samples, const SampleScale& scale,
                  const SeriesHeader& header, const CutoutRequest& request) {
  const double tsamp = header.shape.tsamp;
  const auto [factor, coadds] = request.span_in(std::ssize(samples), tsamp);
  std::vector<float> values(coadds.size());
  decimate(samples.subspan(coadds.begin * factor), factor, scale.pivot, values);
  for (float& value : values) value *= scale.gain;
  const double step = static_cast<double>(factor) * tsamp;
  return {request.dm, static_cast<double>(coadds.begin) * step, step, tsamp, {{std::move(values)}}};
}

/// Of a sample's white noise, from the steps between neighbours. It must be right to well under a
/// percent, and for whole numbers too, which a median is not.
double sample_sigma(std::span<const float> samples) {
  constexpr Count kSteps = 1 << 17;
  constexpr double kClipped = 25;  // times the variance
  std::vector<double> squares;
  const Count stride = ceil_div(std::ssize(samples), kSteps);
  for (Count i = 1; i < std::ssize(samples); i += stride) {
    const double step = static_cast<double>(samples[i]) - samples[i - 1];
    if (!std::isnan(step)) squares.push_back(step * step / 2);
  }
  double variance = HUGE_VAL;
  for (int round = 0; round < 4; ++round) {
    WeightedMean kept;
    for (const double square : squares) kept.add(square, square <= kClipped * variance ? 1 : 0);
    if (kept.mean() > 0) variance = kept.mean();
  }
  return std::isfinite(variance) ? std::sqrt(variance) : 1;
}

/// At full resolution. Folds weight each harmonic by its own noise, so it is not whitened.
Conditioning mending_of(const Observation& observation, Count series) {
  const Shape& shape = observation.inputs[series].value().shape;
  RangeGroup all{.series = {series}, .shape = shape};
  for (const RangeGroup& group : observation.groups) {
    if (!std::ranges::binary_search(group.series, series)) continue;
    all.ranges.insert(all.ranges.end(), group.ranges.begin(), group.ranges.end());
  }
  // A fold at a named period resolves the samples.
  if (all.ranges.empty()) all.ranges = {{.period = {0, shape.duration() / 2}, .native = true}};
  Conditioning what = conditioning_of(observation, all);
  what.whitens = false;
  return what;
}

/// A series at full resolution, in its own unit, with NaN for what has no weight.
struct MendedSeries {
  std::vector<float> samples;
  double skew = 0;                    // as in a Condition
  std::vector<Bounds<double>> lines;  // Hz; found and removed
  // If it is searched for dips, as in a pulses::Recording.
  std::vector<float> recorded;
  double level = NAN;
  double gain = 1;  // as in a Subband
};

class RecordedSamples : public Samples {
 public:
  RecordedSamples(const Observation& observation, const Machine& machine)
      : observation_(observation), machine_(machine) {}

  std::vector<MadeSeries> fill(const Without& without, const RangeGroup& group,
                               std::span<const Count> members, SeriesBank& bank,
                               int threads) override {
    // There is memory for one batch to be fitted at a time.
    std::unique_lock lock(mutex_);
    held_.clear();
    if (without->sources.empty()) lock.unlock();

    // Threads take a file each or, where those are few and long, share each in turn.
    const bool share = without->sources.empty() && std::ssize(members) < threads &&
                       group.shape.samples >= kSharedSamples;
    std::vector<MadeSeries> made(members.size());
    parallel_for(std::ssize(members), share ? 1 : threads, [&](Count row, int) {
      bank.edit(row, true, [&](std::span<float> samples) {
        try {
          made[row].scale = read(group.series[members[row]], *without, group.decimation, samples,
                                 share ? threads : 1);
        } catch (const InputError& error) {
          std::ranges::fill(samples, 0.0F);
          made[row].failure = error.what();
        }
      });
    });
    return made;
  }

  [[nodiscard]] FoldPlan plan_fold(Count series, const Guess& guess, Count subints) const override {
    const SeriesHeader& own = header(series);
    return pleat::plan_fold(guess, own.shape, own.shape.samples, 0, subints, own.delays);
  }

  void fold(const Without& without, std::span<const FoldRequest> requests, Count /*subbands*/,
            const FoldRoom& room, const CubeSink& sink) override {
    if (std::exchange(held_without_, without) != without) held_.clear();
    std::map<Count, std::vector<Count>> by_series;
    Count cube_bytes = 1;
    for (Count i = 0; i < std::ssize(requests); ++i) {
      by_series[requests[i].series].push_back(i);
      cube_bytes = std::max(cube_bytes, Cube::bytes(requests[i].plan, 1));
    }
    const auto threads =
        static_cast<int>(std::clamp<Count>(room.bytes / cube_bytes, 1, machine_.threads));

    for (auto next = by_series.begin(); next != by_series.end();) {
      std::vector<Count> numbers;
      std::vector<Count> batch;
      for (; next != by_series.end() && std::ssize(numbers) < room.series; ++next) {
        numbers.push_back(next->first);
        batch.insert(batch.end(), next->second.begin(), next->second.end());
      }
      hold(numbers);
      parallel_for(std::ssize(batch), threads, [&](Count i, int) {
        Cube cube = fold_mended(held_.at(requests[batch[i]].series), requests[batch[i]].plan);
        sink(batch[i], cube);
      });
    }
  }

  std::vector<Cutout> cut(const Without& without, std::span<const CutoutRequest> requests,
                          const FoldRoom& room) override {
    held_.clear();
    std::map<Count, std::vector<Count>> by_series;
    for (Count i = 0; i < std::ssize(requests); ++i) by_series[requests[i].series].push_back(i);
    const std::vector<std::pair<Count, std::vector<Count>>> wanted(by_series.begin(),
                                                                   by_series.end());
    std::vector<Cutout> cutouts(requests.size());
    parallel_for(std::ssize(wanted), static_cast<int>(room.series), [&](Count own, int) {
      const auto& [series, places] = wanted[own];
      std::vector<float> samples(header(series).shape.samples);
      const SampleScale scale = read(series, *without, 1, samples, 1);
      drop_constant_runs(samples, scale.pivot);
      for (const Count i : places)
        cutouts[i] = cut_series(samples, scale, header(series), requests[i]);
    });
    return cutouts;
  }

 private:
  [[nodiscard]] const SeriesHeader& header(Count series) const {
    return observation_.inputs[series].value();
  }

  /// Its faults are left in, for the back end to mend.
  SampleScale read(Count series, const Subtraction& without, Count decimation,
                   std::span<float> samples, int threads) const {
    const SeriesHeader& own = header(series);
    const ScopedSpan span(machine_.timeline, "read", own.shape.samples * sample_bytes(own.type));
    std::vector<float> undecimated(decimation == 1 ? 0 : own.shape.samples);
    const std::span<float> whole = decimation == 1 ? samples : undecimated;
    SampleScale scale = observation_.read(series, own, whole, threads);
    if (!without.sources.empty()) {
      Ledger().lease(Memory::host, mending_bytes(observation_, series, false));
      MendedSeries mended = mend(series, whole, scale);
      for (const BrightSource& source : without.sources)
        pulses::subtract_source(source.train, own, mended.samples, whole);
    }
    if (decimation == 1) return scale;
    decimate(whole, decimation, scale.pivot, samples);
    scale.zero -= std::exchange(scale.pivot, 0);
    return scale;
  }

  [[nodiscard]] MendedSeries mend(Count series, std::span<const float> recorded,
                                  const SampleScale& scale) const {
    std::vector<float> samples(recorded.begin(), recorded.end());
    HostBank bank(samples, std::ssize(samples));
    Conditioner conditioner(nullptr, mending_of(observation_, series), 1, 1, nullptr);
    Conditioned result = std::move(conditioner.apply(bank, {&scale, 1}).front());
    return {std::move(samples), result.scale.skew, std::move(result.lines)};
  }

  [[nodiscard]] MendedSeries load(Count series) const {
    const SeriesHeader& own = header(series);
    Ledger().lease(Memory::host, mending_bytes(observation_, series, false));
    std::vector<float> recorded(own.shape.samples);
    const SampleScale scale = observation_.read(series, own, recorded, 1);
    MendedSeries mended = mend(series, recorded, scale);
    for (const BrightSource& source : held_without_->sources)
      pulses::subtract_source(source.train, own, mended.samples, {});
    mended.gain = sample_sigma(mended.samples) * radiometer_gain(own);
    if (own.inverted) {
      for (std::size_t i = 0; i < recorded.size(); ++i) {
        if (std::isnan(mended.samples[i])) recorded[i] = NAN;
      }
      mended.recorded = std::move(recorded);
      mended.level = scale.zero - scale.pivot;
    }
    return mended;
  }

  /// `numbers` rise.
  void hold(const std::vector<Count>& numbers) {
    std::erase_if(
        held_, [&](const auto& held) { return !std::ranges::binary_search(numbers, held.first); });
    for (const Count series : numbers) held_.try_emplace(series);
    parallel_for(std::ssize(numbers), machine_.threads, [&](Count i, int) {
      if (MendedSeries& series = held_.at(numbers[i]); series.samples.empty())
        series = load(numbers[i]);
    });
  }

  static Cube fold_mended(const MendedSeries& series, const FoldPlan& plan) {
    Cube cube = fold_series(series.samples, plan);
    cube.subbands.front().gain = series.gain;
    cube.skew = series.skew;
    cube.for_dips = {series.recorded, series.level};
    cube.lines = series.lines;
    return cube;
  }

  const Observation& observation_;
  const Machine& machine_;
  std::mutex mutex_;
  std::map<Count, MendedSeries> held_;  // by series
  Without held_without_;
};

}  // namespace

std::unique_ptr<Samples> recorded_samples(const Observation& observation, const Machine& machine) {
  return std::make_unique<RecordedSamples>(observation, machine);
}

Count mending_bytes(const Observation& observation, Count series, bool may_subtract) {
  const Conditioning what = mending_of(observation, series);
  const Count row = bytes_of<float>(what.shape.samples);
  const bool subtracts = may_subtract && observation.settings.subtracts();
  return 2 * row + std::max(Conditioner::bytes(what, 1), subtracts ? kSubtractingCopies * row : 0);
}

}  // namespace pleat
