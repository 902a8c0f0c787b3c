#include "run/merging.hpp"

#include <mutex>

#include "base/log.hpp"
#include "base/parallel.hpp"
#include "config/config.hpp"
#include "config/key_uses.hpp"
#include "formats/joining.hpp"
#include "formats/readers.hpp"
#include "formats/series/samples.hpp"
#include "results/results_folder.hpp"
#include "run/stored_search.hpp"
#include "search/inputs/series_inputs.hpp"
#include "search/inputs/spectra_inputs.hpp"

namespace pleat {
namespace {

/// Where the shards found it or, if it is gone from there, under the working directory.
std::string locate(const std::string& name, const RunSetup& setup) {
  const std::filesystem::path there = std::filesystem::path(setup.directory) / name;
  std::error_code ignored;
  return !std::filesystem::exists(there, ignored) && std::filesystem::exists(name, ignored)
             ? name
             : there.string();
}

void require_unchanged(const InputMark& input, const std::vector<std::string>& paths) {
  if (!have_marks(paths, input.files, default_threads()))
    throw InputError("{}: has changed since the shards were searched", paths.front());
}

/// An earlier release may have made other samples of the same file.
void require_read_alike(const SeriesHeader& saved, const SeriesHeader& now) {
  if (saved.shape != now.shape ||
      std::max<Count>(saved.summed_ifs, 1) != std::max<Count>(now.summed_ifs, 1))
    throw ChangedError(
        "{}: is now read otherwise than the shards read it; run them again with --resume",
        now.path);
}

Settings with_merge_overrides(Settings settings, const std::vector<std::string>& overrides) {
  for (const std::string& assignment : overrides) {
    naming_file("--set " + assignment,
                [&] { require_read_by("merge", key_of_override(assignment)); });
    apply_override(settings, assignment);
  }
  return settings;
}

/// The data are opened only when a candidate is refined from them.
auto for_refinement(const auto& open) {
  try {
    return open();
  } catch (const InputError& error) {
    throw InputError(
        "{}. Refining candidates needs the data; put them back, or do without by giving --set "
        "refine.candidates=0",
        error.what());
  }
}

class ReopenedSpectra : public SpectrumSource {
 public:
  explicit ReopenedSpectra(const RunIdentity& whole)
      : whole_(whole), header_(decode_header<SpectraHeader>(whole.spectra)) {}

  [[nodiscard]] const SpectraHeader& header() const override { return header_; }
  void read(Interval spectra, std::span<std::byte> out) const override {
    opened().read(spectra, out);
  }

 private:
  const SpectrumSource& opened() const {
    const std::scoped_lock lock(mutex_);
    if (source_) return *source_;
    source_ = for_refinement([&] {
      std::vector<std::string> paths;
      for (const InputMark& input : whole_.inputs) {
        require_unchanged(input, {paths.emplace_back(locate(input.name, whole_.setup))});
      }
      auto source = open_spectra(paths, whole_.setup.input).source;
      require_read_alike(header_.observation, source->header().observation);
      return source;
    });
    return *source_;
  }

  const RunIdentity& whole_;
  SpectraHeader header_;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<const SpectrumSource> source_;
};

/// Schedules the whole run again from its saved headers. Keeps a reference to `whole`.
Observation described_observation(const RunIdentity& whole, const Settings& settings) {
  SideFiles side_files = SideFiles::named_in(settings);
  side_files.mask.clear();  // the saved cleaning has it
  const auto find_side_file = [&](std::string& name) {
    const auto& marks = whole.setup.side_files;
    const auto mark = std::ranges::find(marks, name, &InputMark::name);
    if (mark == marks.end()) return;
    name = locate(name, whole.setup);
    require_unchanged(*mark, {name});
  };
  std::ranges::for_each(side_files.zap, find_side_file);
  find_side_file(side_files.catalogue);
  find_side_file(side_files.par);
  const ObserveOptions how{settings, Purpose::search, side_files};

  RecordedSeries series;
  for (const InputMark& input : whole.inputs) {
    if (!input.failure.empty()) series.failures.emplace(series.names.size(), input.failure);
    series.names.push_back(input.name);
    series.headers.emplace_back();
    if (!input.header.empty()) series.headers.back() = decode_header<SeriesHeader>(input.header);
  }
  if (!whole.spectra.empty())
    return observe_spectra(std::make_shared<ReopenedSpectra>(whole), how, series.names);
  series.reopen = [&whole, options = suited_to(whole.setup.input, how.settings)](Count number) {
    return for_refinement([&] {
      const InputMark& input = whole.inputs[number];
      const auto saved = decode_header<SeriesHeader>(input.header);
      std::optional<SeriesHeader> header;
      if (saved.format == kSectors || saved.format == kJoinedEvents) {
        std::vector<std::string> paths;
        paths.reserve(whole.inputs.size());
        for (const InputMark& part : whole.inputs) paths.push_back(locate(part.name, whole.setup));
        for (const JoinedSeries& joined : join_series(paths, options)) {
          if (joined.places.front() != number) continue;
          for (const Count place : joined.places)
            require_unchanged(whole.inputs[place], {paths[place]});
          header = joined.whole.header;
        }
        if (!header)
          throw InputError("{}: a file that was joined to it is missing or has changed",
                           input.name);
      } else {
        header = series_for_reading(locate(input.name, whole.setup), options);
        require_unchanged(input, files_of(*header));
      }
      require_read_alike(saved, *header);
      return *header;
    });
  };
  return observe_series(std::move(series), how);
}

/// Every trial of an observation, each from one shard only.
class MergedTrials : public SavedTrials {
 public:
  /// Throws an InputError if work is missing, or does not fit together.
  MergedTrials(std::vector<SavedWork> shards, const Observation& observation)
      : shards_(std::move(shards)) {
    std::map<Count, std::string> failures;
    std::set<TrialKey> searched;
    for (SavedWork& shard : shards_) {
      const RunIdentity& identity = shard.identity.value();
      if (identity.lines != observation.lines && !shard.trials.empty()) {
        throw InputError(
            "cannot merge: {} could not read every file, and so filtered out other lines; run it "
            "again with --resume",
            shard.folder);
      }
      failures.merge(shard.failures);
      for (Count series = 0; series < std::ssize(identity.inputs); ++series) {
        if (const std::string& failure = identity.inputs[series].failure; !failure.empty())
          failures.emplace(series, failure);
      }
      std::erase_if(shard.trials,
                    [&](const auto& trial) { return !searched.insert(trial.first).second; });
    }

    for (const RangeGroup& group : observation.groups) {
      for (Count trial = 0; trial < group.trials(); ++trial) {
        const TrialKey key = key_of(group, trial);
        if (searched.contains(key)) continue;
        if (!failures.contains(key.series)) refuse_gap(shards_, observation.file_of(key.series));
        failures_.insert(*failures.find(key.series));
      }
    }
    drop_outdated();
  }

  [[nodiscard]] SavedStages stages() const {
    for (const SavedWork& shard : shards_) {
      if (SavedStages own = shard.stages(); own.model) return own;
    }
    return {.model = DataModel()};
  }
  [[nodiscard]] bool has(const TrialKey& key) const override { return !outdated_.contains(key); }

  void replay(const FoundTrial& found) const override {
    for (const auto& [series, reason] : failures_) found({.key = {series}, .failure = reason});
    for (const SavedWork& shard : shards_) {
      shard.replay([&](TrialResult result) {
        if (!failures_.contains(result.key.series)) found(std::move(result));
      });
    }
  }

 private:
  /// Trials that went through an earlier release's filter are merged only with their like.
  void drop_outdated() {
    if (std::ranges::none_of(shards_, [](const SavedWork& shard) {
          return shard.identity.value().filter_version == kFilterVersion;
        }))
      return;
    std::erase_if(shards_, [&](const SavedWork& shard) {
      if (!is_outdated(shard)) return false;
      log::warning(
          "{} was filtered as only an earlier release does, so it is searched again here; its "
          "journal is kept",
          shard.folder);
      for (const auto& [key, position] : shard.trials) outdated_.insert(key);
      return true;
    });
  }

  std::vector<SavedWork> shards_;
  std::set<TrialKey> outdated_;
  std::map<Count, std::string> failures_;  // that no shard made good
};

}  // namespace

Findings merge_trials(std::vector<SavedWork> shards, const MergeRequest& request,
                      Backend& backend) {
  RunIdentity whole = whole_identity(shards);
  RunSetup& setup = whole.setup;
  const Settings settings = with_merge_overrides(setup.parsed_settings(), request.overrides);
  setup.settings = config_text(settings);
  setup.shard.reset();

  // Commands for other programs name it, and are run where the shards were.
  std::error_code ignored;
  const bool is_elsewhere = !std::filesystem::equivalent(setup.directory, ".", ignored);
  ResultsFolder results(
      is_elsewhere ? std::filesystem::absolute(request.folder).string() : request.folder, settings,
      request.overwrite, false);
  const Observation observation = described_observation(whole, settings);
  const MergedTrials saved(std::move(shards), observation);
  const auto periodograms = results.periodogram_sink(observation);
  Engine engine(request.threads);
  engine.add(backend);
  Findings findings = search(observation, engine,
                             {.periodograms = setup.periodograms,
                              .stages = saved.stages(),
                              .saved = &saved,
                              .sinks = {periodograms.get()}});
  results.publish(findings, {setup.settings, setup.backend, setup.device}, nullptr,
                  {encode(whole)});
  return findings;
}

}  // namespace pleat
