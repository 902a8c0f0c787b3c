#include "base/log.hpp"
#include "candidate_table.hpp"
#include "setup.hpp"

namespace pleat::app {

int fold(const Options& options) {
  Session session(options.backend);
  const Settings settings = configure(session, options).settings;
  const Destination destination = destination_of(options);
  const Findings findings =
      session.fold(options.inputs(), settings, options.fold, destination).findings;
  log::info("results are in {}", destination.folder);

  if (options.json) {
    Json json{{"output", destination.folder}};
    json.update(findings_json(findings));
    print_json(json);
  } else {
    print_candidates(findings);
  }
  return kSuccess;
}

}  // namespace pleat::app
