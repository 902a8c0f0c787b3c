#include <malloc.h>

#include "base/log.hpp"
#include "formats/lists/observation_list.hpp"
#include "outcome.hpp"
#include "printing.hpp"
#include "results/summary.hpp"
#include "setup.hpp"
#include "watched.hpp"

namespace pleat::app {
namespace {

/// Beside a GPU, the host's stages are short, and fresh pages would take a tenth of their time.
void keep_freed_memory(const Session& session) {
  if (session.backend().capacity().is_host) return;
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
  mallopt(M_TOP_PAD, 64 << 20);
}

/// With what is logged at the end.
SearchOutcome outcome_of(const Destination& destination, StoredResults results,
                         const Watched& watched) {
  const Findings& findings = results.findings;
  log_summary(findings);
  log::info("{} peaks and {} candidates in {}; results are in {}", findings.peaks.size(),
            findings.candidates.size(), duration_text(now()), destination.folder);
  return {destination.folder, std::move(results), watched.timeline.stages()};
}

SearchOutcome search_and_store(const Options& options, Session& session,
                               const Configured& configured) {
  Destination destination = destination_of(options);
  destination.is_last = true;
  Watched watched;
  return outcome_of(
      destination,
      session.search(options.inputs(), configured, destination, watched.watchers(options)),
      watched);
}

}  // namespace

int search(const Options& options) {
  if (options.files.empty() && options.observations.empty()) {
    throw InputError("give the FILE to search, or --observations LIST");
  }
  BackendRequest request = options.backend;
  request.several = true;
  Session session(request);
  keep_freed_memory(session);
  const Destination destination = destination_of(options);
  const Configured configured = configure(session, options, destination);
  if (options.observations.empty())
    return print_outcome(options, search_and_store(options, session, configured));

  const auto rows = session.search_list(options.observations, options.input, configured,
                                        destination, Watched().watchers(options));
  return print_outcome(options,
                       {.backend = session.backend().name(), .device = session.device_names()},
                       destination.folder, rows);
}

int stack(const Options& options) {
  std::vector<InputFiles> epochs;
  epochs.reserve(options.files.size());
  for (const std::string& file : options.files) epochs.push_back({{file}, options.input});
  if (!options.observations.empty()) {
    for (const ListedObservation& listed : read_observation_list(options.observations))
      epochs.push_back({listed_files(listed, options.observations), options.input});
  }
  if (epochs.empty()) throw InputError("give the FILEs to stack, or --observations LIST");
  BackendRequest request = options.backend;
  request.several = true;
  Session session(request);
  const Destination destination = destination_of(options);
  const Configured configured = configure(session, options, destination);
  Watched watched;
  return print_outcome(
      options, outcome_of(destination,
                          session.stack(epochs, configured, destination, watched.watchers(options)),
                          watched));
}

}  // namespace pleat::app
