#include "base/files/output_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <cstring>

#include "base/errors.hpp"
#include "base/files/input_file.hpp"
#include "base/log.hpp"

namespace pleat {
namespace {

namespace fs = std::filesystem;

/// Fixed in size and free of locks, for the signal handler.
std::array<std::atomic<const char*>, 16> partial_files;

void swap_entry(const char* from, const char* to) {
  for (auto& entry : partial_files) {
    if (const char* expected = from; entry.compare_exchange_strong(expected, to)) return;
  }
}

extern "C" void remove_and_die(int signal) {
  for (const auto& entry : partial_files) {
    if (const char* path = entry.load()) unlink(path);
  }
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

void refuse_to_replace(const fs::path& path) {
  throw InputError("{}: exists already; give --overwrite to replace it", path.string());
}

OutputFile::OutputFile(fs::path path, bool overwrite)
    : path_(std::move(path)),
      partial_(path_.parent_path() /
               fmt::format(".{}.{}.partial", path_.filename().string(), getpid())),
      overwrite_(overwrite) {
  if (!overwrite_ && path_exists(path_)) refuse_to_replace(path_);
  std::error_code ignored;  // the open that follows gives the reason
  fs::create_directories(path_.parent_path(), ignored);
  descriptor_ = open(partial_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
  if (descriptor_ < 0) {
    throw InputError("{}: cannot be written: {}", path_.string(), std::strerror(errno));
  }
  swap_entry(nullptr, partial_.c_str());
}

OutputFile::~OutputFile() {
  close(descriptor_);
  unlink(partial_.c_str());
  swap_entry(partial_.c_str(), nullptr);
}

void OutputFile::append(std::string_view bytes) {
  write_all(descriptor_, bytes, path_);
}

void OutputFile::overwrite_start(std::string_view bytes) {
  lseek(descriptor_, 0, SEEK_SET);
  append(bytes);
  lseek(descriptor_, 0, SEEK_END);
}

void OutputFile::sync() {
  if (fsync(descriptor_) != 0) {
    throw RunError("{}: cannot be written: {}", path_.string(), std::strerror(errno));
  }
}

void OutputFile::publish() {
  // Another run may have finished in the meantime.
  if (!overwrite_ && path_exists(path_)) refuse_to_replace(path_);
  sync();
  if (rename(partial_.c_str(), path_.c_str()) != 0) {
    throw RunError("{}: cannot be written: {}", path_.string(), std::strerror(errno));
  }
}

// The lock is on a file, as network file systems do not share a lock on a folder between nodes.
FolderLock::FolderLock(fs::path folder, std::span<const std::string> names)
    : folder_(std::move(folder)), lock_(folder_ / ".pleat.lock") {
  std::error_code ignored;  // the open that follows gives the reason
  is_new_ = fs::create_directories(folder_, ignored);
  while (!acquire()) close(descriptor_);
  swap_entry(nullptr, lock_.c_str());

  for (const fs::path& file : fs::directory_iterator(folder_, ignored)) {
    const std::string owner = file.stem().stem();
    if (file.extension() == ".partial" && owner.starts_with('.') &&
        std::ranges::count(names, owner.substr(1)) > 0) {
      fs::remove_all(file, ignored);
    }
  }
}

/// False if the last holder removed the file between its opening and its locking.
bool FolderLock::acquire() {
  descriptor_ = open(lock_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
  if (descriptor_ < 0) {
    throw InputError("{}: cannot be written: {}", folder_.string(), std::strerror(errno));
  }
  if (flock(descriptor_, LOCK_EX | LOCK_NB) != 0) {
    if (errno == EWOULDBLOCK) {
      close(descriptor_);
      throw InputError("{}: is in use by another run of pleat", folder_.string());
    }
    log::warning("{}: cannot be locked ({}), so keep other runs out of it", folder_.string(),
                 std::strerror(errno));
  }
  struct stat held {};
  struct stat named {};
  return fstat(descriptor_, &held) == 0 && stat(lock_.c_str(), &named) == 0 &&
         held.st_ino == named.st_ino;
}

FolderLock::~FolderLock() {
  swap_entry(lock_.c_str(), nullptr);
  unlink(lock_.c_str());
  close(descriptor_);
  if (is_new_) rmdir(folder_.c_str());  // fails, as it should, unless the folder is empty
}

void write_all(int descriptor, std::string_view bytes, const std::string& path) {
  while (!bytes.empty()) {
    const auto written = write(descriptor, bytes.data(), bytes.size());
    if (written < 0) throw RunError("{}: cannot be written: {}", path, std::strerror(errno));
    bytes.remove_prefix(written);
  }
}

void remove_partial_files_on_signal() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    // nohup and background jobs start with a signal ignored, which must stay so.
    if (std::signal(signal, remove_and_die) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
  std::signal(SIGXFSZ, SIG_IGN);  // the write then fails, and is reported
}

}  // namespace pleat
