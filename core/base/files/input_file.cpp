#include "base/files/input_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/errors.hpp"
#include "base/memory.hpp"

namespace pleat {
namespace {

/// So that counts of a file's bits, and the bytes of its samples as floats, fit a Count.
constexpr Count kLongestInputFile = Count{1} << 50;

}  // namespace

// O_NONBLOCK keeps a named pipe from hanging the open.
InputFile::InputFile(std::string path)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) throw InputError("{}: cannot be opened: {}", path_, std::strerror(errno));
  struct stat status {};
  const bool regular = fstat(descriptor_, &status) == 0 && S_ISREG(status.st_mode);
  size_ = status.st_size;
  if (regular && size_ > 0 && size_ <= kLongestInputFile) return;
  close(descriptor_);
  if (size_ > kLongestInputFile) throw LimitError("{}: is over the limit of 2^50 bytes", path_);
  throw InputError("{}: {}", path_, regular ? "the file is empty" : "not a regular file");
}

InputFile::~InputFile() {
  close(descriptor_);
}

void InputFile::read(Count offset, Count bytes, void* destination) const {
  for (Count done = 0; done < bytes;) {
    const Count got =
        pread(descriptor_, static_cast<char*>(destination) + done, bytes - done, offset + done);
    if (got < 0) throw InputError("{}: cannot be read: {}", path_, std::strerror(errno));
    if (got == 0) throw InputError("{}: cut off at byte {}", path_, offset + done);
    done += got;
  }
}

std::string InputFile::head(Count most) const {
  std::string bytes(std::min(most, size_), '\0');
  read(0, std::ssize(bytes), bytes.data());
  return bytes;
}

Count InputFile::whole_samples(Count offset, Count sample_bytes) const {
  const Count bytes = size_ - offset;
  if (bytes == 0) throw InputError("{}: cut off after its header; there are no samples", path_);
  if (bytes % sample_bytes != 0) {
    throw InputError("{}: cut off in the middle of a sample: {} bytes of data, {} in each sample",
                     path_, bytes, sample_bytes);
  }
  return bytes / sample_bytes;
}

bool path_exists(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0;
}

void require_room(const std::string& path, double bytes, std::string_view purpose) {
  const Count budget = Ledger().left(Memory::host);
  if (bytes <= static_cast<double>(budget)) return;
  throw LimitError("{}: {} needs {:.0f} MiB of memory, and the limit is {} MiB", path, purpose,
                   bytes / kMebibyte + 0.5, budget / kMebibyte);
}

}  // namespace pleat
