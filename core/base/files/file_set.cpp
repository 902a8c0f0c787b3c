#include "base/files/file_set.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <fstream>

#include "base/errors.hpp"

namespace pleat {
namespace {

namespace fs = std::filesystem;

using Move = std::pair<fs::path, fs::path>;

/// If one fails, those before it are undone.
void move_all_or_none(std::span<const Move> moves) {
  for (std::size_t done = 0; done < moves.size(); ++done) {
    const auto& [from, to] = moves[done];
    std::error_code error;
    if (!fs::is_directory(to.parent_path(), error)) fs::create_directories(to.parent_path(), error);
    if (!error) fs::rename(from, to, error);
    if (!error) continue;
    for (std::error_code ignored; done > 0; --done)
      fs::rename(moves[done - 1].second, moves[done - 1].first, ignored);
    throw RunError("{}: cannot be written: {}", to.string(), error.message());
  }
}

void sync_folder(const fs::path& folder) {
  const int descriptor = open(folder.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return;
  fsync(descriptor);  // not every file system can
  close(descriptor);
}

}  // namespace

fs::path NumberedFiles::name(Count number) const {
  return fs::path(folder) / fmt::format("{}{}{}", prefix, number, suffix);
}

std::vector<fs::path> NumberedFiles::under(const fs::path& root) const {
  std::vector<fs::path> names;
  std::error_code ignored;
  for (const fs::path& path : fs::directory_iterator(root / folder, ignored)) {
    const std::string own = path.filename();
    const std::size_t end = own.find_first_not_of("0123456789", prefix.size());
    if (own.starts_with(prefix) && end > prefix.size() && end != std::string::npos &&
        own.substr(end) == suffix)
      names.push_back(fs::path(folder) / own);
  }
  std::ranges::sort(names);
  return names;
}

FileSet::FileSet(fs::path folder, FileNames names, bool overwrite)
    : folder_(folder.empty() ? "." : std::move(folder)),
      names_(std::move(names)),
      overwrite_(overwrite),
      staging_(folder_ / fmt::format(".{}.set-{}.partial",
                                     names_.single.empty() ? names_.numbered.front().prefix
                                                           : names_.single.front(),
                                     getpid())) {
  if (!overwrite_) refuse_earlier();
  for (const fs::path& name : earlier()) {
    if (std::error_code ignored; fs::is_directory(fs::symlink_status(folder_ / name, ignored)))
      throw InputError("{}: is a folder, so it cannot be replaced", (folder_ / name).string());
  }
}

FileSet::~FileSet() {
  std::error_code ignored;
  fs::remove_all(staging_, ignored);
}

std::vector<fs::path> FileSet::earlier() const {
  std::vector<fs::path> found;
  for (const std::string& name : names_.single) {
    if (std::error_code ignored; fs::exists(fs::symlink_status(folder_ / name, ignored)))
      found.emplace_back(name);
  }
  for (const NumberedFiles& kind : names_.numbered)
    std::ranges::move(kind.under(folder_), std::back_inserter(found));
  return found;
}

void FileSet::refuse_earlier() const {
  if (const std::vector<fs::path> found = earlier(); !found.empty())
    refuse_to_replace(folder_ / found.front());
}

OutputFile& FileSet::file(std::string_view name) {
  const auto found = std::ranges::find(files_, folder_ / name, &OutputFile::path);
  if (found != files_.end()) return *found;
  return *files_.emplace(name == names_.single.front() ? files_.end() : files_.begin(),
                         folder_ / name, true);
}

void FileSet::add(const fs::path& name, std::string_view bytes) {
  const fs::path path = staging_ / "new" / name;
  std::error_code ignored;  // the write then fails
  fs::create_directories(path.parent_path(), ignored);
  std::ofstream stream(path, std::ios::binary);
  stream << bytes;
  stream.close();
  if (!stream)
    throw RunError("{}: cannot be written: {}", (folder_ / name).string(), std::strerror(errno));
  added_.push_back(name);
}

// The file that marks the folder as complete goes first and comes last, so that a kill part way
// leaves none.
void FileSet::publish() {
  for (OutputFile& own : files_) own.sync();
  if (!overwrite_) refuse_earlier();  // another run may have finished in the meantime
  std::vector<Move> moves;
  for (const fs::path& name : earlier())
    moves.emplace_back(folder_ / name, staging_ / "old" / name);
  for (const fs::path& name : added_) moves.emplace_back(staging_ / "new" / name, folder_ / name);
  for (const OutputFile& own : files_) moves.emplace_back(own.partial_path(), own.path());
  move_all_or_none(moves);
  for (const NumberedFiles& kind : names_.numbered) {
    if (!kind.folder.empty()) rmdir((folder_ / kind.folder).c_str());  // only if it is empty
  }
  sync_folder(folder_);
}

}  // namespace pleat
