#include "search/driver.hpp"

#include <numeric>

#include "candidates/refine/refinement.hpp"
#include "candidates/sift/sifting.hpp"
#include "search/following.hpp"
#include "search/look/first_look.hpp"
#include "search/peak_collector.hpp"
#include "search/series_maker.hpp"

namespace pleat {
namespace {

constexpr double kFoldBins = 256;  // that the Earth must not smear, at a named period

/// By group, for all its trials.
std::vector<GroupBudget> whole_budgets(const Observation& observation, const Machine& machine,
                                       bool periodograms) {
  return naming_file(observation.files.front(), [&] {
    const SourceMemory source = observation.source->memory(observation, machine);
    std::vector<GroupBudget> budgets;
    budgets.reserve(observation.groups.size());
    for (const RangeGroup& group : observation.groups) {
      budgets.push_back(budget_group(observation, group, machine, source, group.trials(),
                                     {.periodograms = periodograms}));
    }
    return budgets;
  });
}

Decisions decide(const Observation& observation, const Machine& machine) {
  return naming_file(observation.files.front(),
                     [&] { return observation.source->decide(observation, machine); });
}

/// One observation on its back ends, from the decisions to the folds.
class ObservationRun {
 public:
  ObservationRun(const Observation& observation, Engine& engine, const SearchJob& job)
      : observation_(observation),
        engine_(engine),
        job_(job),
        machines_(engine.machines(observation, job.machines, job.timeline)) {
    drop_searchers();
  }
  ~ObservationRun() { drop_searchers(); }
  ObservationRun(const ObservationRun&) = delete;
  ObservationRun& operator=(const ObservationRun&) = delete;

  void search_trials() {
    total_work_ = queue_for([&](const TrialKey& key) { return is_wanted(key); }).work();
    // What does not fit is refused before the files are read. Series of their own fail one by one.
    for (const Machine& machine : machines_) {
      if (observation_.is_one_whole && total_work_ > 0)
        whole_budgets(observation_, machine, job_.periodograms);
    }

    std::optional<Decisions> saved = job_.saved != nullptr ? job_.saved->decisions() : std::nullopt;
    decisions_ = saved ? std::move(*saved) : decide(observation_, machines_.at(0));
    for (const Machine& machine : machines_)
      feeds_.push_back(observation_.source->open(observation_, decisions_, machine));
    std::vector<TrialResult> looked_at;
    if (!saved) {
      looked_at = look();
      if (job_.store != nullptr) job_.store->keep(decisions_);
    }
    if (job_.saved != nullptr)
      job_.saved->replay([&](const TrialResult& result) { hand_on(result); });

    std::set<TrialKey> known;
    for (TrialResult& result : looked_at) {
      if (!is_wanted(result.key) || job_.stack) continue;
      known.insert(result.key);
      take(std::move(result));
    }
    TrialQueue queue =
        queue_for([&](const TrialKey& key) { return is_wanted(key) && !known.contains(key); });
    // A look whose trials do not count has taken its share of the bar all the same.
    const double left = 1 - done_;
    run({observation_, decisions_.subtraction, queue, job_.periodograms,
         [&](TrialResult result) { take(std::move(result)); }, nullptr, job_.stack},
        left / queue.work());
  }

  [[nodiscard]] const Decisions& decisions() const { return decisions_; }

  [[nodiscard]] FoldInput folds() const {
    const Subtraction& subtraction = decisions_.subtraction;
    SeriesFeed& feed = *feeds_.front();
    const auto before = [&](const Candidate& candidate) {
      Subtraction earlier{{}, subtraction.interference, subtraction.blanks};
      for (const BrightSource& source : subtraction.sources) {
        if (std::ranges::count(source.peaks, candidate.peak, &SeriesPeak::peak) > 0) break;
        earlier.sources.push_back(source);
      }
      return feed.folds(earlier);
    };
    return {feed.folds(subtraction), engine_.threads(), job_.timeline, before};
  }

 private:
  /// A store of spectra leaves no room for another run's, and a timeline may not outlive this run.
  void drop_searchers() {
    if (observation_.source->spectra() != nullptr || job_.timeline != nullptr)
      engine_.drop_searchers();
  }

  [[nodiscard]] bool is_wanted(const TrialKey& key) const {
    // A subtracted source is listed, and has echoes, only if its own series is searched.
    const auto is_its = [&](const BrightSource& source) {
      return job_.refines_share && !source.peaks.empty() &&
             source.peaks.front().series == key.series;
    };
    return (!job_.share || job_.share(key) ||
            std::ranges::any_of(decisions_.subtraction.sources, is_its)) &&
           (job_.saved == nullptr || !job_.saved->has(key));
  }
  [[nodiscard]] TrialQueue queue_for(TrialFilter wanted) const {
    return {observation_, std::move(wanted), std::ssize(machines_)};
  }

  /// Each unit of its work is that `share` of the whole.
  void run(TrialJob trials, double share) {
    if (job_.progress)
      trials.progress = [&](double work) {
        job_.progress(done_ = std::min(done_ + share * work, 1.0));
      };
    if (trials.queue.work() > 0) engine_.run(trials, machines_, feeds_);
  }

  std::vector<TrialResult> look() {
    const auto search_some = [&](const TrialFilter& wanted, const Subtraction& subtraction) {
      std::vector<TrialResult> results;
      TrialQueue queue = queue_for(wanted);
      run({observation_, subtraction, queue, false,
           [&](TrialResult result) { results.push_back(std::move(result)); }},
          (1 - done_) / std::max(total_work_, queue.work()));
      std::ranges::sort(results, {}, &TrialResult::key);
      return results;
    };
    return take_first_look(
        {observation_, *feeds_.front(), machines_.front(), search_some, job_.periodograms},
        decisions_);
  }

  void take(TrialResult result) {
    // Each overview is as large as a thousand peaks, and only the best trial's is shown.
    if (result.overview && best_ && *best_ < result.standing()) result.overview.reset();
    if (result.overview) {
      best_ = result.standing();
    } else {
      result.noise.clear();
    }
    if (job_.store != nullptr) job_.store->take(result);
    hand_on(result);
  }

  void hand_on(const TrialResult& result) const {
    for (TrialSink* sink : job_.sinks) sink->take(result);
  }

  const Observation& observation_;
  Engine& engine_;
  const SearchJob& job_;
  std::vector<Machine> machines_;
  Decisions decisions_;
  std::vector<std::unique_ptr<SeriesFeed>> feeds_;  // by machine
  double total_work_ = 0;
  double done_ = 0;  // share
  std::optional<std::pair<float, TrialKey>> best_;
};

}  // namespace

Decisions search_trials(const Observation& observation, Engine& engine, const SearchJob& job) {
  ObservationRun run(observation, engine, job);
  run.search_trials();
  return run.decisions();
}

Findings search(const Observation& observation, Engine& engine, SearchJob job) {
  log_trials(observation);
  PeakCollector collector(observation);
  job.sinks.push_back(&collector);
  ObservationRun run(observation, engine, job);
  run.search_trials();

  const Settings& settings = observation.settings;
  const bool is_shard = job.share && !job.refines_share;
  Findings findings = collector.findings(run.decisions(), is_shard);
  {
    const ScopedSpan span(job.timeline, "sift");
    findings.candidates = sift(findings, settings, observation.catalogue);
    add_subtracted(findings, run.decisions().subtraction.sources, settings, observation.catalogue);
  }
  if (!is_shard && !findings.candidates.empty() && settings.refine.candidates != 0)
    refine_candidates(findings, run.folds(), settings);
  return findings;
}

Findings fold(Observation observation, const Engine& engine, std::optional<double> named_period,
              bool is_fixed) {
  const std::string& path = observation.files.front();
  const Settings& settings = observation.settings;
  if (observation.source->spectra() != nullptr && !settings.dm) {
    throw InputError("{}: is channelised, so give the DM to fold at with --dm", path);
  }
  const TrialSpan accel = settings.accel.value_or(TrialSpan());
  const TrialSpan jerk = settings.jerk.value_or(TrialSpan());
  if (observation.inputs.size() != 1 || accel.min != accel.max || jerk.min != jerk.max ||
      settings.orbit) {
    throw InputError("{}: a fold is of one series, at one DM and one acceleration", path);
  }
  const double period = named_period ? *named_period : period_of_ephemeris(observation);
  if (!(period >= 1e-15 && period <= 1e15)) {
    throw InputError("the period is {:g} s; it must be from 1e-15 to 1e15 s", period);
  }
  follow_source(observation, std::max(period / kFoldBins, observation.groups.front().shape.tsamp));
  const Machine machine = engine.machines(observation).at(0);
  const Decisions decisions = decide(observation, machine);
  const auto feed = observation.source->open(observation, decisions, machine);
  Findings findings = empty_findings(observation, decisions);
  findings.candidates = {naming_file(path, [&] {
    return fold_candidate(findings, {period, {accel.min, jerk.min}, is_fixed},
                          {feed->folds({}), engine.threads()}, settings);
  })};
  return findings;
}

void make_series(const Observation& observation, const Engine& engine, const SeriesSink& sink) {
  const Machine machine = engine.machines(observation).at(0);
  const std::vector<GroupBudget> budgets = whole_budgets(observation, machine, false);
  const Decisions decisions = decide(observation, machine);
  const auto feed = observation.source->open(observation, decisions, machine);
  for (std::size_t index = 0; index < budgets.size(); ++index) {
    const RangeGroup& group = observation.groups[index];
    const Count count = std::ssize(group.series);
    const Count rows = budgets[index].bank_rows;
    const auto bank = machine.backend.make_bank(rows, group.shape.samples);
    SeriesMaker maker(observation, group, *feed, machine, budgets[index]);
    std::vector<float> samples(group.shape.samples);
    for (Count first = 0; first < count; first += rows) {
      std::vector<Count> members(std::min(rows, count - first));
      std::iota(members.begin(), members.end(), first);
      maker.condition(maker.fill(members, *bank), *bank);
      for (const Count member : members) {
        bank->get(member - first, samples);
        sink(group, group.series[member], samples);
      }
    }
  }
}

}  // namespace pleat
