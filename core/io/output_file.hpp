#pragma once

#include <filesystem>
#include <string_view>

namespace pleat {

/// A file that appears whole or not at all. It is written under a hidden name beside its own, which
/// is removed if the object is destroyed, or the program interrupted, before publish().
class OutputFile {
 public:
  /// Throws an InputError at once if the file exists and `overwrite` is false, or cannot be made.
  OutputFile(std::filesystem::path path, bool overwrite);
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  /// For libraries that write a file by name.
  [[nodiscard]] const std::filesystem::path& partial_path() const { return partial_; }
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  void append(std::string_view bytes);
  void publish();

 private:
  std::filesystem::path path_;
  std::filesystem::path partial_;
  bool overwrite_;
  int descriptor_ = -1;
};

/// Makes SIGINT, SIGTERM and SIGHUP remove unpublished files before they end the program.
void remove_partial_files_on_signal();

}  // namespace pleat
