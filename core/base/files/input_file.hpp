#pragma once

#include <string>
#include <string_view>

#include "base/numbers.hpp"

namespace pleat {

/// A file that is open for reading and is not empty. Failures are InputErrors that name it.
class InputFile {
 public:
  explicit InputFile(std::string path);
  ~InputFile();
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] Count size() const { return size_; }
  void read(Count offset, Count bytes, void* destination) const;
  /// Up to `most` bytes from the start.
  [[nodiscard]] std::string head(Count most) const;
  /// The samples from `offset` to the end. There must be some, and the last must be whole.
  [[nodiscard]] Count whole_samples(Count offset, Count sample_bytes) const;

 private:
  std::string path_;
  int descriptor_;
  Count size_ = 0;
};

/// False too where that cannot be told.
bool path_exists(const std::string& path);

/// For what a reader must hold at once. Throws a LimitError that names `path` and `purpose` if
/// `bytes` are over the share of host memory that pleat takes by default.
void require_room(const std::string& path, double bytes, std::string_view purpose);

}  // namespace pleat
