#include "run/stored_search.hpp"

#include "base/log.hpp"
#include "results/results_folder.hpp"
#include "run/journal.hpp"

namespace pleat {
namespace {

/// Throws an InputError unless the folder's results are of the same run. Returns them if that is
/// complete.
std::optional<Findings> published_findings(const std::string& folder, const RunIdentity& now) {
  const std::string results = std::filesystem::path(folder) / "results.h5";
  Findings findings = read_results(results).findings;
  const std::string identity = read_identity(results);
  if (identity.empty()) {
    throw ChangedError("{}: its results do not say what they were made from; give --overwrite",
                       folder);
  }
  const auto earlier = naming_file(results, [&] { return decode_identity(identity); });
  const auto reread = require_same_run(folder, earlier, now, [&](Count series) {
    return std::ranges::count(findings.skipped, now.inputs[series].name, &SkippedInput::path) > 0;
  });
  if (!findings.skipped.empty() || now.setup.shard) return std::nullopt;
  log::info("{} is already complete", folder);
  if (reread) {
    log::warning("{} is now read otherwise than for those results; --overwrite searches it again",
                 *reread);
  }
  return findings;
}

void take_over(SavedWork& saved, const RunIdentity& now) {
  const RunIdentity& earlier = saved.identity.value();
  const auto reread = require_same_run(saved.folder, earlier, now, [&](Count series) {
    // A file that another shard skipped may have been mended for its sake.
    return !earlier.inputs[series].failure.empty() || saved.failures.contains(series) ||
           (now.setup.shard && !saved.has_trials_of(series));
  });
  if (reread)
    log::warning("{} is now read otherwise than it was, so it is searched again", *reread);
  saved.hand_to(now);
  saved.identity.reset();
  log::info("resuming with {} trials already searched", saved.trials.size());
}

}  // namespace

std::optional<Settings> earlier_settings(const std::string& folder) {
  if (const SavedWork saved = read_journal(folder); saved.identity) {
    return saved.identity->setup.parsed_settings();
  }
  const std::string results = std::filesystem::path(folder) / "results.h5";
  std::error_code ignored;
  const std::string identity =
      std::filesystem::exists(results, ignored) ? read_identity(results) : "";
  if (identity.empty()) return std::nullopt;
  return naming_file(results, [&] { return decode_identity(identity).setup.parsed_settings(); });
}

Findings search_into(const std::string& folder, const Inputs& inputs, const StoredSearch& request,
                     Engine& engine) {
  const RunSetup& setup = request.setup;
  Timeline* timeline = request.job.timeline;
  ResultsFolder results(folder, request.settings, request.earlier != EarlierWork::refuse,
                        timeline != nullptr);
  auto observation =
      std::make_unique<const Observation>(observe(inputs, {request.settings}, timeline));
  RunIdentity identity = identify(setup, *observation, engine.threads());

  SavedWork saved(folder);
  if (request.earlier == EarlierWork::resume) {
    saved = read_journal(folder);
    if (saved.identity) {
      take_over(saved, identity);
    } else if (!holds_file(folder, kCandidatesFile)) {
      results.refuse_earlier();
    } else if (std::optional<Findings> findings = published_findings(folder, identity)) {
      return std::move(*findings);
    }
  }
  Journal journal(saved, identity);
  ResumeState resume{encode(std::exchange(identity, {}))};
  if (request.started) request.started();

  const auto periodograms = results.periodogram_sink(*observation);
  SearchJob job = request.job;
  if (setup.shard) job.share = trials_of(*setup.shard, *observation);
  job.periodograms = setup.periodograms;
  job.saved = &saved;
  job.store = &journal;
  job.sinks.push_back(periodograms.get());
  Findings findings = search(*observation, engine, job);

  resume.keeps_journal = setup.shard || !findings.skipped.empty();
  if (resume.keeps_journal) journal.finish();
  observation.reset();  // writing copies every header once more
  results.publish(findings, {setup.settings, setup.backend, setup.device}, timeline, resume);
  return findings;
}

}  // namespace pleat
