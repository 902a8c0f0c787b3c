#include "survey/shortlist/finding.hpp"

#include <map>
#include <set>

#include "results/result_files.hpp"
#include "run/journal.hpp"

namespace pleat::shortlist {
namespace {

namespace fs = std::filesystem;

class Finder {
 public:
  void add(const fs::path& path) {
    std::error_code ignored;
    if (!fs::is_directory(path, ignored)) return add_file(path);
    if (!walk(path)) found_.unfinished.push_back({path, path.string() + ": holds no results"});
  }

  FoundResults finish() && {
    for (const auto& [run, shards] : shards_) {
      if (std::ssize(shards.present) == std::get<Count>(run)) continue;
      leave_out(shards.folder, fmt::format("only {} of its search's {} shards are here",
                                           shards.present.size(), std::get<Count>(run)));
    }
    std::map<std::string, Count> uses;
    for (const ResultsFile& file : found_.files) ++uses[file.name];
    for (ResultsFile& file : found_.files) {
      if (uses[file.name] > 1) file.name = fs::path(file.path).lexically_normal().parent_path();
    }
    return std::move(found_);
  }

 private:
  struct Shards {
    std::string folder;  // of one
    std::set<Count> present;
  };

  void leave_out(const fs::path& folder, std::string_view cause) {
    found_.unfinished.push_back({folder, fmt::format("{}: {}", folder.string(), cause)});
  }

  void add_file(const fs::path& file) {
    std::error_code ignored;
    if (!seen_.emplace(fs::weakly_canonical(fs::absolute(file), ignored), true).second) return;
    found_.files.push_back({file.filename() == "results.h5"
                                ? fs::absolute(file).lexically_normal().parent_path().filename()
                                : file.stem(),
                            file});
  }

  /// Returns whether it found any work of pleat's.
  bool walk(const fs::path& folder) {
    std::error_code error;
    const auto [place, is_new] = seen_.emplace(fs::canonical(folder, error), false);
    if (!is_new) return place->second;
    const bool has_results = holds_file(folder, "results.h5");
    const bool has_journal = holds_file(folder, kJournalFile);
    if (has_results) add_file(folder / "results.h5");
    if (has_journal) {
      read_progress(folder, has_results);
    } else if (!has_results && holds_file(folder, "prepfold.txt")) {
      leave_out(folder, "its results.h5 is missing");
    }

    std::vector<fs::path> inner;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
      std::error_code ignored;
      if (entry.is_directory(ignored) && entry.path().extension() != ".partial")
        inner.push_back(entry.path());
    }
    if (error) leave_out(folder, error.message());
    std::ranges::sort(inner);
    bool has_work = has_results || has_journal || holds_file(folder, "completeness.csv");
    for (const fs::path& own : inner) has_work |= walk(own);
    return place->second = has_work;
  }

  void read_progress(const fs::path& folder, bool has_results) {
    SavedWork saved(folder);
    try {
      saved = read_journal(folder);
    } catch (const InputError& error) {
      return found_.unfinished.push_back({folder, error.what()});
    }
    const RunIdentity identity = saved.identity.value_or(RunIdentity());
    if (!saved.finished || (!has_results && identity.listed.empty())) {
      return leave_out(folder, "its search is unfinished; go on with --resume");
    }
    for (const auto& [index, row] : saved.rows) {
      if (!row.has_results()) {
        leave_out(folder / row.name, "it was not searched: " + row.reason);
      }
    }
    if (const std::optional<Shard>& shard = identity.setup.shard) {
      const std::string first = !identity.listed.empty()  ? identity.listed.front().name
                                : identity.inputs.empty() ? ""
                                                          : identity.inputs.front().name;
      Shards& shards = shards_[{fs::path(first).filename(), shard->count}];
      shards.folder = folder;
      shards.present.insert(shard->index);
    }
  }

  FoundResults found_;
  std::map<fs::path, bool> seen_;                            // with whether it holds any work
  std::map<std::tuple<std::string, Count>, Shards> shards_;  // by the first input and their count
};

}  // namespace

FoundResults find_results(const std::vector<std::string>& paths) {
  Finder finder;
  for (const std::string& path : paths) finder.add(path);
  return std::move(finder).finish();
}

}  // namespace pleat::shortlist
