#pragma once

#include <filesystem>
#include <span>
#include <string>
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
  /// Replaces the first bytes.
  void overwrite_start(std::string_view bytes);
  /// Puts its bytes on the disk, after which publish() needs no more room.
  void sync();
  void publish();

 private:
  std::filesystem::path path_;
  std::filesystem::path partial_;
  bool overwrite_;
  int descriptor_ = -1;
};

/// Makes a folder if need be, and keeps other runs out of it until it is destroyed or the process
/// ends, however that happens.
class FolderLock {
 public:
  /// Throws an InputError if another run has it. Removes what killed runs left of the OutputFiles
  /// that are called `names`.
  FolderLock(std::filesystem::path folder, std::span<const std::string> names);
  /// Removes the folder if it made it, and nothing was put in it.
  ~FolderLock();
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }

 private:
  bool acquire();

  std::filesystem::path folder_;
  std::filesystem::path lock_;
  bool is_new_;
  int descriptor_ = -1;
};

/// Throws the InputError for a file that is in the way.
[[noreturn]] void refuse_to_replace(const std::filesystem::path& path);

/// Throws a RunError that names `path`.
void write_all(int descriptor, std::string_view bytes, const std::string& path);

/// Makes SIGINT, SIGTERM and SIGHUP remove unpublished files before they end the program.
void remove_partial_files_on_signal();

}  // namespace pleat
