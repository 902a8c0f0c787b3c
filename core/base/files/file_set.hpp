#pragma once

#include <list>
#include <string>
#include <vector>

#include "base/files/output_file.hpp"
#include "base/numbers.hpp"

namespace pleat {

/// Such as par/cand1.par, par/cand2.par and so on.
struct NumberedFiles {
  std::string folder;  // may be empty
  std::string prefix;
  std::string suffix;

  [[nodiscard]] std::filesystem::path name(Count number) const;
  /// The names of those that lie under `root`.
  [[nodiscard]] std::vector<std::filesystem::path> under(const std::filesystem::path& root) const;
};

/// All the names that a kind of output can have in its folder.
struct FileNames {
  std::vector<std::string> single;  // a folder that has the first of these is complete
  std::vector<NumberedFiles> numbered;
};

/// Files that appear together, in place of all that had such names, or else change nothing.
class FileSet {
 public:
  /// Throws an InputError at once if the folder has a file of those names, unless `overwrite`.
  FileSet(std::filesystem::path folder, FileNames names, bool overwrite);
  ~FileSet();
  FileSet(const FileSet&) = delete;
  FileSet& operator=(const FileSet&) = delete;

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
  /// As without `overwrite`.
  void refuse_earlier() const;
  /// One of the single names. The first call opens it.
  OutputFile& file(std::string_view name);
  /// For numbered files, which may be too many to keep open.
  void add(const std::filesystem::path& name, std::string_view bytes);
  void publish();

 private:
  [[nodiscard]] std::vector<std::filesystem::path> earlier() const;

  std::filesystem::path folder_;
  FileNames names_;
  bool overwrite_;
  std::filesystem::path staging_;  // holds the numbered files, and at last those that they replace
  std::list<OutputFile> files_;
  std::vector<std::filesystem::path> added_;
};

}  // namespace pleat
