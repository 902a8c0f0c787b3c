#include "io/output_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstring>

#include "model/errors.hpp"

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

void refuse_if_present(const fs::path& path) {
  std::error_code ignored;
  if (fs::exists(path, ignored)) {
    throw InputError("{}: exists already; give --overwrite to replace it", path.string());
  }
}

}  // namespace

OutputFile::OutputFile(fs::path path, bool overwrite)
    : path_(std::move(path)),
      partial_(path_.parent_path() /
               fmt::format(".{}.{}.partial", path_.filename().string(), getpid())),
      overwrite_(overwrite) {
  if (!overwrite_) refuse_if_present(path_);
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
  while (!bytes.empty()) {
    const auto written = write(descriptor_, bytes.data(), bytes.size());
    if (written < 0)
      throw RunError("{}: cannot be written: {}", path_.string(), std::strerror(errno));
    bytes.remove_prefix(written);
  }
}

void OutputFile::publish() {
  // Another run may have finished in the meantime.
  if (!overwrite_) refuse_if_present(path_);
  if (fsync(descriptor_) != 0 || rename(partial_.c_str(), path_.c_str()) != 0) {
    throw RunError("{}: cannot be written: {}", path_.string(), std::strerror(errno));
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
