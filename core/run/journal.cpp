#include "run/journal.hpp"

#include "results/result_files.hpp"

namespace pleat {
namespace {

std::string journal_path(const std::string& folder) {
  return std::filesystem::path(folder) / kJournalFile;
}

/// Enters one record, which starts at `position`.
struct RecordTaker {
  SavedWork& saved;
  Count position;

  void operator()(RunIdentity identity) const {
    saved.hand_to(identity);
    saved.identity = std::move(identity);
  }
  void operator()(Decisions decisions) const { saved.decided = std::move(decisions); }
  void operator()(const TrialResult& result) const {
    if (result.failure.empty()) {
      saved.trials[result.key] = position;
    } else {
      saved.failures.emplace(result.key.series, result.failure);
    }
  }
  void operator()(const ObservationRow& row) const {
    saved.rows[row.index] = row;
    if (row.status != ObservationStatus::skipped) saved.begun.insert(row.index);
  }
  void operator()(Finished /*record*/) const { saved.finished = true; }
};

}  // namespace

bool SavedWork::has_trials_of(Count series) const {
  return trials.lower_bound({series}) != trials.lower_bound({series + 1});
}

void SavedWork::hand_to(const RunIdentity& next) {
  finished = false;
  if (!identity) return;
  bool has_forgotten =
      next.lines != identity->lines || !same_header(next.spectra, identity->spectra);
  if (has_forgotten) trials.clear();
  const Count shared = std::min(std::ssize(next.inputs), std::ssize(identity->inputs));
  for (Count series = 0; series < shared && next.spectra.empty(); ++series) {
    if (next.inputs[series] == identity->inputs[series]) continue;
    has_forgotten |= !identity->inputs[series].header.empty();
    trials.erase(trials.lower_bound({series}), trials.lower_bound({series + 1}));
    failures.erase(series);
  }
  if (has_forgotten && trials.empty()) decided.reset();
}

void SavedWork::replay(const FoundTrial& found) const {
  if (trials.empty()) return;
  RecordReader reader(journal_path(folder));
  for (const auto& [key, position] : trials) {
    reader.seek(position);
    const std::optional<std::string> record = reader.next();
    if (!record) throw RunError("{}: changed while it was being read", journal_path(folder));
    found(std::get<TrialResult>(decode_journal_record(*record)));
  }
}

SavedWork read_journal(const std::string& folder) {
  SavedWork saved(folder);
  const std::string path = journal_path(folder);
  RecordReader reader(path);
  Count position = reader.position();
  while (const std::optional<std::string> record = reader.next()) {
    naming_file(path, [&] {
      std::visit(RecordTaker{saved, position}, decode_journal_record(*record));
    });
    saved.bytes = position = reader.position();
  }
  return saved;
}

Journal::Place::Place(const SavedWork& saved)
    : path(journal_path(saved.folder)),
      replaced(std::filesystem::path(saved.folder) / fmt::format(".{}.replaced", kJournalFile)),
      has_work(saved.bytes > 0) {
  std::remove(replaced.c_str());
  if (!has_work) std::rename(path.c_str(), replaced.c_str());
}

Journal::Place::~Place() {
  if (has_work) {
    std::remove(replaced.c_str());
  } else if (std::rename(replaced.c_str(), path.c_str()) != 0) {
    std::remove(path.c_str());
  }
}

Journal::Journal(const SavedWork& saved, const RunIdentity& identity)
    : place_(saved), writer_(place_.path, saved.bytes) {
  writer_.append(encode(identity));
}

void Journal::keep(const Decisions& decisions) {
  writer_.append(encode(decisions));
}

void Journal::take(const TrialResult& result) {
  writer_.append(encode(result));
  place_.has_work |= result.failure.empty();
}

void Journal::add(const ObservationRow& row) {
  writer_.append(encode(row));
  place_.has_work |= row.status != ObservationStatus::skipped;
}

void Journal::finish() {
  writer_.append(encode(Finished()));
  writer_.sync();
  place_.has_work = true;
}

}  // namespace pleat
