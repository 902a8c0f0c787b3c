#include "search/pipeline.hpp"

#include <set>

#include "base/checksum.hpp"
#include "base/log.hpp"
#include "candidates/bursts/burst_list.hpp"
#include "candidates/point_sources.hpp"
#include "candidates/refine/refinement.hpp"
#include "candidates/sift/sifting.hpp"
#include "search/inputs/schedule.hpp"
#include "search/look/first_look.hpp"
#include "search/peak_collector.hpp"

namespace pleat {
namespace {

/// The components' spectra follow from their series, and are far shorter.
Count checksum_of(const Residual& residual) {
  const Subtraction& subtraction = residual.subtraction();
  std::string bytes = residual.is_rough() ? "rough" : "";
  if (residual.weights() && residual.weights().value().given_back > 0) bytes += "reweighed";
  const auto add = [&](const auto& values) {
    bytes.append(reinterpret_cast<const char*>(values.data()), std::span(values).size_bytes());
  };
  for (const BrightSource& source : subtraction.sources) {
    add(std::array{source.train.period, source.train.phase});
    for (const Component& own : source.model) add(own.weights);
  }
  for (const Component& own : subtraction.interference) add(own.weights);
  add(subtraction.blanks);
  return checksum(bytes);
}

/// The first trials mend bumps and remove any line at the mains. Those after the suppression know
/// better.
void drop_mended(auto& trials, const Residual& residual) {
  if (!residual.keeps_bumps()) return;
  std::erase_if(trials, [](const auto& own) {
    const std::optional<Condition>& condition = own.second.condition;
    return condition && (condition->outliers + condition->steps > 0 || condition->mains > 0);
  });
}

/// Sets each group up for one series, so that its kernels compile while the data are read. What
/// fails here fails again in the search, which reports it.
void rehearse(const Observation& observation, std::vector<GroupBudget> budgets, Backend& backend) {
  const Conditioner conditioner(&backend, conditioning_of(observation, observation.groups.back()),
                                1, 1, nullptr);
  if (observation.bursts)
    backend.make_burst_finder(budgets.front().searchers.front().plan.machine.opencl, nullptr);
  for (GroupBudget& budget : budgets) {
    auto& [plan, usage] = budget.searchers.front();
    usage.series = 1;
    backend.prepare(plan, usage);
  }
}

}  // namespace

Pipeline::Pipeline(const Observation& observation, Engine& engine, SearchJob job)
    : observation_(observation),
      engine_(engine),
      job_(std::move(job)),
      machines_(engine.machines(observation, job_.machines, job_.timeline)),
      total_work_(queue_for([&](const TrialKey& key) { return is_wanted(key, {}); }).work()) {
  for (Machine& machine : machines_) {
    machine.reserved = job_.reserved;
    machine.sharers = job_.sharers;
  }
  drop_searchers();
}

Residual Pipeline::load() {
  std::vector<std::future<void>> rehearsals;
  // Series of their own fail one by one.
  if (observation_.is_filterbank() && total_work_ > 0) {
    PeakDetector peaks(job_.periodograms);
    naming_file(observation_.files.front(), [&] {
      for (const Machine& machine : machines_) {
        std::vector<GroupBudget> budgets;
        budgets.reserve(observation_.groups.size());
        for (const RangeGroup& group : observation_.groups)
          budgets.push_back(budget_group({observation_, group, group.trials(), {&peaks}}, machine));
        if (machine.backend.capacity().is_host) continue;
        rehearsals.push_back(std::async(std::launch::async, rehearse, std::cref(observation_),
                                        std::move(budgets), std::ref(machine.backend)));
      }
    });
  }
  const bool is_new = !job_.stages.weights;
  Residual residual(observation_, machines_, std::exchange(job_.stages.weights, {}));
  if (is_new && residual.weights() && job_.store != nullptr)
    job_.store->keep(residual.weights().value());
  return residual;
}

DataModel Pipeline::model(Residual& loaded, const SourceFilter& leaves_in) {
  if (job_.stages.model) return *std::exchange(job_.stages.model, {});
  for (RoundTrial& own : std::exchange(job_.stages.rounds, {}))
    saved_rounds_[own.residual].insert_or_assign(own.trial.key, std::move(own.trial));
  DataModel found = take_first_look(
      loaded,
      [&](const Residual& own, const TrialFilter& wanted) { return run_round(own, wanted); },
      leaves_in,
      [&](Cleaning weights) {
        if (job_.store != nullptr) job_.store->keep(weights);
        loaded = Residual(observation_, machines_, std::move(weights));
      });
  if (job_.store != nullptr) job_.store->keep(found);
  return found;
}

Findings Pipeline::scan(const Residual& residual, const std::optional<Overview>& overview) {
  PeakCollector collector(observation_);
  job_.sinks.push_back(&collector);
  if (job_.saved != nullptr) {
    job_.saved->replay([&](const TrialResult& result) {
      for (TrialSink* sink : job_.sinks) sink->take(result);
    });
  }

  // It is the last round, so it need not repeat those of the same residual.
  Trials known = std::move(rounds_[checksum_of(residual)]);
  rounds_.clear();
  drop_mended(known, residual);
  if (job_.periodograms) {
    scan_for_periodograms(residual, std::move(known));
  } else {
    for (auto& [key, result] : known) {
      if (is_wanted(key, residual.subtraction())) take(std::move(result));
    }
    TrialQueue queue = queue_for(residual, known);
    PeakDetector peaks;
    run({residual, queue, {&peaks}, [&](TrialResult result) { take(std::move(result)); }}, 0);
  }
  job_.sinks.pop_back();

  Findings findings = collector.findings(job_.share && !job_.refines_share);
  describe_cleaning(residual, findings);
  if (overview && findings.inputs.at(overview->series)) findings.overview = *overview;
  return findings;
}

/// A periodogram shows the bright sources, but the peaks are those of the residual, as in any scan.
/// So the trials are searched twice if there are such sources.
void Pipeline::scan_for_periodograms(const Residual& residual, Trials known) {
  const bool has_sources = !residual.subtraction().sources.empty();
  if (has_sources) {
    TrialQueue queue = queue_for(residual, known);
    Trials found;
    PeakDetector peaks;
    const auto keep = [&](TrialResult result) {
      const TrialKey key = result.key;
      found.emplace(key, std::move(result));
    };
    run({residual, queue, {&peaks}, keep}, 2 * queue.work());
    known.merge(found);
  }

  const auto take_both = [&](TrialResult shown) {
    const auto searched = known.find(shown.key);
    if (searched == known.end() || !shown.failure.empty()) return take(std::move(shown));
    TrialResult& result = searched->second;
    if (result.failure.empty()) result.periodograms = std::move(shown.periodograms);
    if (!has_sources) {
      result.overview = std::move(shown.overview);
      result.noise = std::move(shown.noise);
    }
    take(std::move(result));
  };
  const Residual whole =
      has_sources ? residual.without(residual.subtraction().without_sources()) : residual;
  TrialQueue queue = queue_for(residual, {});
  PeakDetector peaks(true);
  run({whole, queue, {&peaks}, take_both}, 0);
}

void Pipeline::scan_with(const Residual& residual, const Detectors& detectors) {
  TrialQueue queue = queue_for(residual, {});
  run({residual, queue, detectors,
       [&](const TrialResult& result) {
         for (TrialSink* sink : job_.sinks) sink->take(result);
       }},
      0);
}

Findings Pipeline::assess(const Residual& residual, Findings findings) const {
  const Settings& settings = observation_.settings;
  const auto in_points = std::ranges::stable_partition(findings.peaks, [&](const SeriesPeak& own) {
    return !findings.header(own.series).is_points();
  });
  const std::vector<SeriesPeak> point_peaks(in_points.begin(), in_points.end());
  findings.peaks.erase(in_points.begin(), in_points.end());
  {
    const ScopedSpan span(job_.timeline, "sift");
    sift(findings, settings, observation_.catalogue, residual.subtraction().sources);
  }
  const bool is_shard = job_.share && !job_.refines_share;
  if (!is_shard) refine_candidates(findings, residual, settings);
  add_point_candidates(findings, point_peaks, observation_, residual.machine());
  if (is_shard) return findings;
  try {
    list_bursts(findings, residual);
  } catch (const InputError&) {
    // A merge that refines nothing can do without the data.
    if (settings.refine.candidates != 0 || job_.saved == nullptr) throw;
    log::warning("no bursts are listed, as fitting them needs the data");
    findings.burst_search.reset();
    findings.bursts.clear();
  }
  add_archives(findings, residual, settings);
  return findings;
}

/// A store of spectra leaves no room for another run's, and a timeline may not outlive this run.
void Pipeline::drop_searchers() {
  if (observation_.is_filterbank() || job_.timeline != nullptr) engine_.drop_searchers();
}

bool Pipeline::is_wanted(const TrialKey& key, const Subtraction& subtraction) const {
  // A subtracted source is listed, and has echoes, only if its own series is searched.
  const auto is_its = [&](const BrightSource& source) {
    return job_.refines_share && !source.peaks.empty() && source.peaks.front().series == key.series;
  };
  return (!job_.share || job_.share(key) || std::ranges::any_of(subtraction.sources, is_its)) &&
         (job_.saved == nullptr || !job_.saved->has(key));
}

TrialQueue Pipeline::queue_for(TrialFilter wanted) const {
  return {observation_, std::move(wanted), std::ssize(machines_)};
}

/// The trials of a scan, but for those that are known.
TrialQueue Pipeline::queue_for(const Residual& residual, const Trials& known) const {
  // The queue keeps its filter, and may outlast `known`.
  std::set<TrialKey> keys;
  for (const auto& own : known) keys.insert(own.first);
  return queue_for([this, residual, keys = std::move(keys)](const TrialKey& key) {
    return is_wanted(key, residual.subtraction()) && !keys.contains(key);
  });
}

void Pipeline::run(TrialJob trials, double work) {
  if (trials.queue.work() == 0) return;
  const double share = (1 - done_) / std::max(work, trials.queue.work());
  if (job_.progress) {
    trials.progress = [&](double more) {
      job_.progress(done_ = std::min(done_ + share * more, 1.0));
    };
  }
  engine_.run(trials);
}

/// Returns all of the residual's trials that have been asked for so far, best first.
std::vector<TrialResult> Pipeline::run_round(const Residual& residual, const TrialFilter& wanted) {
  const Count id = checksum_of(residual);
  Trials& trials = rounds_[id];
  for (const auto& [key, result] : saved_rounds_[id]) {
    if (wanted(key)) trials.try_emplace(key, result);
  }
  drop_mended(trials, residual);
  Trials found;
  // The scan of points subtracts their sources as it finds them.
  TrialQueue queue = queue_for([&](const TrialKey& key) {
    return wanted(key) && !trials.contains(key) &&
           !observation_.inputs[key.series].value().is_points();
  });
  PeakDetector peaks;
  run({residual,
       queue,
       {&peaks},
       [&](TrialResult result) {
         RoundTrial own{id, std::move(result)};
         if (job_.store != nullptr && own.trial.failure.empty()) job_.store->keep(own);
         found.emplace(own.trial.key, std::move(own.trial));
       },
       true},
      total_work_);
  trials.merge(found);

  std::vector<TrialResult> results;
  results.reserve(trials.size());
  for (const auto& [key, result] : trials) results.push_back(result);
  std::ranges::sort(results, {}, &TrialResult::standing);
  return results;
}

void Pipeline::take(TrialResult result) {
  // Each overview is as large as a thousand peaks, and only the best trial's is shown.
  if (result.overview && best_ && *best_ < result.standing()) result.overview.reset();
  if (result.overview) {
    best_ = result.standing();
  } else {
    result.noise.clear();
  }
  if (job_.store != nullptr) job_.store->take(result);
  for (TrialSink* sink : job_.sinks) sink->take(result);
}

Findings search(const Observation& observation, Engine& engine, SearchJob job) {
  log_trials(observation);
  Pipeline pipeline(observation, engine, std::move(job));
  Residual loaded = pipeline.load();
  DataModel model = pipeline.model(loaded);
  const Residual residual = loaded.without(std::move(model.subtraction));
  return pipeline.assess(residual, pipeline.scan(residual, model.overview));
}

}  // namespace pleat
