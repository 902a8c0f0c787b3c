#include "formats/common/fits_file.hpp"

#include <fitsio.h>

#include <array>
#include <cmath>
#include <mutex>

#include "base/errors.hpp"
#include "base/text.hpp"

namespace pleat {
namespace {

/// CFITSIO lets no threads share a handle, and is safe for separate ones only if built to be.
std::mutex cfitsio_mutex;

constexpr Count kCardBytes = 80;

/// Whether an extension starts at `offset`. CFITSIO would size a table by numbers that it has
/// failed to read, so those are checked first.
bool has_extension(const std::string& path, Count offset) {
  constexpr std::array kTableKeys{"BITPIX", "NAXIS",  "NAXIS1", "NAXIS2",
                                  "PCOUNT", "GCOUNT", "TFIELDS"};
  const InputFile file(path);
  if (offset < 0 || offset >= file.size()) return false;
  std::string cards((kTableKeys.size() + 1) * kCardBytes, ' ');
  file.read(offset, std::min(std::ssize(cards), file.size() - offset), cards.data());
  if (!cards.starts_with("XTENSION")) return false;
  if (cards.substr(0, kCardBytes).find("'IMAGE") != std::string::npos) return true;
  for (std::size_t i = 0; i < kTableKeys.size(); ++i) {
    const std::string_view card = std::string_view(cards).substr((i + 1) * kCardBytes, kCardBytes);
    const std::string_view value = trim(split(card.substr(10), "/").front());
    if (!card.starts_with(fmt::format("{:8}= ", kTableKeys[i])) || value.empty() ||
        value.size() > (i + 1 < kTableKeys.size() ? 15 : 3) ||
        value.find_first_not_of("0123456789") != std::string_view::npos)
      throw InputError("{}: a table's {} is missing, cut off or damaged", path, kTableKeys[i]);
  }
  return true;
}

}  // namespace

struct FitsFile::Handle {
  fitsfile* file = nullptr;
};

bool is_fits(const InputFile& file) {
  return file.head(9) == "SIMPLE  =";
}

FitsFile::FitsFile(std::string path) : path_(std::move(path)), handle_(std::make_unique<Handle>()) {
  const std::lock_guard lock(cfitsio_mutex);
  // Even this call, which leaves brackets alone, would expand a leading ~ and drop leading spaces.
  const std::string plain = path_.starts_with('/') ? path_ : "./" + path_;
  int status = 0;
  check(fits_open_diskfile(&handle_->file, plain.c_str(), READONLY, &status), "the FITS header");
}

FitsFile::~FitsFile() {
  const std::lock_guard lock(cfitsio_mutex);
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
  const std::lock_guard lock(cfitsio_mutex);
  int status = lowercase(last.name) == lowercase(name) ? 0 : BAD_HDU_NUM;
  LONGLONG start = 0;
  fits_movnam_hdu(handle_->file, BINARY_TBL, name.data(), 0, &status);
  fits_get_hduaddrll(handle_->file, nullptr, &start, nullptr, &status);
  check(status, fmt::format("the {} table", name));
  return table_offset_ = start;
}

void FitsFile::move_to(const FitsPart& part) {
  const std::lock_guard lock(cfitsio_mutex);
  int status = 0;
  check(fits_movabs_hdu(handle_->file, part.number, nullptr, &status),
        fmt::format("the {} table", part.name));
}

std::vector<FitsPart> FitsFile::parts(const std::string& last) {
  std::vector<FitsPart> parts;
  for (LONGLONG end = 0; parts.empty() || has_extension(path_, end);) {
    FitsPart part{.number = static_cast<int>(parts.size()) + 1};
    int status = 0;
    int type = 0;
    {
      const std::lock_guard lock(cfitsio_mutex);
      fits_movabs_hdu(handle_->file, part.number, &type, &status);
      fits_get_hduaddrll(handle_->file, nullptr, nullptr, &end, &status);
      check(status, fmt::format("extension {}", parts.size()));
    }
    part.name = text("EXTNAME");
    part.kind = text("HDUCLAS1");
    part.is_image = type == IMAGE_HDU && number("NAXIS") > 0;
    const int columns = type == IMAGE_HDU ? 0 : static_cast<int>(number("TFIELDS").value_or(0));
    for (int column = 1; column <= columns; ++column) {
      part.columns.push_back(lowercase(text(fmt::format("TTYPE{}", column).c_str())));
      const std::lock_guard lock(cfitsio_mutex);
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

std::optional<double> FitsFile::number(const char* key) const {
  const std::lock_guard lock(cfitsio_mutex);
  int status = 0;
  double value = 0;
  if (fits_read_key(handle_->file, TDOUBLE, key, &value, nullptr, &status) != 0) return {};
  return value;
}

std::string FitsFile::text(const char* key) const {
  const std::lock_guard lock(cfitsio_mutex);
  int status = 0;
  std::array<char, FLEN_VALUE> value{};
  if (fits_read_key(handle_->file, TSTRING, key, value.data(), nullptr, &status) != 0) return "";
  return std::string(trim(value.data()));
}

std::optional<FitsColumn> FitsFile::column(std::string name) const {
  const std::lock_guard lock(cfitsio_mutex);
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
  const std::lock_guard lock(cfitsio_mutex);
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
