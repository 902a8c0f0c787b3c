#include "api/folders.hpp"
#include "base/log.hpp"
#include "burst_table.hpp"
#include "candidate_table.hpp"
#include "commands.hpp"

namespace pleat::app {

int shortlist(const Options& options) {
  ShortlistRequest request{options.files, options.output, options.overwrite, options.marks};
  if (options.beam_width) request.beam_width = *options.beam_width / 60;
  request.candyjar = options.candyjar;
  request.threads = options.backend.threads;
  const Findings findings = make_shortlist(request).findings;
  log::info("{} observations gave {} rows in {}; results are in {}", findings.members.size(),
            findings.candidates.size(), duration_text(now()), options.output);
  if (options.json) {
    Json json{{"output", options.output}, {"observations", findings.members.size()}};
    json.update(findings_json(findings));
    print_json(json);
  } else {
    print_candidates(findings);
    print_bursts(findings);
  }
  return findings.skipped.empty() ? kSuccess : kSomeSkipped;
}

}  // namespace pleat::app
