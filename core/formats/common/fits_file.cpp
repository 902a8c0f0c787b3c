#include "formats/common/fits_file.hpp"

#include <fitsio.h>

#include <array>
#include <cmath>

#include "base/errors.hpp"
#include "base/text.hpp"

namespace pleat {
namespace {

constexpr Count kCardBytes = 80;

/// CFITSIO would size a table by numbers that it has failed to read, and copy a column's name into
/// too small a buffer. `index` is the card's place in the header.
bool is_safe_in_table(std::string_view card, std::size_t index) {
  constexpr std::array kFirstKeys{"XTENSION", "BITPIX", "NAXIS",  "NAXIS1",
                                  "NAXIS2",   "PCOUNT", "GCOUNT", "TFIELDS"};
  const std::string_view value = trim(split(card.substr(10), "/").front());
  if (index == 0 || index >= kFirstKeys.size()) {
    return !card.starts_with("TTYPE") ||
           (card.substr(8, 2) == "= " && (value.empty() || value.starts_with('\'')));
  }
  return card.starts_with(fmt::format("{:8}= ", kFirstKeys[index])) && !value.empty() &&
         value.size() <= (card.starts_with("TFIELDS") ? 3 : 15) &&
         value.find_first_not_of("0123456789") == std::string_view::npos;
}

/// Whether one starts at `offset`. Throws an InputError if it is a table with a damaged header.
bool has_extension(const InputFile& file, Count offset) {
  std::string card(kCardBytes, ' ');
  for (Count index = 0; offset >= 0 && offset <= file.size() - (index + 1) * kCardBytes; ++index) {
    file.read(offset + index * kCardBytes, kCardBytes, card.data());
    if (index == 0 && !card.starts_with("XTENSION")) return false;
    if (index == 0 && card.starts_with("XTENSION= 'IMAGE")) return true;
    if (!is_safe_in_table(card, index))
      throw InputError("{}: card {} of a table's header is cut off or damaged", file.path(),
                       index + 1);
    if (card.starts_with("END     ")) return true;
  }
  return offset >= 0 && offset <= file.size() - kCardBytes;  // CFITSIO finds that it is cut off
}

}  // namespace

struct FitsFile::Handle {
  fitsfile* file = nullptr;
};

std::mutex& cfitsio_mutex() {
  static std::mutex mutex;
  return mutex;
}

bool is_fits(const InputFile& file) {
  return file.head(9) == "SIMPLE  =";
}

FitsFile::FitsFile(std::string path) : path_(std::move(path)), handle_(std::make_unique<Handle>()) {
  const std::lock_guard lock(cfitsio_mutex());
  // Even this call, which leaves brackets alone, would expand a leading ~ and drop leading spaces.
  const std::string plain = path_.starts_with('/') ? path_ : "./" + path_;
  int status = 0;
  check(fits_open_diskfile(&handle_->file, plain.c_str(), READONLY, &status), "the FITS header");
}

FitsFile::~FitsFile() {
  const std::lock_guard lock(cfitsio_mutex());
  int status = 0;
  fits_close_file(handle_->file, &status);
}

void FitsFile::check(int status, const std::string& what) const {
  if (status == 0) return;
  std::array<char, FLEN_STATUS> cause{};
  fits_get_errstatus(status, cause.data());
  throw InputError("{}: {} is missing, cut off or damaged ({})", path_, what, cause.data());
}

Count FitsFile::move_to_table(std::string name) {
  const FitsPart last = parts(name).back();
  const std::lock_guard lock(cfitsio_mutex());
  int status = lowercase(last.name) == lowercase(name) ? 0 : BAD_HDU_NUM;
  LONGLONG start = 0;
  fits_movnam_hdu(handle_->file, BINARY_TBL, name.data(), 0, &status);
  fits_get_hduaddrll(handle_->file, nullptr, &start, nullptr, &status);
  check(status, fmt::format("the {} table", name));
  return table_offset_ = start;
}

void FitsFile::move_to(const FitsPart& part) {
  const std::lock_guard lock(cfitsio_mutex());
  int status = 0;
  check(fits_movabs_hdu(handle_->file, part.number, nullptr, &status),
        fmt::format("the {} table", part.name));
}

std::vector<FitsPart> FitsFile::parts(const std::string& last) {
  const InputFile file(path_);
  std::vector<FitsPart> parts;
  for (LONGLONG end = 0; parts.empty() || has_extension(file, end);) {
    FitsPart part{.number = static_cast<int>(parts.size()) + 1};
    int status = 0;
    int type = 0;
    {
      const std::lock_guard lock(cfitsio_mutex());
      fits_movabs_hdu(handle_->file, part.number, &type, &status);
      fits_get_hduaddrll(handle_->file, nullptr, nullptr, &end, &status);
      check(status, fmt::format("extension {}", parts.size()));
    }
    part.name = text("EXTNAME");
    part.kind = text("HDUCLAS1");
    part.is_image = type == IMAGE_HDU && number("NAXIS") > 0;
    const int columns = type == IMAGE_HDU ? 0 : static_cast<int>(number("TFIELDS").value_or(0));
    for (int column = 1; column <= columns; ++column) {
      part.columns.push_back(lowercase(text(fmt::format("TTYPE{}", column))));
      const std::lock_guard lock(cfitsio_mutex());
      int code = 0;
      LONGLONG count = 0;
      LONGLONG rows = 0;
      fits_get_coltypell(handle_->file, column, &code, &count, nullptr, &status);
      check(fits_get_num_rowsll(handle_->file, &rows, &status), "a table");
      part.values_in_row.push_back(code < 0 ? 0 : count);  // a negative code: it varies
      part.rows = rows;
    }
    parts.push_back(std::move(part));
    if (!last.empty() && lowercase(parts.back().name) == lowercase(last)) break;
  }
  move_to({.number = 1});
  return parts;
}

std::optional<double> FitsFile::number(const std::string& key) const {
  const std::lock_guard lock(cfitsio_mutex());
  int status = 0;
  double value = 0;
  if (fits_read_key(handle_->file, TDOUBLE, key.c_str(), &value, nullptr, &status) != 0) return {};
  return value;
}

std::string FitsFile::text(const std::string& key) const {
  const std::lock_guard lock(cfitsio_mutex());
  int status = 0;
  std::array<char, FLEN_VALUE> value{};
  if (fits_read_key(handle_->file, TSTRING, key.c_str(), value.data(), nullptr, &status) != 0)
    return "";
  return std::string(trim(value.data()));
}

std::optional<FitsColumn> FitsFile::column(std::string name) const {
  const std::lock_guard lock(cfitsio_mutex());
  int status = 0;
  FitsColumn found;
  if (fits_get_colnum(handle_->file, CASEINSEN, name.data(), &found.number, &status) ==
      COL_NOT_FOUND) {
    return std::nullopt;
  }
  std::array<char, FLEN_VALUE> code{};
  LONGLONG count = 0;
  fits_get_bcolparmsll(handle_->file, found.number, nullptr, nullptr, code.data(), &count, nullptr,
                       &found.zero, nullptr, nullptr, &status);
  check(status, fmt::format("the column {}", name));
  found.code = code.front();
  found.count = count;
  // No call gives a column's place in its row. The call above has filled in this public struct.
  found.offset = table_offset_ + handle_->file->Fptr->tableptr[found.number - 1].tbcol;
  return found;
}

void FitsFile::read(const FitsColumn& column, Count row, std::span<float> values) const {
  read_as(TFLOAT, column, row, std::ssize(values), values.data());
}

void FitsFile::read(const FitsColumn& column, Count row, std::span<double> values) const {
  read_as(TDOUBLE, column, row, std::ssize(values), values.data());
}

void FitsFile::read_as(int type, const FitsColumn& column, Count row, Count count,
                       void* values) const {
  const std::lock_guard lock(cfitsio_mutex());
  int status = 0;
  // Looking for undefined values is slow, and only integers need it.
  double undefined = NAN;
  int has_undefined = 0;
  const bool may_be_null =
      type == TDOUBLE && handle_->file->Fptr->tableptr[column.number - 1].tdatatype < TFLOAT;
  if (fits_read_col(handle_->file, type, column.number, row + 1, 1, count,
                    may_be_null ? &undefined : nullptr, values, &has_undefined, &status) != 0) {
    check(status, fmt::format("row {}", row + 1));
  }
}

}  // namespace pleat
