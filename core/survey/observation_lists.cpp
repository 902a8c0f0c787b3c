#include "survey/observation_lists.hpp"

#include <cmath>

#include "base/log.hpp"
#include "results/results_folder.hpp"
#include "results/summary.hpp"
#include "survey/list_folder.hpp"
#include "survey/overlap.hpp"

namespace pleat {
namespace {

void sum_up(ObservationRow& row, const Findings& findings) {
  row.status = findings.skipped.empty() ? ObservationStatus::done : ObservationStatus::partial;
  if (!findings.skipped.empty()) row.reason = findings.skipped.front().reason;
  row.candidates = std::ssize(findings.candidates);
  row.unflagged = std::ranges::count(findings.candidates, false, &Candidate::is_flagged);
  if (findings.candidates.empty()) return;
  const Candidate& best = findings.candidates.front();
  row.period = best.peak.period;
  row.dm = findings.header(best.series).dm.value_or(0);
  row.accel = best.motion.accel;
  row.snr = best.peak.snr;
  row.flags = best.flags();
  const auto clear = std::ranges::find(findings.candidates, false, &Candidate::is_flagged);
  if (clear == findings.candidates.end()) return;
  row.unflagged_period = clear->peak.period;
  row.unflagged_dm = findings.header(clear->series).dm.value_or(0);
  row.unflagged_snr = clear->peak.snr;
}

void refuse_if_all_skipped(const std::vector<ObservationRow>& rows) {
  if (std::ranges::any_of(rows, &ObservationRow::has_results)) return;
  throw InputError("no observation could be searched. {}", rows.front().reason);
}

/// Costs that are known stay, so that the cuts do not move when searched data are deleted.
void weigh(RunIdentity& identity, const std::string& list_path, const Settings& settings) {
  identity.costs.resize(identity.listed.size());
  for (std::size_t i = 0; i < identity.costs.size(); ++i) {
    if (identity.costs[i] > 0) continue;
    try {
      identity.costs[i] = cost_of(
          observe(InputFiles{listed_files(identity.listed[i], list_path), identity.setup.input},
                  {settings}));
    } catch (const InputError&) {
      identity.costs[i] = 0;  // the shard that it falls to says why
    }
  }
}

/// One run through a list.
struct ListRun {
  const std::string& list_path;
  const StoredSearch& request;
  const ListFolder& folder;
  const SavedWork& saved;
  Journal& journal;
  bool replaces;
  bool has_searched = false;
  std::mutex mutex;     // for those two, and the progress
  double all_done = 0;  // observations

  void record(const ObservationRow& row) {
    const std::scoped_lock lock(mutex);
    journal.add(row);
    has_searched |= row.status == ObservationStatus::started;
  }

  /// One of `count` that this run searches.
  ObservationRow search(Count index, const ListedObservation& observation, Count count,
                        Seat& seat) {
    const auto found = saved.rows.find(index);
    const ObservationRow* earlier = found == saved.rows.end() ? nullptr : &found->second;
    ObservationRow row{.index = index, .name = observation.name};
    StoredSearch own = request;
    own.setup.shard.reset();
    if (replaces && !saved.begun.contains(index)) own.earlier = EarlierWork::replace;
    double own_done = 0;
    own.started = [&] { record(row); };
    own.admit = [&](const Observation& opened) { return seat.take(opened, own.job); };
    if (request.job.progress) {
      own.job.progress = [&](double done) {
        const std::scoped_lock lock(mutex);
        seat.leave_if_stopped();
        all_done += done - std::exchange(own_done, done);
        request.job.progress(std::min(all_done / static_cast<double>(count), 1.0));
      };
    }
    Timeline timeline;
    if (request.job.timeline != nullptr) own.job.timeline = &timeline;

    const std::string path = folder.of(observation.name);
    try {
      const Findings findings =
          search_into(path, InputFiles{listed_files(observation, list_path), own.setup.input}, own,
                      seat.engine());
      log_summary(findings);
      sum_up(row, findings);
    } catch (const ChangedError&) {
      throw;
    } catch (const InputError& error) {
      if (earlier != nullptr && earlier->has_results() && holds_file(path, kCandidatesFile)) {
        log::warning("{}; keeping the results in {}", error.what(), path);
        return *earlier;
      }
      log::warning("skipped {}: {}", observation.name, error.what());
      row.status = ObservationStatus::skipped;
      row.reason = error.what();
    }
    record(row);
    const std::scoped_lock lock(mutex);
    all_done += 1 - own_done;
    return row;
  }
};

}  // namespace

std::vector<ObservationRow> search_list(const std::string& folder, const std::string& list_path,
                                        const StoredSearch& request, Engine& engine) {
  RunIdentity identity{.setup = request.setup, .listed = read_observation_list(list_path)};
  ListFolder top(folder, identity.listed);
  SavedWork saved(folder);
  if (request.earlier == EarlierWork::refuse) top.refuse_any_work();
  if (request.earlier == EarlierWork::resume) {
    saved = read_journal(folder);
    if (!saved.identity) top.refuse_earlier();
  }
  identity.replaces = request.earlier == EarlierWork::replace ||
                      (saved.identity && saved.identity->replaces && !saved.finished);
  if (saved.identity) {
    require_same_run(folder, *saved.identity, identity, [&](Count index) {
      const auto row = saved.rows.find(index);
      return row == saved.rows.end() ? request.setup.shard.has_value()
                                     : row->second.status == ObservationStatus::skipped;
    });
    identity.costs = saved.identity->costs;
  }
  Interval own{0, std::ssize(identity.listed)};
  if (const auto& shard = request.setup.shard) {
    weigh(identity, list_path, request.settings);
    own = items_of(*shard, identity.costs);
  }

  Journal journal(saved, identity);
  ListRun run{list_path, request, top, saved, journal, identity.replaces};
  std::vector<ObservationRow> rows(own.size());
  overlap_searches(own.size(), engine, [&](Count place, Seat& seat) {
    const Count index = own.begin + place;
    log::info("observation {} of {}: {}", index + 1, identity.listed.size(),
              identity.listed[index].name);
    rows[place] = run.search(index, identity.listed[index], own.size(), seat);
  });
  if (!request.setup.shard) refuse_if_all_skipped(rows);
  top.publish_summary(rows, identity.replaces);
  if (request.setup.shard) {
    if (identity.replaces) top.remove_shortlist();
  } else if (run.has_searched || !saved.finished || !top.has_shortlist()) {
    top.publish_shortlist(rows, {identity.replaces, request.earlier == EarlierWork::replace},
                          engine.threads());
  }
  journal.finish();
  return rows;
}

std::vector<ObservationRow> merge_lists(const std::vector<SavedWork>& shards,
                                        const MergeRequest& request) {
  if (!request.overrides.empty()) {
    throw InputError("--set has no effect here, as each listed observation is already complete");
  }
  const RunIdentity& first = shards.front().identity.value();
  RunIdentity whole{.setup = first.setup, .listed = first.listed};
  whole.setup.shard.reset();

  std::vector<ObservationRow> rows(whole.listed.size());
  std::vector<std::filesystem::path> sources(rows.size());
  for (const SavedWork& shard : shards) {
    for (const auto& [index, row] : shard.rows) {
      ObservationRow& best = rows.at(index);
      if (row.status == ObservationStatus::started || row.name != whole.listed[index].name)
        continue;
      if (best.status != ObservationStatus::started && best.status <= row.status) continue;
      best = row;
      sources[index] = std::filesystem::path(shard.folder) / row.name;
    }
  }
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (rows[i].status == ObservationStatus::started) refuse_gap(shards, whole.listed[i].name);
    if (rows[i].has_results() && !holds_file(sources[i], kCandidatesFile)) {
      throw InputError(
          "cannot merge: the results in {} are missing; run its shard again with --resume",
          sources[i].string());
    }
  }
  refuse_if_all_skipped(rows);

  ListFolder top(request.folder, whole.listed);
  if (!request.overwrite) top.refuse_any_work();
  whole.replaces = request.overwrite;
  Journal journal(SavedWork(request.folder), whole);
  for (const ObservationRow& row : rows) {
    if (row.has_results()) copy_results(sources[row.index], top.of(row.name));
    journal.add(row);
  }
  top.publish_summary(rows, request.overwrite);
  // A job script merges again with --overwrite, and that must not cost the reviewers' work.
  top.publish_shortlist(rows, {.replace = request.overwrite}, request.threads);
  journal.finish();
  return rows;
}

}  // namespace pleat
