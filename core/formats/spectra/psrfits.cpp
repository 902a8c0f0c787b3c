#include "formats/spectra/psrfits.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "formats/common/coordinates.hpp"
#include "formats/common/fits_file.hpp"
#include "formats/common/header_checks.hpp"
#include "formats/common/intensity.hpp"
#include "formats/common/stored_values.hpp"
#include "formats/series/samples.hpp"

namespace pleat {
namespace {

constexpr Count kMostSpectraInARow = Count{1} << 31;
constexpr Count kMostSubints = Count{1} << 22;

/// The SUBINT table. Its samples are read past CFITSIO, so that threads need not take turns.
struct Subints {
  std::shared_ptr<FitsFile> fits;
  StoredValues first_row;
  Count row_bytes = 0;
  Count row_spectra = 0;
  std::vector<Count> starts;  // each row's first spectrum
  std::optional<FitsColumn> weights, scales, offsets;
  Count summed = 1;  // polarisation products that make up the intensity
  float zero = 0;    // the stored value that stands for 0
};

/// A row's vectors, product by product. A channel of no weight has NaN.
struct RowScaling {
  std::vector<float> scales, offsets, weights;

  RowScaling(const Subints& table, Count row, Count channels) {
    const auto read = [&](const std::optional<FitsColumn>& column, Count count, float absent) {
      std::vector<float> values(count, absent);
      if (!column) return values;
      // Some files hold one vector for all products.
      const Count held = column->count < count ? channels : count;
      table.fits->read(*column, row, std::span(values).first(held));
      for (Count i = held; i < count; ++i) values[i] = values[i - held];
      return values;
    };
    scales = read(table.scales, table.summed * channels, 1);
    offsets = read(table.offsets, table.summed * channels, 0);
    weights = read(table.weights, channels, 1);
    std::replace(weights.begin(), weights.end(), 0.0F, kMissingValue);
  }

  [[nodiscard]] bool changes_nothing() const {
    const auto all = [](const std::vector<float>& values, float wanted) {
      return std::count(values.begin(), values.end(), wanted) == std::ssize(values);
    };
    return all(scales, 1) && all(offsets, 0) && all(weights, 1);
  }

  void apply(const float* stored, float zero, float* intensity) const {
    const Count channels = std::ssize(weights);
    std::fill_n(intensity, channels, 0.0F);
    for (Count at = 0; at < std::ssize(scales); at += channels) {
#pragma omp simd
      for (Count i = 0; i < channels; ++i) {
        intensity[i] += ((stored[at + i] - zero) * scales[at + i] + offsets[at + i]) * weights[i];
      }
    }
  }
};

/// `spectra` count from the start of the row.
void read_subint(const Subints& table, Count row, const SpectraHeader& header, Interval spectra,
                 std::span<std::byte> out) {
  const Count channels = header.channels();
  StoredValues values = table.first_row;
  values.offset += row * table.row_bytes;
  if (header.encoding == Encoding::bytes) return values.read(spectra.begin * channels, out);
  const RowScaling scaling(table, row, channels);
  const std::span<float> intensity = as_floats(out);
  values.for_each_spectrum(channels * header.ifs, spectra, [&](Count index, const float* stored) {
    scaling.apply(stored, table.zero, &intensity[index * channels]);
  });
  mark_missing(intensity);
}

void read_subints(const Subints& table, const SpectraHeader& header, Interval spectra,
                  std::span<std::byte> out) {
  const std::vector<Count>& starts = table.starts;
  for (Count next = spectra.begin; next < spectra.end;) {
    const Count row = std::upper_bound(starts.begin(), starts.end(), next) - starts.begin() - 1;
    const Count first = next - starts[row];
    const bool dropped = first >= table.row_spectra;
    const Count end =
        std::min(spectra.end, dropped ? starts.at(row + 1) : starts[row] + table.row_spectra);
    const auto room = out.subspan((next - spectra.begin) * header.spectrum_bytes(),
                                  (end - next) * header.spectrum_bytes());
    if (dropped) {
      fill_missing(as_floats(room));
    } else {
      read_subint(table, row, header, {first, first + end - next}, room);
    }
    next = end;
  }
}

SeriesHeader describe_primary(const std::string& path, const FitsFile& fits) {
  if (lowercase(fits.text("FITSTYPE")) != "psrfits") {
    throw InputError("{}: is a FITS file, but not PSRFITS", path);
  }
  if (const std::string mode = fits.text("OBS_MODE");
      lowercase(mode) != "search" && lowercase(mode) != "srch") {
    throw InputError("{}: OBS_MODE is '{}'; only search-mode PSRFITS can be read", path, mode);
  }
  return {.path = path,
          .format = "psrfits",
          .source = fits.text("SRC_NAME"),
          .telescope = fits.text("TELESCOP"),
          .barycentric = false,
          .position = parse_position(fits.text("RA"), fits.text("DEC")),
          .beam = beam_number(parse_number(fits.text("IBEAM"))),
          .data_path = path};
}

/// The rows that the file holds whole. Sets the length, as if none were dropped.
Count count_rows(const Subints& table, Count table_offset, SeriesHeader& header,
                 std::vector<std::string>& warnings) {
  const double stated = table.fits->number("NAXIS2").value_or(0);
  const Count whole =
      std::max<Count>(table.first_row.file->size() - table_offset, 0) / table.row_bytes;
  if (stated > static_cast<double>(whole)) {
    warnings.push_back(
        fmt::format("{}: is cut off: it says {} rows and holds {}", header.path, stated, whole));
  }
  const auto rows = static_cast<Count>(std::clamp<double>(stated, 0, whole));
  if (rows > kMostSubints)
    throw LimitError("{}: has {} rows; the limit is 2^22", header.path, rows);
  Count spectra = rows * table.row_spectra;
  const double valid = table.fits->number("NSTOT").value_or(0);
  if (valid >= 1 && valid < static_cast<double>(spectra)) {
    if (valid >= static_cast<double>(spectra - table.row_spectra) + 1) {
      spectra = static_cast<Count>(valid);
    } else {
      warnings.push_back(
          fmt::format("{}: NSTOT is {}, but the rows hold {} spectra; all of them are used",
                      header.path, valid, spectra));
    }
  }
  header.shape.samples = spectra;
  return rows;
}

double first_value(const FitsFile& fits, const std::optional<FitsColumn>& column, Count row) {
  double value = 0;
  if (column && column->count > 0) fits.read(*column, row, std::span(&value, 1));
  return value;
}

/// Sets where each row starts, and the gaps. Returns how many rows of the observation came before
/// this file.
double place_rows(Subints& table, Count rows, SeriesHeader& header,
                  std::vector<std::string>& warnings) {
  const FitsFile& fits = *table.fits;
  const double row_seconds = static_cast<double>(table.row_spectra) * header.shape.tsamp;
  const auto column = fits.column("OFFS_SUB");
  std::vector<double> centres(rows);  // in rows
  for (Count row = 0; row < rows; ++row)
    centres[row] = first_value(fits, column, row) / row_seconds;
  const bool timed = std::count(centres.begin(), centres.end(), 0.0) < rows;

  Count dropped = 0;
  for (Count row = 0; row < rows; ++row) {
    const double step = timed && row > 0 ? centres[row] - centres[row - 1] : 1;
    const double whole = std::ceil(step - 0.25);
    // A part-filled last row may have its centre early.
    if (!(whole >= 1) || (row + 1 < rows && std::abs(step - whole) > 0.1) ||
        static_cast<double>(dropped) + whole > kMostMissingPerPresent * static_cast<double>(rows)) {
      throw InputError("{}: OFFS_SUB moves by {:g} s at row {}, which does not fit rows of {:g} s",
                       header.path, step * row_seconds, row + 1, row_seconds);
    }
    dropped += static_cast<Count>(whole) - 1;
    const Count start = (row + dropped) * table.row_spectra;
    if (whole > 1) header.padding.push_back({table.starts.back() + table.row_spectra, start});
    table.starts.push_back(start);
  }
  header.shape.samples += dropped * table.row_spectra;
  keep_long_gaps(header);
  if (dropped > 0) {
    warnings.push_back(fmt::format("{}: {:g} s are missing where rows were dropped", header.path,
                                   static_cast<double>(dropped) * row_seconds));
  }

  if (timed) return std::max(std::floor(centres.front() - 0.25), 0.0);
  const double earlier = fits.number("NSUBOFFS").value_or(0);
  if (earlier > 0 || rows == 0) return earlier;
  return std::max(first_value(fits, fits.column("INDEXVAL"), 0) - 1, 0.0);
}

/// Empty if it is absent. It must hold a value for each channel.
std::optional<FitsColumn> channel_column(const std::string& path, const FitsFile& fits,
                                         const char* name, Count channels) {
  const auto column = fits.column(name);
  if (column && column->count < channels) {
    throw InputError("{}: {} has {} values for {} channels", path, name, column->count, channels);
  }
  return column;
}

void read_frequencies(const FitsFile& fits, Count channels, double centre, SpectraHeader& header) {
  const double step = fits.number("CHAN_BW").value_or(0);
  auto frequencies =
      evenly_spaced(centre - step * static_cast<double>(channels - 1) / 2, step, channels);
  const auto column = channel_column(header.observation.path, fits, "DAT_FREQ", channels);
  if (column && header.observation.shape.samples > 0) fits.read(*column, 0, frequencies);
  set_frequencies(header, std::move(frequencies), step);
}

/// Sets how the samples are stored, and checks that a row has room for them.
void describe_samples(Subints& table, const SpectraHeader& header, Count channels,
                      std::optional<SampleType> stated) {
  const std::string& path = header.observation.path;
  const FitsFile& fits = *table.fits;
  const Count bits = header.bits;
  const auto data = fits.column("DATA");
  if (!data) throw InputError("{}: the SUBINT table has no DATA column", path);
  const bool in_bytes = data->code == 'B' || data->code == 'X';
  if (!in_bytes && !(data->code == 'I' && bits == 16) && !(data->code == 'E' && bits == 32)) {
    throw InputError("{}: a DATA column of type {} cannot hold {}-bit samples", path, data->code,
                     bits);
  }
  const Count column_bits = data->count * (data->code == 'B' ? 8 : data->code == 'X' ? 1 : bits);
  const Count spectrum_bits = channels * header.ifs * bits;
  if (column_bits / 8 != table.row_spectra * spectrum_bits / 8) {
    throw InputError("{}: DATA has {} bytes in a row, but NSBLK, NPOL, NCHAN and NBITS make {}",
                     path, column_bits / 8, table.row_spectra * spectrum_bits / 8);
  }

  const auto sign = fits.number("SIGNINT");
  // FITS' own types have their sign; TZERO shifts them to stand for the other.
  const bool shifted = data->zero != 0;
  const bool is_signed = data->code == 'I' || (!shifted && sign.value_or(bits == 16 ? 1 : 0) != 0);
  check_stated_type(path, bits, stated);
  table.first_row.offset = data->offset;
  table.first_row.bits = bits;
  table.first_row.type = stated.value_or(type_of_depth(bits, is_signed));
  if (bits > 8) table.first_row.highest_first = !in_bytes;
  const double zero = fits.number("ZERO_OFF").value_or(0);
  table.zero = static_cast<float>((is_signed ? zero : std::abs(zero)) - data->zero);
}

/// Empty unless POL_TYPE says.
std::optional<Count> summed_products(const FitsFile& fits, Count ifs) {
  const std::string type = lowercase(fits.text("POL_TYPE"));
  const auto is_any = [&](std::initializer_list<const char*> names) {
    return std::any_of(names.begin(), names.end(),
                       [&](auto name) { return type.starts_with(name); });
  };
  if (ifs == 1 || is_any({"iq", "stoke"})) return 1;
  if (ifs == 2 || is_any({"aabb", "xxyy", "llrr", "rrll"})) return 2;
  return std::nullopt;
}

/// Whether the stored values are the intensities, with none missing.
bool is_plain(const Subints& table, const SpectraHeader& header) {
  const Count rows = std::ssize(table.starts);
  if (header.ifs > 1 || table.first_row.type != SampleType::uint8 || table.zero != 0 ||
      header.observation.shape.samples > rows * table.row_spectra) {
    return false;
  }
  for (Count row = 0; row < rows; ++row) {
    if (!RowScaling(table, row, header.channels()).changes_nothing()) return false;
  }
  return true;
}

}  // namespace

OpenedSpectra open_psrfits(const std::string& path, const InputOptions& options) {
  Subints table{.fits = std::make_shared<FitsFile>(path),
                .first_row = {.file = std::make_shared<InputFile>(path)}};
  FitsFile& fits = *table.fits;
  SpectraHeader header{.observation = describe_primary(path, fits)};
  SeriesHeader& observation = header.observation;
  observation.inverted = options.invert;
  table.first_row.highest_first =
      lowercase(observation.telescope) != "parkes" || fits.text("BACKEND") != "FB_1BIT";
  const double centre = fits.number("OBSFREQ").value_or(0);
  const auto day = fits.number("STT_IMJD");
  double start = 0;  // seconds into the day
  for (const char* key : {"STT_SMJD", "STT_OFFS", "BE_DELAY"})
    start += fits.number(key).value_or(0);

  const Count table_offset = fits.move_to_table("SUBINT");
  const auto count = [&](const char* key, Count most) {
    return checked_count(path, key, fits.number(key), most);
  };
  const Count channels = count("NCHAN", kMaxChannels);
  header.ifs = count("NPOL", kMaxIfs);
  header.bits = checked_depth(path, "NBITS", fits.number("NBITS"));
  observation.shape.tsamp = checked_tsamp(path, "TBIN", fits.number("TBIN"));
  table.row_spectra = count("NSBLK", kMostSpectraInARow);
  header.presto_block = table.row_spectra;
  table.row_bytes = count("NAXIS1", Count{1} << 40);
  describe_samples(table, header, channels, options.type);
  observation.type = table.first_row.type;

  OpenedSpectra opened;
  const Count rows = count_rows(table, table_offset, observation, opened.warnings);
  start += place_rows(table, rows, observation, opened.warnings) *
           static_cast<double>(table.row_spectra) * observation.shape.tsamp;
  if (day && std::isfinite(*day + start)) observation.mjd = *day + start / kSecondsInDay;
  read_frequencies(fits, channels, centre, header);
  table.weights = channel_column(path, fits, "DAT_WTS", channels);
  table.scales = channel_column(path, fits, "DAT_SCL", channels);
  table.offsets = channel_column(path, fits, "DAT_OFFS", channels);
  const auto named = options.ifs ? std::nullopt : summed_products(fits, header.ifs);
  table.summed = named ? *named : ifs_to_sum(observation, header.ifs, options, opened.unnamed_ifs);
  header.encoding = is_plain(table, header) ? Encoding::bytes : Encoding::floats;
  opened.source =
      spectra_read_by(std::move(header), std::bind_front(read_subints, std::move(table)));
  return opened;
}

}  // namespace pleat
