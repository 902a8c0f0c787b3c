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
  Count& epoch;

  void operator()(const RunIdentity& identity) const {
    saved.hand_to(identity);
    saved.identity = identity;
    epoch = 0;
  }
  void operator()(const EpochStart& start) const { epoch = start.index; }
  /// A record of the first two stages.
  void operator()(const auto& /*record*/) const { saved.stage_records[epoch].push_back(position); }
  void operator()(const TrialResult& result) const {
    if (result.failure.empty()) {
      saved.trials[result.key] = position;
      saved.has_found_lines |= !result.found_lines.empty();
    } else {
      saved.failures.emplace(result.key.series, result.failure);
    }
  }
  void operator()(const ObservationRow& row) const {
    saved.rows[row.index] = row;
    if (row.status != ObservationStatus::skipped) saved.begun.insert(row.index);
  }
  void operator()(const Finished& /*record*/) const { saved.finished = true; }
};

JournalRecord record_at(RecordReader& reader, Count position, const std::string& folder) {
  reader.seek(position);
  const std::optional<std::string> record = reader.next();
  if (!record) throw RunError("{}: changed while it was being read", journal_path(folder));
  return decode_journal_record(*record);
}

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
  if (has_forgotten && trials.empty()) stage_records.clear();
}

void SavedWork::replay(const FoundTrial& found) const {
  if (trials.empty()) return;
  RecordReader reader(journal_path(folder));
  for (const auto& [key, position] : trials)
    found(std::get<TrialResult>(record_at(reader, position, folder)));
}

SavedStages SavedWork::stages(Count epoch) const {
  SavedStages stages;
  if (!stage_records.contains(epoch)) return stages;
  RecordReader reader(journal_path(folder));
  for (const Count position : stage_records.at(epoch)) {
    JournalRecord record = record_at(reader, position, folder);
    if (auto* weights = std::get_if<Cleaning>(&record)) stages.weights = std::move(*weights);
    if (auto* trial = std::get_if<RoundTrial>(&record)) stages.rounds.push_back(std::move(*trial));
    if (auto* decided = std::get_if<Decisions>(&record)) {
      stages.model = {std::move(decided->subtraction), std::move(decided->overview)};
      if (decided->cleaning) stages.weights = std::move(decided->cleaning);
    }
  }
  return stages;
}

SavedWork read_journal(const std::string& folder) {
  SavedWork saved(folder);
  const std::string path = journal_path(folder);
  RecordReader reader(path);
  Count position = reader.position();
  Count epoch = 0;
  while (const std::optional<std::string> record = reader.next()) {
    naming_file(path, [&] {
      std::visit(RecordTaker{saved, position, epoch}, decode_journal_record(*record));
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
  append(encode(identity));
}

void Journal::wait() {
  if (appending_.valid()) appending_.get();
}

void Journal::append(std::string_view record) {
  wait();
  writer_.append(record);
}

template <typename Record>
void Journal::append_later(Record record) {
  wait();
  appending_ = std::async(std::launch::async,
                          [this, own = std::move(record)] { writer_.append(encode(own)); });
}

void Journal::keep(const Cleaning& weights) {
  append_later(weights);
}

void Journal::keep(const RoundTrial& trial) {
  append(encode(trial));
  place_.has_work = true;
}

void Journal::keep(const DataModel& model) {
  append_later(Decisions{model.subtraction, model.overview});
}

void Journal::take(const TrialResult& result) {
  append(encode(result));
  place_.has_work |= result.failure.empty();
}

void Journal::add(const ObservationRow& row) {
  append(encode(row));
  place_.has_work |= row.status != ObservationStatus::skipped;
}

void Journal::start_epoch(Count index) {
  append(encode(EpochStart{index}));
}

void Journal::sync() {
  wait();
  writer_.sync();
  place_.has_work = true;
}

SavedWork Journal::read_back() {
  wait();
  return read_journal(std::filesystem::path(place_.path).parent_path());
}

void Journal::finish() {
  append(encode(Finished()));
  sync();
}

}  // namespace pleat
