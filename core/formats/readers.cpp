#include "formats/readers.hpp"

#include <sys/resource.h>
#include <sys/stat.h>
#include <algorithm>
#include <filesystem>
#include <set>

#include "base/errors.hpp"
#include "base/files/hdf5_access.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "base/time_units.hpp"
#include "formats/common/fits_file.hpp"
#include "formats/common/header_checks.hpp"
#include "formats/series/hdf5_series.hpp"
#include "formats/series/light_curve.hpp"
#include "formats/series/mission_fits.hpp"
#include "formats/series/npy.hpp"
#include "formats/series/presto.hpp"
#include "formats/series/samples.hpp"
#include "formats/series/text_table.hpp"
#include "formats/series/time_grid.hpp"
#include "formats/sigproc.hpp"
#include "formats/spectra/hdf5_spectra.hpp"
#include "formats/spectra/psrfits.hpp"
#include "formats/spectra/spectra_parts.hpp"

namespace pleat {
namespace {

OpenedSeries open_raw(const std::string& path, const InputOptions& options) {
  if (!options.type || !options.tsamp) {
    throw InputError("{}: --format raw needs both --dtype and --tsamp", path);
  }
  SeriesHeader header{.path = path, .format = "raw", .data_path = path, .type = *options.type};
  header.shape = {InputFile(path).whole_samples(0, sample_bytes(header.type)), *options.tsamp};
  return {.header = header};
}

bool is_plain_text(const InputFile& file) {
  return std::ranges::none_of(file.head(4096), [](unsigned char letter) {
    return letter < ' ' && std::isspace(letter) == 0;
  });
}

bool is_presto(const InputFile& file) {
  const std::string extension = lowercase(std::filesystem::path(file.path()).extension());
  const bool is_data = extension == ".dat" || extension == ".sdat";
  // Tables are often named .dat too.
  return extension == ".inf" ||
         (is_data && (presto_header_of(file.path()) || !is_plain_text(file)));
}

bool is_sigproc_filterbank(const InputFile& file) {
  return is_sigproc(file) && read_sigproc_keys(file).channels() > 1;
}

bool is_psrfits(const InputFile& file) {
  return is_fits(file) && !is_mission_fits(file);
}

void refuse_if_packed(const InputFile& file) {
  constexpr std::pair<std::string_view, const char*> kPackings[] = {
      {"\x1f\x8b", "is compressed; unpack it with gunzip"},
      {"BZh", "is compressed; unpack it with bunzip2"},
      {"\xfd\x37zXZ", "is compressed; unpack it with unxz"},
      {"\x28\xb5\x2f\xfd", "is compressed; unpack it with unzstd"},
      {"PK\x03\x04",
       "is a zip archive, as .npz and .xlsx files are; unpack it with unzip and name the .npy, or "
       "save the sheet as CSV"}};
  for (const auto& [mark, cause] : kPackings) {
    if (file.head(std::ssize(mark)) == mark) throw InputError("{}: {}", file.path(), cause);
  }
}

/// A format holds either one series or spectra.
struct Reader {
  std::string_view name;
  std::string_view flags;  // that it has a use for
  bool (*recognises)(const InputFile&);
  OpenedSeries (*series)(const std::string&, const InputOptions&) = nullptr;
  OpenedSpectra (*spectra)(const std::string&, const InputOptions&) = nullptr;
};

constexpr Reader kRawReader{"raw samples", "--format raw --dtype --tsamp", nullptr, open_raw};

/// A file belongs to the first that recognises it.
constexpr Reader kReaders[] = {
    {"a filterbank", "--dtype", is_sigproc_filterbank, nullptr, open_sigproc_spectra},
    {"a filterbank", "--dtype", is_psrfits, nullptr, open_psrfits},
    {"a filterbank", "--dtype", is_hdf5_filterbank, nullptr, open_hdf5_spectra},
    {"a SIGPROC file", "--dtype", is_sigproc, open_sigproc},
    {"a FITS table", "--tsamp --time-unit --column --energy --weights", is_mission_fits,
     open_mission_fits},
    {"a NumPy array", "--tsamp --time-unit", is_npy, open_npy},
    {"an HDF5 file", "--tsamp --dataset", is_hdf5, open_hdf5_series},
    {"a PRESTO series", "", is_presto,
     [](const std::string& path, const InputOptions&) { return open_presto(path); }},
    {"a table", "--tsamp --time-unit --column --energy --weights", is_plain_text, open_table}};

/// Among the readers that have `opener`. Null if there is none.
const Reader* find_reader(const std::string& path, auto Reader::*opener) {
  const InputFile file(path);
  const auto* found = std::ranges::find_if(kReaders, [&](const Reader& reader) {
    return reader.*opener != nullptr && reader.recognises(file);
  });
  return found == std::end(kReaders) ? nullptr : found;
}

void refuse_idle_flags(const Reader& reader, const std::string& path, const InputOptions& options) {
  for (const auto& [flag, given] : {std::pair("--format raw", options.raw),
                                    {"--dtype", options.type.has_value()},
                                    {"--tsamp", options.tsamp.has_value()},
                                    {"--time-unit", options.time_unit.has_value()},
                                    {"--column", !options.column.empty()},
                                    {"--energy", options.energy.has_value()},
                                    {"--weights", !options.weights.empty()},
                                    {"--dataset", !options.dataset.empty()}}) {
    if (!given || reader.flags.find(flag) != std::string_view::npos) continue;
    const bool may_be_raw = reader.series != nullptr && !options.raw;
    throw InputError("{}: {} does not go with {}{}", path, flag, reader.name,
                     may_be_raw ? "; headerless samples need --format raw" : "");
  }
}

OpenedSpectra open_part(const std::string& path, const InputOptions& options) {
  const Reader* reader = find_reader(path, &Reader::spectra);
  if (reader == nullptr) {
    refuse_if_packed(InputFile(path));
    throw InputError("{}: not a SIGPROC, PSRFITS or HDF5 filterbank", path);
  }
  refuse_idle_flags(*reader, path, options);
  OpenedSpectra part = reader->spectra(path, options);
  if (part.source->header().observation.shape.samples == 0) {
    part.data_problem = fmt::format("{}: has a header but no data", path);
  }
  part.files = {path};
  return part;
}

/// Parts stay open, and an hour can come in more of them than the usual soft limit allows.
void allow_many_open_files() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

template <typename Opened>
Opened readable(Opened opened) {
  if (opened.data_problem) throw InputError("{}", *opened.data_problem);
  for (const std::string& warning : opened.warnings) log::warning("{}", warning);
  return opened;
}

}  // namespace

bool is_channelised(const std::string& path, const InputOptions& options) {
  try {
    return !options.raw && find_reader(path, &Reader::spectra) != nullptr;
  } catch (const InputError&) {
    return false;  // opening it as a series gives the message
  }
}

OpenedSeries open_series(const std::string& path, const InputOptions& options) {
  const Reader* reader = options.raw ? &kRawReader : find_reader(path, &Reader::series);
  if (reader == nullptr) {
    refuse_if_packed(InputFile(path));
    throw InputError(
        "{}: cut off, or not a PRESTO, SIGPROC, NumPy or HDF5 series or a table in UTF-8. For "
        "headerless samples give --format raw, --dtype and --tsamp",
        path);
  }
  refuse_idle_flags(*reader, path, options);
  OpenedSeries opened = reader->series(path, options);
  opened.header.inverted = options.invert;
  checked_tsamp(path, "tsamp", opened.header.shape.tsamp);
  return opened;
}

OpenedSpectra open_spectra(const std::vector<std::string>& paths, const InputOptions& options) {
  if (paths.size() > 100) allow_many_open_files();
  std::vector<OpenedSpectra> parts;
  std::set<std::pair<dev_t, ino_t>> seen;
  for (const std::string& path : paths) {
    struct stat status {};
    const bool repeated =
        stat(path.c_str(), &status) == 0 && !seen.emplace(status.st_dev, status.st_ino).second;
    if (!repeated) parts.push_back(open_part(path, options));
  }
  if (parts.empty()) throw InputError("no file was named");
  return join_parts(std::move(parts));
}

SeriesHeader series_for_reading(OpenedSeries series) {
  const OpenedSeries opened = readable(std::move(series));
  if (!opened.note.empty()) log::info("{}", opened.note);
  return opened.header;
}

SeriesHeader series_for_reading(const std::string& path, const InputOptions& options) {
  return series_for_reading(open_series(path, options));
}

std::optional<OpenedSeries> open_sectors(const std::vector<std::string>& paths,
                                         const InputOptions& options) {
  if (paths.size() < 2) return std::nullopt;
  std::vector<OpenedSeries> parts;
  for (const std::string& path : paths) {
    try {
      parts.push_back(open_series(path, options));
    } catch (const InputError&) {
      return std::nullopt;  // each is then opened by itself, which gives the message
    }
    const SeriesHeader& first = parts.front().header;
    const SeriesHeader& own = parts.back().header;
    if (!parts.back().sector || own.source != first.source || own.telescope != first.telescope ||
        own.barycentric != first.barycentric)
      return std::nullopt;
  }
  std::ranges::sort(parts, {}, [](const OpenedSeries& part) { return part.header.start; });
  const auto zero_of = [](const SeriesHeader& header) {
    return header.mjd.value_or(NAN) - header.start / kSecondsInDay;
  };
  std::vector<std::function<TimedValues()>> sectors{parts.front().sector};
  for (std::size_t i = 1; i < parts.size(); ++i) {
    const SeriesHeader& before = parts[i - 1].header;
    const SeriesHeader& own = parts[i].header;
    // Those that overlap are of different stars or detectors.
    if (own.start < before.start + before.shape.duration() - 2 * before.shape.tsamp ||
        std::abs(zero_of(own) - zero_of(before)) > 1e-4)
      return std::nullopt;
    sectors.push_back(parts[i].sector);
  }

  OpenedSeries whole{.header = parts.front().header};
  TimeAxis axis{.unit = 1, .is_named = true};
  if (whole.header.mjd) axis.mjd = zero_of(whole.header);
  whole.header.path = whole.header.data_path = paths.front();
  whole.header.format = kSectors;
  whole.header.padding.clear();
  place_on_grid(whole, joined_sectors(sectors), axis, options,
                [sectors] { return joined_sectors(sectors); });
  whole.note = fmt::format("{} light curves are searched as one, of {}", parts.size(),
                           readable_time(whole.header.shape.duration(), 4));
  return whole;
}

InputOptions suited_to(InputOptions options, const Settings& settings) {
  if (options.shortest_period) return options;
  for (const RangeSettings& range : settings.ranges) {
    if (range.period)
      options.shortest_period =
          std::min(range.period->min, options.shortest_period.value_or(HUGE_VAL));
  }
  return options;
}

OpenedSpectra spectra_for_reading(const std::vector<std::string>& paths,
                                  const InputOptions& options) {
  return readable(open_spectra(paths, options));
}

}  // namespace pleat
