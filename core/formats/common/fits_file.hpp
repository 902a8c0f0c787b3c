#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/files/input_file.hpp"

namespace pleat {

/// CFITSIO lets no threads share a handle, and is safe for separate ones only if built to be.
std::mutex& cfitsio_mutex();

bool is_fits(const InputFile& file);

struct FitsColumn {
  int number = 0;
  char code = 0;     // B, X, I, E, D and so on
  Count count = 0;   // values in a row; bits for X
  Count offset = 0;  // in the file, of the first row's values
  double zero = 0;   // TZERO
};

/// One of a file's headers, with its data.
struct FitsPart {
  int number = 0;  // 1 for the primary
  std::string name;
  std::string kind;  // HDUCLAS1
  Count rows = 0;
  std::vector<std::string> columns;  // in lower case; empty unless it is a table
  std::vector<Count> values_in_row;  // by column
  bool is_image = false;
};

/// A FITS file, through CFITSIO. Threads may share it. Failures are InputErrors that name it.
class FitsFile {
 public:
  /// Starts at the primary header.
  explicit FitsFile(std::string path);
  FitsFile(std::string path, const FitsPart& part) : FitsFile(std::move(path)) { move_to(part); }
  ~FitsFile();

  /// Returns where the table's rows start in the file.
  Count move_to_table(std::string name);
  void move_to(const FitsPart& part);
  /// Up to the one named `last`, if there is one. It leaves the file at the primary header.
  [[nodiscard]] std::vector<FitsPart> parts(const std::string& last = "");

  /// Empty for a key that is absent, or that holds no number, such as '*'.
  [[nodiscard]] std::optional<double> number(const std::string& key) const;
  [[nodiscard]] std::string text(const std::string& key) const;
  [[nodiscard]] std::optional<FitsColumn> column(std::string name) const;

  /// The first values in a row. Rows count from 0. Values go on into the rows that follow.
  void read(const FitsColumn& column, Count row, std::span<float> values) const;
  void read(const FitsColumn& column, Count row, std::span<double> values) const;

 private:
  void check(int status, const std::string& what) const;
  void read_as(int type, const FitsColumn& column, Count row, Count count, void* values) const;

  struct Handle;
  std::string path_;
  std::unique_ptr<Handle> handle_;
  Count table_offset_ = 0;
};

}  // namespace pleat
