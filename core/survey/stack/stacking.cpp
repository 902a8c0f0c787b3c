#include "survey/stack/stacking.hpp"

#include <numeric>

#include "base/log.hpp"
#include "base/parallel.hpp"
#include "candidates/judge.hpp"
#include "candidates/point_sources.hpp"
#include "candidates/refine/false_alarm.hpp"
#include "candidates/refine/refinement.hpp"
#include "candidates/sift/sifting.hpp"
#include "residual/recorded_series.hpp"
#include "results/result_files.hpp"
#include "search/peak_collector.hpp"
#include "survey/stack/aliases.hpp"
#include "survey/stack/grid.hpp"
#include "survey/stack/saved_sums.hpp"
#include "survey/stack/tally.hpp"

namespace pleat {
namespace stack {
namespace {

/// In S/N. The grid only estimates it, so peaks this far under the threshold are folded too.
constexpr double kEstimateSlack = 0.8;
constexpr Count kUsuallyFolded = 32;
constexpr double kCoaddsInBin = 6;  // of a fold, for the width that gives the search's resolution
/// The sums are saved after an epoch if that takes under this share of the time since they last
/// were.
constexpr double kSavingShare = 0.05;
constexpr double kUsualDiskRate = 1e9;  // bytes a second

void refuse_other_searches(const Settings& settings) {
  if (settings.accel || settings.jerk || settings.orbit || settings.method == Method::direct) {
    throw InputError(
        "a stack is of the fourier or ffa method, without accelerations, jerks or orbits; --par "
        "can "
        "give it a known orbit");
  }
}

/// Sets the offsets, and returns the MJD that they count from, if there are dates.
std::optional<double> centre_dates(std::span<Epoch> epochs) {
  if (!std::ranges::all_of(epochs,
                           [](const Epoch& own) { return own.header().dating.has_value(); }))
    return {};
  const auto date = [](const Epoch& own) { return own.header().dating.value().epoch; };
  const double middle = (date(epochs.front()) + date(epochs.back())) / 2;
  for (Epoch& epoch : epochs) epoch.offset = (date(epoch) - middle) * kSecondsInDay;
  return middle;
}

class FailureGuard : public TrialSink {
 public:
  void take(const TrialResult& result) override {
    if (!result.failure.empty()) throw InputError("{}", result.failure);
  }
};

class Stack {
 public:
  Stack(std::vector<Epoch> epochs, Engine& engine, const SearchJob& job, StoredRun& run)
      : epochs_(std::move(epochs)),
        date_(centre_dates(epochs_)),
        model_(*std::ranges::max_element(
            epochs_, {}, [](const Epoch& own) { return own.header().shape.duration(); })),
        ranges_(shared_ranges(model_, epochs_)),
        settings_(model_.observation.settings),
        engine_(engine),
        job_(job),
        machines_(engine.machines(model_.observation, job.machines, job.timeline)),
        run_(run) {}

  Findings run() && {
    describe();
    scan_epochs();
    std::erase_if(findings_.peaks,
                  [&](const SeriesPeak& own) { return is_bright(own.peak.period); });
    sift(findings_, settings_, model_.observation.catalogue, bright_);
    fold_candidates();
    if (settings_.sift.harmonics &&
        std::ranges::any_of(epochs_, [](const Epoch& own) { return own.header().is_points(); })) {
      flag_aliases(findings_.candidates, epochs_, [&](const Epoch& epoch, const Candidate& own) {
        return train_in(epoch, own).train.period;
      });
    }
    return std::move(findings_);
  }

 private:
  /// As the model, but barycentric and at the stack's own date.
  void describe() {
    findings_ = empty_findings(model_.observation);
    findings_.kind = FindingsOf::stack;
    for (const SharedRange& own : ranges_) {
      for (const Count series : own.series)
        findings_.ranges.emplace_back(own.range).series = series;
    }
    std::ranges::stable_sort(findings_.ranges, {}, &SearchedRange::series);
    for (std::optional<SeriesHeader>& header : findings_.inputs) {
      if (!header) continue;
      header->barycentric = true;
      header->has_known_delays = true;
      header->dating = date_ ? std::optional(Dating{*date_}) : std::nullopt;
    }
    for (const Epoch& epoch : epochs_) {
      const SeriesHeader& own = epoch.header();
      findings_.members.push_back(
          {own.path, own.mjd, own.shape.duration(), own.position, own.beam});
    }
  }

  DataModel scan_epoch(Count index, Grid& grid, Interval all) {
    const Epoch& epoch = epochs_[index];
    log::info("epoch {} of {}: {}", index + 1, epochs_.size(), epoch.header().path);
    FailureGuard guard;
    SearchJob job = job_;
    job.reserved = grid.bytes();
    job.stages = run_.saved().stages(index);
    job.store = &run_.journal();
    job.sinks = {&guard};
    if (job_.progress) {
      job.progress = [&](double done) {
        job_.progress((static_cast<double>(index - all.begin) + done) /
                      static_cast<double>(all.size()));
      };
    }
    run_.journal().start_epoch(index);
    grid.turn_to(epoch);
    Pipeline pipeline(epoch.observation, engine_, std::move(job));
    Residual loaded = pipeline.load();
    DataModel model = pipeline.model(loaded);
    pipeline.scan_with(loaded.without(model.subtraction), {&grid});
    return model;
  }

  void scan_epochs() {
    Grid grid(model_, ranges_, std::max(-epochs_.front().offset, epochs_.back().offset), machines_);
    spin_downs_ = grid.most_spin_downs();
    const auto path = std::filesystem::path(run_.saved().folder) / kStackSumsFile;
    // Any sums that no journal goes with are another stack's.
    if (run_.saved().bytes == 0) std::filesystem::remove(path);
    const Interval left{restore_sums(grid, path), std::ssize(epochs_)};
    if (run_.saved().bytes > 0)
      log::info("resuming with {} of {} epochs already searched", left.begin, left.end);

    double saving = static_cast<double>(grid.bytes()) / kUsualDiskRate;  // seconds
    double saved_at = now();
    for (Count i = 0; i < left.end; ++i) {
      std::optional<DataModel> model = i < left.begin ? run_.saved().stages(i).model : std::nullopt;
      if (i >= left.begin) model = scan_epoch(i, grid, left);
      if (!model)
        throw InputError("{}: lacks its journal; start again with --overwrite", path.string());
      for (const BrightSource& source : model->subtraction.sources) note_bright(source, epochs_[i]);
      if (const double start = now();
          i >= left.begin && saving < kSavingShare * (start - saved_at)) {
        run_.journal().sync();
        grid.gather();
        save_sums(grid, i + 1, path);
        saving = (saved_at = now()) - start;
      }
    }
    engine_.drop_searchers();
    grid.gather();
    const ScopedSpan span(job_.timeline, "find peaks");
    findings_.peaks = grid.peaks(
        std::ssize(epochs_), settings_.threshold.least_snr() - kEstimateSlack, engine_.threads());
  }

  /// A source that was subtracted from an epoch is not on the grid, and is folded all the same.
  void note_bright(const BrightSource& source, const Epoch& epoch) {
    const double period = source.train.period * epoch.doppler();
    if (is_bright(period)) return;
    SeriesPeak seen = source.peaks.front();
    seen.peak.period = period;
    seen.series = model_.nearest(series_of(model_), source.train.dm);
    bright_.push_back({{.period = period}, {seen}});
  }

  [[nodiscard]] bool is_bright(double period) const {
    return std::ranges::any_of(bright_, [&](const BrightSource& own) {
      return std::abs(1 / period - 1 / own.train.period) * model_.header().shape.duration() < 0.5;
    });
  }

  static std::vector<Count> series_of(const Epoch& epoch) {
    std::vector<Count> all;
    for (const RangeGroup& group : epoch.observation.groups)
      all.insert(all.end(), group.series.begin(), group.series.end());
    return all;
  }

  [[nodiscard]] SeriesTrain train_in(const Epoch& epoch, const Candidate& candidate) const {
    const double frequency =
        (1 - frequency_drift(candidate.motion, epoch.offset)) / candidate.peak.period;
    const double dm = model_.dm_of(candidate.series);
    const Count series = epoch.nearest(series_of(epoch), dm);
    return {series,
            {.period = 1 / (frequency * epoch.doppler()),
             .dm = epoch.observation.is_filterbank() ? dm : epoch.dm_of(series),
             .ducy = std::min(kCoaddsInBin / static_cast<double>(candidate.peak.bins), 0.5)}};
  }

  using Folds = std::vector<std::optional<Refinement>>;

  [[nodiscard]] Folds fold_epoch(const Epoch& epoch, SavedStages stages,
                                 std::span<const Count> chosen, int threads) const {
    Folds all(chosen.size());
    if (epoch.header().is_points()) {
      const PointSeries series(epoch.observation, epoch.observation.groups.front().series.front());
      std::ranges::transform(chosen, all.begin(), [&](Count i) {
        return series.fold({train_in(epoch, findings_.candidates[i]).train.period, {}, true})
            .refined;
      });
      return all;
    }
    Settings folding = settings_;
    folding.refine.subbands = 1;  // as the DM is not fitted
    Machine machine = machines_.front();
    machine.threads = threads;
    const Residual loaded(epoch.observation, {&machine, 1}, std::move(stages.weights));
    const Subtraction& subtraction = stages.model.value().subtraction;
    const Findings own = empty_findings(epoch.observation);
    for (const bool bright : {true, false}) {
      std::vector<Count> places;
      std::vector<SeriesTrain> trains;
      for (Count i = 0; i < std::ssize(chosen); ++i) {
        const Candidate& candidate = findings_.candidates[chosen[i]];
        if (candidate.subtracted != bright) continue;
        places.push_back(i);
        trains.push_back(train_in(epoch, candidate));
      }
      if (places.empty()) continue;
      Folds folds =
          fold_fixed(own, trains,
                     loaded.without(bright ? subtraction.without_sources() : subtraction), folding);
      for (std::size_t i = 0; i < places.size(); ++i) all[places[i]] = std::move(folds[i]);
    }
    return all;
  }

  /// One series keeps only one thread busy, so such epochs go side by side. A filterbank fills the
  /// device.
  [[nodiscard]] Count epochs_at_once() const {
    const auto is_one_series = [](const Epoch& own) {
      return !own.observation.is_filterbank() && own.observation.inputs.size() == 1;
    };
    if (!std::ranges::all_of(epochs_, is_one_series)) return 1;
    if (model_.header().is_points()) return 1;
    return machines_.front().ledger().lease_some(
        mending_bytes(model_.observation, model_.observation.groups.front().series.front(), true),
        engine_.threads());
  }

  std::vector<Tally> fold_epochs(std::span<const Count> chosen) {
    std::vector<Tally> tallies(chosen.size());
    const Count most = epochs_at_once();
    // A filterbank's stages take tens of megabytes, so they wait in the journal.
    const SavedWork saved = run_.journal().read_back();
    for (Count first = 0; first < std::ssize(epochs_) && !chosen.empty(); first += most) {
      std::vector<Folds> folds(std::min(most, std::ssize(epochs_) - first));
      if (most == 1) {
        folds[0] = fold_epoch(epochs_[first], saved.stages(first), chosen, engine_.threads());
      } else {
        parallel_for(std::ssize(folds), engine_.threads(), [&](Count i, int) {
          folds[i] = fold_epoch(epochs_[first + i], saved.stages(first + i), chosen, 1);
        });
      }
      for (const Folds& own : folds) {
        for (std::size_t i = 0; i < own.size(); ++i) tallies[i].add(own[i]);
      }
    }
    return tallies;
  }

  void fold_candidates() {
    std::vector<Candidate>& candidates = findings_.candidates;
    std::vector<Count> chosen(candidates.size());
    std::iota(chosen.begin(), chosen.end(), 0);
    std::ranges::stable_partition(chosen, [&](Count i) { return !candidates[i].harmonic; });
    chosen.resize(
        std::min(std::ssize(chosen), settings_.refine.candidates.value_or(kUsuallyFolded)));
    const std::vector<Tally> tallies = fold_epochs(chosen);

    std::vector<refine::SearchedSpace> spaces = refine::searched_spaces(findings_, settings_);
    for (refine::SearchedSpace& space : spaces) space.series *= static_cast<double>(spin_downs_);
    const Judge judge(findings_, settings_);
    for (std::size_t i = 0; i < chosen.size(); ++i) {
      Candidate& own = candidates[chosen[i]];
      tallies[i].describe(own, model_.dm_of(own.series));
      own.refined.value().log10_false_alarm = refine::log10_false_alarm(own.peak.snr, spaces);
      own.verdict = judge(own);
    }
    if (chosen.size() < candidates.size() && !chosen.empty()) {
      const Candidate& last = candidates[chosen.back()];
      if (!last.harmonic && last.peak.snr >= settings_.threshold.least_snr())
        log::warning("only the best {} peaks were folded and listed; raise refine.candidates",
                     chosen.size());
    }
    keep_those_over_threshold(!chosen.empty());
  }

  /// Best first. A harmonic goes with its parent.
  void keep_those_over_threshold(bool only_folded) {
    std::vector<Candidate> all = std::exchange(findings_.candidates, {});
    const auto is_kept = [&](const Candidate& own) {
      return own.peak.snr >= settings_.threshold.least_snr() && (own.refined || !only_folded);
    };
    std::vector<Count> order;
    for (Count i = 0; i < std::ssize(all); ++i) {
      if (is_kept(all[i]) && (!all[i].harmonic || is_kept(all[all[i].harmonic->parent - 1])))
        order.push_back(i);
    }
    std::ranges::stable_sort(order, std::greater(), [&](Count i) { return all[i].peak.snr; });
    std::vector<Count> ranks(all.size());
    for (Count place = 0; place < std::ssize(order); ++place) ranks[order[place]] = place + 1;
    for (const Count i : order) {
      if (all[i].harmonic) all[i].harmonic->parent = ranks[all[i].harmonic->parent - 1];
      findings_.candidates.push_back(std::move(all[i]));
    }
  }

  std::vector<Epoch> epochs_;
  std::optional<double> date_;  // MJD
  const Epoch& model_;          // the longest
  std::vector<SharedRange> ranges_;
  const Settings& settings_;
  Engine& engine_;
  const SearchJob& job_;
  std::vector<Machine> machines_;
  StoredRun& run_;
  std::vector<BrightSource> bright_;
  Count spin_downs_ = 1;
  Findings findings_;
};

}  // namespace
}  // namespace stack

Findings stack_into(const std::string& folder, const std::vector<InputFiles>& inputs,
                    const StoredSearch& request, Engine& engine) {
  stack::refuse_other_searches(request.settings);
  StoredRun run(folder, request);
  std::vector<stack::Epoch> epochs =
      stack::open_epochs(inputs, request.settings, request.job.timeline);
  std::vector<const Observation*> observations;
  observations.reserve(epochs.size());
  for (const stack::Epoch& epoch : epochs) observations.push_back(&epoch.observation);
  if (auto done = run.begin(identify(request.setup, observations, engine.threads())))
    return std::move(*done);
  Findings findings = stack::Stack(std::move(epochs), engine, request.job, run).run();
  run.publish(findings);
  return findings;
}

}  // namespace pleat
