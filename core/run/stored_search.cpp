#include "run/stored_search.hpp"

#include <future>

#include "base/log.hpp"
#include "results/result_files.hpp"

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

void take_over(SavedWork& saved, RunIdentity& now) {
  const RunIdentity& earlier = saved.identity.value();
  const auto reread = require_same_run(saved.folder, earlier, now, [&](Count series) {
    // A file that another shard skipped may have been mended for its sake.
    return !earlier.inputs[series].failure.empty() || saved.failures.contains(series) ||
           (now.setup.shard && !saved.has_trials_of(series));
  });
  // Work that needs no further trial stays as it is.
  if (is_outdated(saved) && saved.finished && saved.failures.empty() && !reread &&
      earlier.inputs == now.inputs)
    now.filter_version = earlier.filter_version;
  const bool starts_again = is_outdated(saved) && now.filter_version == kFilterVersion;
  if (reread || starts_again) {
    const std::filesystem::path folder = saved.folder;
    OutputFile kept(folder / kEarlierJournalFile, true);
    std::filesystem::copy_file(folder / kJournalFile, kept.partial_path(),
                               std::filesystem::copy_options::overwrite_existing);
    kept.publish();
    log::warning("{}, so it is searched again; the old journal is kept as {}",
                 reread ? *reread + " is now read otherwise than it was"
                        : saved.folder + " was filtered as only an earlier release does",
                 kept.path().string());
  }
  if (starts_again) saved = SavedWork(saved.folder);
  saved.hand_to(now);
  saved.identity.reset();
  if (now.epochs.empty())
    log::info("resuming with {} trials already searched", saved.trials.size());
}

}  // namespace

bool is_outdated(const SavedWork& saved) {
  const std::optional<RunIdentity>& run = saved.identity;
  if (!run || run->filter_version == kFilterVersion || saved.trials.empty()) return false;
  // A plain search once had a whitening of its own.
  const Settings settings = run->setup.parsed_settings();
  return saved.has_found_lines || !run->lines.empty() ||
         (settings.period_grid == PeriodGrid::riptide && settings.clean.whiten);
}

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

StoredRun::StoredRun(const std::string& folder, const StoredSearch& request)
    : request_(request),
      results_(folder, request.settings, request.earlier != EarlierWork::refuse,
               request.job.timeline != nullptr),
      saved_(folder) {}

std::optional<Findings> StoredRun::begin(RunIdentity identity) {
  const std::string folder = saved_.folder;
  if (request_.earlier == EarlierWork::resume) {
    saved_ = read_journal(folder);
    if (saved_.identity) {
      take_over(saved_, identity);
    } else if (!holds_file(folder, kCandidatesFile)) {
      results_.refuse_earlier();
    } else if (std::optional<Findings> findings = published_findings(folder, identity)) {
      return findings;
    }
  }
  journal_.emplace(saved_, identity);
  resume_.identity = encode(identity);
  if (request_.started) request_.started();
  return std::nullopt;
}

void StoredRun::publish(const Findings& findings) {
  const RunSetup& setup = request_.setup;
  resume_.keeps_journal = setup.shard || !findings.skipped.empty();
  if (resume_.keeps_journal) journal().finish();
  results_.publish(findings, {setup.settings, setup.backend, setup.device}, request_.job.timeline,
                   resume_);
}

Findings search_into(const std::string& folder, const Inputs& inputs, const StoredSearch& request,
                     Engine& engine) {
  const RunSetup& setup = request.setup;
  StoredRun run(folder, request);
  auto observation = std::make_unique<const Observation>(
      observe(inputs, {request.settings}, request.job.timeline));
  if (auto done = run.begin(identify(setup, std::array{observation.get()}, engine.threads())))
    return std::move(*done);

  const auto periodograms = run.results().periodogram_sink(*observation);
  SearchJob job = request.job;
  if (setup.shard) job.share = trials_of(*setup.shard, *observation);
  if (request.admit) job.sharers = request.admit(*observation);
  job.periodograms = setup.periodograms;
  job.stages = run.saved().stages();
  job.saved = &run.saved();
  job.store = &run.journal();
  job.sinks.push_back(periodograms.get());
  Findings findings = search(*observation, engine, std::move(job));
  std::future<void> closing;
  if (request.is_last) closing = std::async(std::launch::async, &Engine::close, &engine);
  observation.reset();  // writing copies every header once more
  run.publish(findings);
  return findings;
}

}  // namespace pleat
