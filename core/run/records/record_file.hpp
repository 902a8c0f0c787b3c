#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/files/input_file.hpp"

// The framing of a journal, which docs/developers/stored-formats.md describes. A record is whole or
// it is not there.
namespace pleat {

class RecordReader {
 public:
  /// A missing file has no records. Throws an InputError if it is of another kind or version.
  explicit RecordReader(const std::string& path);

  /// Empty at the end, and at a record that is cut off or damaged.
  std::optional<std::string> next();
  /// Bytes before the next record.
  [[nodiscard]] Count position() const { return position_; }
  void seek(Count position) { position_ = position; }

 private:
  std::optional<InputFile> file_;
  Count position_ = 0;
};

/// Hands each record to the kernel at once, and syncs every few seconds. Failures are RunErrors.
class RecordWriter {
 public:
  /// Keeps the first `kept` bytes, which must end with a record, or be 0. An earlier format
  /// becomes the present one, which may hold its records.
  RecordWriter(std::string path, Count kept);
  ~RecordWriter();
  RecordWriter(const RecordWriter&) = delete;
  RecordWriter& operator=(const RecordWriter&) = delete;

  void append(std::string_view record);
  void sync();

 private:
  std::string path_;
  int descriptor_;
  bool is_empty_;
  double synced_;  // as now() counts
};

}  // namespace pleat
