#include "survey/stack/stacking.hpp"

#include <fstream>
#include <numeric>

#include "base/log.hpp"
#include "base/memory.hpp"
#include "base/parallel.hpp"
#include "candidates/refine/false_alarm.hpp"
#include "candidates/refine/refinement.hpp"
#include "candidates/sift/sifting.hpp"
#include "run/records/records.hpp"
#include "search/peak_collector.hpp"
#include "survey/stack/grid.hpp"
#include "survey/stack/tally.hpp"

namespace pleat {
namespace stack {
namespace {

/// In S/N. The grid only estimates it, so peaks this far under the threshold are folded too.
constexpr double kEstimateSlack = 0.8;
constexpr Count kUsuallyFolded = 32;
constexpr Count kFoldingCopies = 8;  // of a series, at most
constexpr double kStepsInBin = 6;    // of a fold, for the width that gives the search's resolution
constexpr double kLikelyChance = 0.3;

void refuse_other_searches(const Settings& settings) {
  if (settings.accel || settings.jerk || settings.orbit || settings.method != Method::ffa) {
    throw InputError(
        "a stack is of the ffa method, without accelerations, jerks or orbits; --par can give it a "
        "known orbit");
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

/// Keeps the epochs' decisions out of memory, as a filterbank's take tens of megabytes.
class DecisionFile {
 public:
  explicit DecisionFile(const std::filesystem::path& folder)
      : path_(folder / ".decisions"),
        file_(path_, std::ios::in | std::ios::out | std::ios::trunc | std::ios::binary) {
    std::filesystem::remove(path_);
  }

  void put(const Decisions& decisions) {
    const std::string bytes = encode(decisions);
    sizes_.push_back(std::ssize(bytes));
    if (!file_.write(bytes.data(), std::ssize(bytes)).flush())
      throw RunError("{}: cannot be written", path_.string());
  }

  Decisions get(Count index) {
    std::string bytes(sizes_[index], '\0');
    file_.seekg(std::accumulate(sizes_.begin(), sizes_.begin() + index, Count{0}));
    file_.read(bytes.data(), std::ssize(bytes));
    return std::get<Decisions>(decode_journal_record(bytes));
  }

 private:
  std::filesystem::path path_;
  std::fstream file_;
  std::vector<Count> sizes_;
};

class FailureGuard : public TrialSink {
 public:
  void take(const TrialResult& result) override {
    if (!result.failure.empty()) throw InputError("{}", result.failure);
  }
};

class Stack {
 public:
  Stack(std::vector<Epoch> epochs, Engine& engine, const SearchJob& job,
        const std::filesystem::path& folder)
      : epochs_(std::move(epochs)),
        date_(centre_dates(epochs_)),
        model_(*std::ranges::max_element(
            epochs_, {}, [](const Epoch& own) { return own.header().shape.duration(); })),
        settings_(model_.observation.settings),
        engine_(engine),
        job_(job),
        machine_(engine.machines(model_.observation, job.machines, job.timeline).at(0)),
        decisions_(folder) {}

  Findings run() && {
    describe();
    search_epochs();
    std::erase_if(findings_.peaks,
                  [&](const SeriesPeak& own) { return is_bright(own.peak.period); });
    findings_.candidates = sift(findings_, settings_, model_.observation.catalogue);
    add_subtracted(findings_, bright_, settings_, model_.observation.catalogue);
    fold_candidates();
    return std::move(findings_);
  }

 private:
  /// As the model, but barycentric and at the stack's own date.
  void describe() {
    findings_ = empty_findings(model_.observation, {});
    findings_.kind = FindingsOf::stack;
    findings_.is_plain = false;
    for (const ScheduledGroup& group : model_.observation.groups) {
      for (const Count series : group.series) {
        for (const SearchedRange& range : group.described)
          findings_.ranges.emplace_back(range).series = series;
      }
    }
    std::ranges::stable_sort(findings_.ranges, {}, &SearchedRange::series);
    for (std::optional<SeriesHeader>& header : findings_.inputs) {
      if (!header) continue;
      header->barycentric = true;
      header->is_followed = true;
      header->dating = date_ ? std::optional(Dating{*date_}) : std::nullopt;
    }
    for (const Epoch& epoch : epochs_) {
      const SeriesHeader& own = epoch.header();
      findings_.members.push_back(
          {own.path, own.mjd, own.shape.duration(), own.position, own.beam});
    }
  }

  void search_epochs() {
    const double reach = std::max(-epochs_.front().offset, epochs_.back().offset);
    Grid grid(model_, reach, machine_);
    spin_downs_ = grid.most_spin_downs();
    FailureGuard guard;
    SearchJob job{.machines = {machine_.settings}, .sinks = {&guard}, .timeline = job_.timeline};
    const Count room =
        memory_budget(machine_.settings.memory_mb, machine_.backend.capacity().bytes);
    if (machine_.settings.memory_mb || grid.bytes() > room / 8)
      job.machines[0].memory_mb = (room - grid.bytes()) / kMebibyte;
    for (Count i = 0; i < std::ssize(epochs_); ++i) {
      log::info("epoch {} of {}: {}", i + 1, epochs_.size(), epochs_[i].header().path);
      job.stack = grid.targets_for(epochs_[i]);
      if (job_.progress) {
        job.progress = [&](double done) {
          job_.progress((static_cast<double>(i) + done) / static_cast<double>(epochs_.size()));
        };
      }
      const Decisions decided = search_trials(epochs_[i].observation, engine_, job);
      decisions_.put(decided);
      for (const BrightSource& source : decided.subtraction.sources)
        note_bright(source, epochs_[i]);
    }
    engine_.drop_searchers();
    const ScopedSpan span(job_.timeline, "find peaks");
    findings_.peaks = grid.peaks(std::ssize(epochs_), settings_.threshold.snr_min - kEstimateSlack,
                                 engine_.threads());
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
             .dm = epoch.observation.is_one_whole ? dm : epoch.dm_of(series),
             .ducy = std::min(kStepsInBin / static_cast<double>(candidate.peak.bins), 0.5)}};
  }

  using Folds = std::vector<std::optional<Refinement>>;

  [[nodiscard]] Folds fold_epoch(const Epoch& epoch, const Decisions& decided,
                                 std::span<const Count> chosen, int threads) const {
    Folds all(chosen.size());
    Settings folding = settings_;
    folding.refine.subbands = 1;  // as the DM is not fitted
    const auto feed = epoch.observation.source->open(epoch.observation, decided, machine_);
    const Findings own = empty_findings(epoch.observation, {});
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
      const FoldInput input{
          feed->folds(bright ? decided.subtraction.without_sources() : decided.subtraction),
          threads, job_.timeline};
      Folds folds = fold_fixed(own, trains, input, folding);
      for (std::size_t i = 0; i < places.size(); ++i) all[places[i]] = std::move(folds[i]);
    }
    return all;
  }

  /// One series keeps only one thread busy, so such epochs go side by side. A filterbank fills the
  /// device.
  [[nodiscard]] Count epochs_at_once() const {
    const auto is_one_series = [](const Epoch& own) {
      return !own.observation.is_one_whole && own.observation.inputs.size() == 1;
    };
    if (!std::ranges::all_of(epochs_, is_one_series)) return 1;
    const Count each = bytes_of<float>(kFoldingCopies * model_.header().shape.samples);
    return std::clamp<Count>(memory_budget(machine_.settings.memory_mb, host_memory()) / 2 / each,
                             1, engine_.threads());
  }

  std::vector<Tally> fold_epochs(std::span<const Count> chosen) {
    std::vector<Tally> tallies(chosen.size());
    const Count most = epochs_at_once();
    for (Count first = 0; first < std::ssize(epochs_) && !chosen.empty(); first += most) {
      std::vector<Folds> folds(std::min(most, std::ssize(epochs_) - first));
      std::vector<Decisions> decided(folds.size());
      for (Count i = 0; i < std::ssize(folds); ++i) decided[i] = decisions_.get(first + i);
      if (most == 1) {
        folds[0] = fold_epoch(epochs_[first], decided[0], chosen, engine_.threads());
      } else {
        parallel_for(std::ssize(folds), engine_.threads(), [&](Count i, int) {
          folds[i] = fold_epoch(epochs_[first + i], decided[i], chosen, 1);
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
    for (std::size_t i = 0; i < chosen.size(); ++i) {
      Candidate& own = candidates[chosen[i]];
      tallies[i].describe(own, model_.dm_of(own.series), settings_.sift.transients);
      const double chance = refine::log10_false_alarm(own.peak.snr, spaces);
      own.refined.value().log10_false_alarm = chance;
      own.noise = settings_.sift.noise && !own.is_flagged() && chance > std::log10(kLikelyChance);
      if (own.noise) own.reason = kChance;
    }
    if (chosen.size() < candidates.size() && !chosen.empty()) {
      const Candidate& last = candidates[chosen.back()];
      if (!last.harmonic && last.peak.snr >= settings_.threshold.snr_min)
        log::warning("only the best {} peaks were folded and listed; raise refine.candidates",
                     chosen.size());
    }
    keep_those_over_threshold(!chosen.empty());
  }

  /// Best first. A harmonic goes with its parent.
  void keep_those_over_threshold(bool only_folded) {
    std::vector<Candidate> all = std::exchange(findings_.candidates, {});
    const auto is_kept = [&](const Candidate& own) {
      return own.peak.snr >= settings_.threshold.snr_min && (own.refined || !only_folded);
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
  const Settings& settings_;
  Engine& engine_;
  const SearchJob& job_;
  Machine machine_;
  DecisionFile decisions_;
  std::vector<BrightSource> bright_;
  Count spin_downs_ = 1;
  Findings findings_;
};

}  // namespace
}  // namespace stack

Findings stack_epochs(const std::vector<InputFiles>& inputs, const Settings& settings,
                      Engine& engine, const SearchJob& job, const std::filesystem::path& folder) {
  stack::refuse_other_searches(settings);
  return stack::Stack(stack::open_epochs(inputs, settings, job.timeline), engine, job, folder)
      .run();
}

}  // namespace pleat
