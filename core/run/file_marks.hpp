#pragma once

#include "formats/opened.hpp"

// What shows whether an input is still the one that was searched.
namespace pleat {

struct FileMark {
  static constexpr Count kUnrecorded = -1;  // by the release that made the mark
  static constexpr Count kNotTaken = -2;

  Count bytes = 0;
  Count checksum = 0;         // of 64 KiB, in pieces from all through the file
  Count modified = 0;         // seconds; copying may change it too
  Count whole = kUnrecorded;  // the checksum of all of it

  /// Whether nothing shows that they differ.
  friend bool operator==(const FileMark& a, const FileMark& b) {
    return a.bytes == b.bytes && a.checksum == b.checksum &&
           (a.whole == b.whole || a.whole < 0 || b.whole < 0);
  }
  /// Whether it may have been edited since `earlier`, though the two are equal.
  [[nodiscard]] bool is_touched_since(const FileMark& earlier) const;
};

struct InputMark {
  std::string name;
  std::vector<FileMark> files;  // it, and its data if they lie apart; none if it failed
  std::string header;           // encoded; only for a series that is to be searched
  std::string failure;

  friend bool operator==(const InputMark& a, const InputMark& b);
};

// These throw an InputError if a file cannot be read.

/// From byte `first` on. It reads only a little.
FileMark mark_file(const std::string& path, Count first = 0);
/// Gives the mark its checksum of all of the file.
void complete_mark(FileMark& mark, const std::string& path, int threads = 1);
/// Whether the files still have those marks. They are read whole if they were for the marks.
bool have_marks(std::span<const std::string> paths, std::span<const FileMark> marks, int threads);

/// Its own file, and that of its data if they lie apart.
std::vector<std::string> files_of(const SeriesHeader& header);

// Arrays have no date to show an edit, so all of their values count.
FileMark mark_in_memory(const SeriesHeader& header);
FileMark mark_in_memory(const SpectrumSource& source);

}  // namespace pleat
