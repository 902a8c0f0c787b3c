#include "search/sources/recorded_series.hpp"

#include <cmath>
#include <mutex>
#include <set>

#include "backend/conditioner.hpp"
#include "base/log.hpp"
#include "base/memory.hpp"
#include "base/parallel.hpp"
#include "candidates/pulses/source_model.hpp"
#include "formats/series/samples.hpp"

namespace pleat {
namespace {

constexpr Count kSharedSamples = 1 << 21;

constexpr Count kSubtractingCopies = 10;  // of a series, at most, while a source is fitted to it

std::vector<PulseTrain> trains_of(const Subtraction& subtraction) {
  std::vector<PulseTrain> trains(subtraction.sources.size());
  std::ranges::transform(subtraction.sources, trains.begin(), &BrightSource::train);
  return trains;
}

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

class RecordedSource : public SeriesSource {
 public:
  explicit RecordedSource(std::function<SeriesHeader(Count)> reopen) : reopen_(std::move(reopen)) {}

  [[nodiscard]] const SpectrumSource* spectra() const override { return nullptr; }

  [[nodiscard]] SourceMemory memory(const Observation& /*observation*/,
                                    const Machine& machine) const override {
    return {.ample_rows = machine.threads};
  }

  [[nodiscard]] Count bytes_per_thread(const RangeGroup& group) const override {
    return group.decimation > 1 ? bytes_of<float>(group.shape.samples * group.decimation) : 0;
  }

  /// Files are read while others are searched.
  [[nodiscard]] double estimate_seconds(const Observation& /*observation*/,
                                        const Machine& /*machine*/) const override {
    return 0;
  }

  [[nodiscard]] Decisions decide(const Observation& /*observation*/,
                                 const Machine& /*machine*/) const override {
    return {};
  }

  [[nodiscard]] std::unique_ptr<SeriesFeed> open(const Observation& observation,
                                                 const Decisions& /*decisions*/,
                                                 const Machine& machine) const override {
    return std::make_unique<Feed>(*this, observation, machine);
  }

  /// Throws an InputError that names the file.
  SampleScale read(const Observation& observation, const RangeGroup& group, Count member,
                   std::span<const PulseTrain> subtracted, std::span<float> samples, int threads,
                   Timeline* timeline) const {
    const Count series = group.series[member];
    const SeriesHeader header = reopen_ ? reopen_(series) : observation.inputs[series].value();
    const ScopedSpan span(timeline, "read", header.shape.samples * sample_bytes(header.type));
    std::vector<float> undecimated(group.decimation == 1 ? 0 : header.shape.samples);
    const std::span<float> whole = group.decimation == 1 ? samples : undecimated;
    SampleScale scale = read_samples(header, whole, threads, is_first_reading(series));
    if (!subtracted.empty()) {
      LoadedSeries mended = conditioned(mending_of(observation, series), whole, scale);
      for (const PulseTrain& train : subtracted)
        pulses::subtract_source(train, observation.inputs[series].value(), mended.samples, whole);
    }
    if (group.decimation == 1) return scale;
    decimate(whole, group.decimation, scale.pivot, samples);
    scale.zero -= std::exchange(scale.pivot, 0);
    return scale;
  }

 private:
  class Feed : public SeriesFeed {
   public:
    Feed(const RecordedSource& source, const Observation& observation, const Machine& machine)
        : source_(source), observation_(observation), machine_(machine) {}

    std::vector<MadeSeries> fill(const RangeGroup& group, std::span<const Count> members,
                                 SeriesBank& bank, int threads) override {
      std::vector<MadeSeries> made(members.size());
      if (!subtracted_.empty()) {
        const Count each =
            bytes_of<float>(kSubtractingCopies * group.shape.samples * group.decimation);
        const Count room = memory_budget(machine_.settings.memory_mb, host_memory()) / 4;
        threads = static_cast<int>(std::clamp<Count>(room / each, 1, threads));
      }
      // Threads take a file each or, where those are few and long, share each in turn.
      const bool share = subtracted_.empty() && std::ssize(members) < threads &&
                         group.shape.samples >= kSharedSamples;
      parallel_for(std::ssize(members), share ? 1 : threads, [&](Count row, int) {
        bank.edit(row, true, [&](std::span<float> samples) {
          try {
            made[row].scale = source_.read(observation_, group, members[row], subtracted_, samples,
                                           share ? threads : 1, machine_.timeline);
          } catch (const InputError& error) {
            std::ranges::fill(samples, 0.0F);
            made[row].failure = error.what();
          }
        });
      });
      return made;
    }

    void take_out(const Subtraction& subtraction) override { subtracted_ = trains_of(subtraction); }

    std::unique_ptr<FoldSource> folds(const Subtraction& subtraction) override {
      return series_folds([this, trains = trains_of(subtraction)](Count series) {
        const Conditioning what = mending_of(observation_, series);
        const Shape& shape = observation_.inputs[series].value().shape;
        std::vector<float> samples(shape.samples);
        const SampleScale scale =
            read_first_series(observation_, {.series = {series}, .shape = shape}, samples);
        LoadedSeries loaded = conditioned(what, samples, scale);
        if (observation_.settings.mends())
          loaded.events = pulses::mended_events(samples, loaded.samples);
        for (const PulseTrain& train : trains)
          pulses::subtract_source(train, observation_.inputs[series].value(), loaded.samples, {});
        if (observation_.inputs[series].value().inverted) {
          loaded.recorded = std::move(samples);
          loaded.level = scale.zero - scale.pivot;
        }
        return loaded;
      });
    }

    std::optional<SpectraStore> store() override { return std::nullopt; }

   private:
    const RecordedSource& source_;
    const Observation& observation_;
    Machine machine_;
    std::vector<PulseTrain> subtracted_;
  };

  /// At full resolution. Folds weight each harmonic by its own noise, so it is not whitened. Throws
  /// a LimitError unless that fits in memory, with the series as it was recorded.
  static Conditioning mending_of(const Observation& observation, Count series) {
    const Shape& shape = observation.inputs[series].value().shape;
    RangeGroup all{.series = {series}, .shape = shape};
    for (const RangeGroup& group : observation.groups) {
      if (!std::ranges::binary_search(group.series, series)) continue;
      all.ranges.insert(all.ranges.end(), group.ranges.begin(), group.ranges.end());
    }
    // A fold at a named period resolves the samples.
    if (all.ranges.empty()) all.ranges = {{.period = {0, shape.duration() / 8}, .native = true}};
    Conditioning what = conditioning_of(observation, all);
    what.whitens = false;
    require_memory(bytes_of<float>(2 * shape.samples) + Conditioner::place_bytes(what) +
                       Conditioner::thread_bytes(what),
                   memory_budget(std::nullopt, host_memory()), "host");
    return what;
  }

  /// In the units of `recorded`, so that a model of one suits the other.
  static LoadedSeries conditioned(const Conditioning& what, std::span<const float> recorded,
                                  const SampleScale& scale) {
    std::vector<float> samples(recorded.begin(), recorded.end());
    HostBank bank(samples, std::ssize(samples));
    Conditioned result =
        std::move(Conditioner(nullptr, what, 1, 1, nullptr).apply(bank, {&scale, 1}).front());
    for (float& sample : samples) sample /= result.factor;
    return {std::move(samples), result.scale.skew, std::move(result.lines)};
  }

  bool is_first_reading(Count series) const {
    const std::scoped_lock lock(mutex_);
    return read_.insert(series).second;
  }

  std::function<SeriesHeader(Count)> reopen_;
  mutable std::mutex mutex_;
  mutable std::set<Count> read_;
};

void fail(Observation& observation, Count series, const std::string& reason) {
  if (observation.files.size() > 1) log::warning("skipped: {}", reason);
  observation.failures.emplace(series, reason);
  observation.inputs[series].reset();
}

void refuse_channel_settings(const Settings& settings) {
  const CleanSettings& clean = settings.clean;
  if (!clean.mask.empty() || !clean.channels.empty() || clean.zero_dm) {
    throw InputError("masks, channel lists and zero-DM subtraction are for channelised data");
  }
  if (settings.dm && settings.dm->step) {
    throw InputError("is already dedispersed, so --dm can choose among files, but takes no step");
  }
}

/// Leaves out the series whose DM is not among those asked for.
void choose_by_dm(Observation& observation, const TrialSpan& span) {
  Count left_out = 0;
  for (Count series = 0; series < std::ssize(observation.inputs); ++series) {
    std::optional<SeriesHeader>& header = observation.inputs[series];
    if (header && !header->dm) {
      fail(observation, series, fmt::format("{}: has no DM for --dm to choose by", header->path));
    } else if (header && (*header->dm < span.min || *header->dm > span.max)) {
      header.reset();
      ++left_out;
    }
  }
  if (left_out == std::ssize(observation.inputs)) {
    throw InputError("{}: is already dedispersed, and no file has a DM from {:g} to {:g}",
                     observation.files.front(), span.min, span.max);
  }
  if (left_out > 0) log::info("{} files lie outside the DMs asked for", left_out);
}

/// Series of one shape share their groups.
void schedule_series(Observation& observation, const Intent& intent) {
  const Settings& settings = observation.settings;
  // What could not be read may have been a filterbank, which these settings would suit.
  if (observation.failures.size() == observation.files.size()) refuse_failed(observation.failures);
  naming_file(observation.files.front(), [&] { refuse_channel_settings(settings); });
  if (settings.dm) choose_by_dm(observation, *settings.dm);
  std::map<Shape, std::vector<Count>> by_shape;
  for (Count series = 0; series < std::ssize(observation.inputs); ++series) {
    if (const auto& header = observation.inputs[series]) by_shape[header->shape].push_back(series);
  }

  std::set<std::string> warned;
  for (const auto& [shape, members] : by_shape) {
    if (intent.purpose == Purpose::series_only) {
      observation.groups.push_back(
          {{.series = members, .shape = shape, .duration = shape.duration()}});
      continue;
    }
    try {
      const Plan whole = make_plan(settings, shape);
      for (const std::string& warning : whole.warnings) {
        if (warned.insert(warning).second) {
          log::warning("{}: {}", observation.files[members.front()], warning);
        }
      }
      for (const RangeGroup& group : series_groups(settings, whole, members)) {
        const bool is_whole = group.decimation == 1 && group.ranges.size() == whole.ranges.size();
        observation.groups.push_back(is_whole
                                         ? scheduled(group, whole, settings)
                                         : scheduled(group, observation.plan_of(group), settings));
      }
    } catch (const InputError& error) {
      const Count first = members.front();
      std::erase_if(observation.groups,
                    [&](const RangeGroup& group) { return group.series.front() == first; });
      for (const Count series : members) {
        fail(observation, series, fmt::format("{}: {}", observation.files[series], error.what()));
      }
    }
  }
  std::erase_if(observation.groups, [&](const ScheduledGroup& group) {
    return intent.purpose == Purpose::search && group.described.empty();
  });
  if (observation.groups.empty()) refuse_failed(observation.failures);
  complete(observation, intent);
}

}  // namespace

Observation observe_series(RecordedSeries series, const Intent& intent) {
  Observation observation{.settings = intent.settings,
                          .source = std::make_shared<RecordedSource>(std::move(series.reopen)),
                          .files = std::move(series.names),
                          .inputs = std::move(series.headers)};
  for (const auto& [number, reason] : series.failures) fail(observation, number, reason);
  schedule_series(observation, intent);
  return observation;
}

SampleScale read_first_series(const Observation& observation, const RangeGroup& group,
                              std::span<float> samples) {
  return dynamic_cast<const RecordedSource&>(*observation.source)
      .read(observation, group, 0, {}, samples, 1, nullptr);
}

}  // namespace pleat
