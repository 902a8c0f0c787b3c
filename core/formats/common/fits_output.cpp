#include "formats/common/fits_output.hpp"

#include <fitsio.h>

#include <cstdlib>
#include <memory>

#include "base/errors.hpp"
#include "formats/common/fits_file.hpp"

namespace pleat {
namespace {

void write_fits_keys(fitsfile* file, const std::vector<FitsKey>& keys, int& status) {
  constexpr int kAllDigits = -17;
  for (const auto& [name, value] : keys) {
    if (const auto* whole = std::get_if<Count>(&value))
      fits_write_key_lng(file, name, *whole, nullptr, &status);
    if (const auto* real = std::get_if<double>(&value))
      fits_write_key_dbl(file, name, *real, kAllDigits, nullptr, &status);
    if (const auto* text = std::get_if<std::string>(&value))
      fits_write_key_str(file, name, text->c_str(), nullptr, &status);
  }
}

}  // namespace

// Each call of CFITSIO does nothing once the status is set.
std::string fits_bytes(const std::vector<FitsKey>& primary, FitsTable table) {
  const std::scoped_lock lock(cfitsio_mutex());
  void* memory = nullptr;
  std::size_t size = 0;
  fitsfile* file = nullptr;
  int status = 0;
  if (fits_create_memfile(&file, &memory, &size, 0, std::realloc, &status) != 0)
    throw RunError("CFITSIO cannot start a file: status {}", status);
  fits_create_img(file, BYTE_IMG, 0, nullptr, &status);
  write_fits_keys(file, primary, status);

  std::vector<std::string> forms;
  forms.reserve(table.columns.size());
  std::vector<char*> names;
  std::vector<char*> codes;
  std::vector<char*> units;
  for (FitsTable::Column& column : table.columns) {
    forms.push_back(fmt::format("{}{}", std::ssize(column.values) / table.rows, column.code));
    names.push_back(column.name.data());
    codes.push_back(forms.back().data());
    units.push_back(column.unit.data());
  }
  fits_create_tbl(file, BINARY_TBL, table.rows, static_cast<int>(names.size()), names.data(),
                  codes.data(), units.data(), table.name, &status);
  write_fits_keys(file, table.keys, status);
  for (int number = 0; FitsTable::Column & column : table.columns) {
    fits_write_col(file, TDOUBLE, ++number, 1, 1, std::ssize(column.values), column.values.data(),
                   &status);
  }
  fits_close_file(file, &status);
  const std::unique_ptr<void, decltype(&std::free)> owned(memory, &std::free);
  if (status != 0) throw RunError("CFITSIO cannot write a table: status {}", status);
  return {static_cast<const char*>(memory), size};
}

}  // namespace pleat
