#include "outcome.hpp"

#include "base/log.hpp"
#include "burst_table.hpp"
#include "candidate_table.hpp"
#include "summary_json.hpp"

namespace pleat::app {
namespace {

Json outcome_json(const Provenance& provenance, const std::string& folder) {
  return {{"backend", provenance.backend}, {"device", provenance.device}, {"output", folder}};
}

Json row_json(const ObservationRow& row) {
  Json best;
  if (row.candidates > 0) {
    best = {{"period", row.period},
            {"dm", row.dm},
            {"accel", row.accel},
            {"snr", row.snr},
            {"flags", row.flags}};
  }
  Json unflagged;
  if (row.unflagged_period > 0)
    unflagged = {
        {"period", row.unflagged_period}, {"dm", row.unflagged_dm}, {"snr", row.unflagged_snr}};
  return {{"name", row.name},
          {"status", status_name(row.status)},
          {"candidates", row.candidates},
          {"unflagged", row.unflagged},
          {"best", best},
          {"best_unflagged", unflagged},
          {"reason", row.reason}};
}

void print_rows(const std::vector<ObservationRow>& rows) {
  fmt::print("{:<7} {:>10} {:>9} {:>14} {:>8} {:>8}  {}\n", "status", "candidates", "unflagged",
             "period (s)", "DM", "S/N", "observation");
  for (const ObservationRow& row : rows) {
    const std::string best = fmt::format("{:>14.9f} {:>8.2f} {:>8.1f}", row.unflagged_period,
                                         row.unflagged_dm, row.unflagged_snr);
    fmt::print("{:<7} {:>10} {:>9} {:>32}  {}\n", status_name(row.status), row.candidates,
               row.unflagged, row.unflagged_period > 0 ? best : "", row.name);
  }
}

}  // namespace

int print_outcome(const Options& options, const SearchOutcome& outcome) {
  const Findings& findings = outcome.results.findings;
  if (options.json) {
    Json json = outcome_json(outcome.results.provenance, outcome.folder);
    json.update(findings_json(findings));
    json.update(summary_json(findings));
    if (options.profile) json["stages"] = stages_json(outcome.stages);
    print_json(json);
  } else {
    print_candidates(findings);
    print_bursts(findings);
    if (options.profile) print_stages(outcome.stages);
  }
  if (findings.skipped.empty()) return kSuccess;
  log::warning("{} of {} {} were skipped", findings.skipped.size(), findings.inputs.size(),
               findings.channelised_files.empty() ? "files" : "DM trials");
  return kSomeSkipped;
}

int print_outcome(const Options& options, const Provenance& provenance, const std::string& folder,
                  const std::vector<ObservationRow>& rows) {
  log::info("{} observations in {}; results are in {}", rows.size(), duration_text(now()), folder);
  if (options.json) {
    Json json = outcome_json(provenance, folder);
    json["observations"] = Json::array();
    for (const ObservationRow& row : rows) json["observations"].push_back(row_json(row));
    print_json(json);
  } else {
    print_rows(rows);
  }
  const Count done = std::ranges::count(rows, ObservationStatus::done, &ObservationRow::status);
  if (done == std::ssize(rows)) return kSuccess;
  log::warning("{} of {} observations were skipped, wholly or in part", std::ssize(rows) - done,
               rows.size());
  return kSomeSkipped;
}

}  // namespace pleat::app
