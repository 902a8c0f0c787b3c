#include "survey/list_folder.hpp"

#include <fstream>
#include <set>

#include "base/log.hpp"
#include "results/candidates_csv.hpp"
#include "results/results_folder.hpp"
#include "run/journal.hpp"
#include "survey/shortlist/shortlist.hpp"

namespace pleat {
namespace {

std::string summary_text(const std::vector<ObservationRow>& rows) {
  std::string text =
      "name,status,candidates,unflagged,period,dm,accel,snr,flags,reason,unflagged_period,"
      "unflagged_dm,unflagged_snr\n";
  for (const ObservationRow& row : rows) {
    const std::string best = row.candidates == 0
                                 ? ",,,,"
                                 : fmt::format("{:.12g},{:.12g},{:.8g},{:.3f},{}", row.period,
                                               row.dm, row.accel, row.snr, row.flags);
    const std::string unflagged = row.unflagged_period == 0
                                      ? ",,"
                                      : fmt::format("{:.12g},{:.12g},{:.3f}", row.unflagged_period,
                                                    row.unflagged_dm, row.unflagged_snr);
    text += fmt::format("{},{},{},{},{},{},{}\n", row.name, status_name(row.status), row.candidates,
                        row.unflagged, best, csv_path(row.reason), unflagged);
  }
  return text;
}

/// Those of the list that a folder holds, finished or not.
std::vector<std::string> names_listed_in(const std::filesystem::path& folder) {
  std::vector<std::string> names;
  std::ifstream summary(folder / kSummaryFile);
  std::string line;
  if (std::getline(summary, line) && line.starts_with("name,status,")) {
    while (std::getline(summary, line)) names.push_back(line.substr(0, line.find(',')));
  }
  try {
    for (const auto& [index, row] : read_journal(folder).rows) names.push_back(row.name);
  } catch (const InputError&) {
    return names;  // --resume says what is wrong with it, and --overwrite need not
  }
  return names;
}

/// A name from a file that was edited must not lead out of the folder.
bool is_inner_name(const std::string& name) {
  return name.find('/') == std::string::npos && name.find_first_not_of('.') != std::string::npos;
}

}  // namespace

ListFolder::ListFolder(const std::string& path, const std::vector<ListedObservation>& listed)
    : lock_(path, run_files().single), earlier_names_(names_listed_in(path)) {
  for (const ListedObservation& observation : listed) names_.push_back(observation.name);
}

void ListFolder::refuse_earlier() const {
  FileSet(lock_.folder(), run_files(), true).refuse_earlier();
}

void ListFolder::refuse_any_work() const {
  refuse_if_journalled(lock_.folder());
  refuse_earlier();
  for (const std::string& name : names_) {
    refuse_if_journalled(of(name));
    FileSet(of(name), run_files(), true).refuse_earlier();
  }
}

void ListFolder::publish_summary(const std::vector<ObservationRow>& rows, bool replaces) {
  OutputFile summary(lock_.folder() / kSummaryFile, true);
  summary.append(summary_text(rows));
  summary.publish();
  if (!replaces) return;
  std::set<std::string> stale(earlier_names_.begin(), earlier_names_.end());
  for (const ObservationRow& row : rows) {
    if (row.has_results()) stale.erase(row.name);
  }
  for (const std::string& name : stale) {
    if (!is_inner_name(name) ||
        !(holds_file(of(name), "results.h5") || holds_file(of(name), kJournalFile)))
      continue;
    log::info("removing the earlier results in {}", of(name));
    remove_results(of(name));
  }
}

void ListFolder::publish_shortlist(const std::vector<ObservationRow>& rows, Leave leave,
                                   int threads) {
  ShortlistRequest request{.folder = lock_.folder(), .threads = threads};
  for (const ObservationRow& row : rows) {
    if (row.has_results()) request.results.push_back(of(row.name) + "/results.h5");
  }
  std::vector<shortlist::Review> reviews;
  bool is_own = !has_shortlist();
  if (!leave.forget_marks && has_shortlist()) {
    try {
      const Findings earlier = read_results(of("results.h5")).findings;
      reviews = {{of("results.h5"), shortlist::stored_marks(earlier)}};
      const std::set<std::string> names(names_.begin(), names_.end());
      is_own = earlier.kind == FindingsOf::shortlist &&
               std::ranges::all_of(earlier.members,
                                   [&](const Member& own) { return names.contains(own.name); });
    } catch (const InputError& error) {
      log::warning("{}", error.what());
    }
  }
  const Shortlist list = join_results(request, reviews);
  if (!leave.replace && (!is_own || list.lost_marks > 0)) {
    return log::warning(
        "{0}: its short list has beams or marks that a new one would lack, so it is left as it "
        "was, without this run's work. `pleat shortlist {0} -o DIR` makes a new one",
        request.folder);
  }
  FileSet files(lock_.folder(), result_files(), true);
  pleat::publish_shortlist(list, files);
  const std::vector<Candidate>& listed = list.results.findings.candidates;
  log::info("the short list has {} unflagged of {} rows",
            std::ranges::count(listed, false, &Candidate::is_flagged), listed.size());
}

void ListFolder::remove_shortlist() {
  FileSet(lock_.folder(), result_files(), true).publish();
}

}  // namespace pleat
