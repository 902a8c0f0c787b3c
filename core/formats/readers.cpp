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
#include "formats/common/fits_file.hpp"
#include "formats/common/header_checks.hpp"
#include "formats/common/intensity.hpp"
#include "formats/common/stored_values.hpp"
#include "formats/common/time_cut.hpp"
#include "formats/series/hdf5_series.hpp"
#include "formats/series/mission_fits.hpp"
#include "formats/series/npy.hpp"
#include "formats/series/presto.hpp"
#include "formats/series/samples.hpp"
#include "formats/series/text_table.hpp"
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
    {"a filterbank", "--dtype --ifs", is_sigproc_filterbank, nullptr, open_sigproc_spectra},
    {"a filterbank", "--dtype --ifs", is_psrfits, nullptr, open_psrfits},
    {"a filterbank", "--dtype --ifs", is_hdf5_filterbank, nullptr, open_hdf5_spectra},
    {"a SIGPROC file", "--dtype --ifs", is_sigproc, open_sigproc},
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
                                    {"--ifs", options.ifs.has_value()},
                                    {"--dataset", !options.dataset.empty()}}) {
    if (!given || reader.flags.find(flag) != std::string_view::npos) continue;
    const bool may_be_raw = reader.series != nullptr && !options.raw;
    throw InputError("{}: {} does not go with {}{}", path, flag, reader.name,
                     may_be_raw ? "; headerless samples need --format raw" : "");
  }
}

/// From the middle of the data, for their levels.
std::vector<float> some_samples(const OpenedSpectra& opened) {
  const SpectraHeader& header = opened.source->header();
  const Count all = header.observation.shape.samples;
  const Count count = std::min(all, std::max<Count>(16, kValuesInCache / header.channels()));
  std::vector<float> values(count * header.channels());
  const Count first = (all - count) / 2;
  opened.source->read({first, first + count}, std::as_writable_bytes(std::span(values)));
  return values;
}

std::vector<float> some_samples(const OpenedSeries& opened) {
  std::vector<float> values(std::min(opened.header.shape.samples, kValuesInCache));
  opened.header.load(values);
  return values;
}

/// Opens the file again with the IFs that its data show to be the intensity, if nothing else says.
template <typename Opened>
void settle_ifs(Opened& opened, Count channels, const std::string& path, InputOptions options,
                Opened (*open)(const std::string&, const InputOptions&)) {
  const Count ifs = opened.unnamed_ifs;
  if (ifs == 0 || opened.data_problem) return;
  options.ifs = ifs_by_level(ifs, channels, [&](Count summed) {
    options.ifs = summed;
    return some_samples(open(path, options));
  });
  if (!options.ifs) {
    opened.data_problem = fmt::format(
        "{}: neither its header nor its data show what its {} IFs are. Give --ifs 1 if the first "
        "is the total intensity, --ifs 2 to add two polarisations, or --ifs {} to add all",
        path, ifs, ifs);
    return;
  }
  opened = open(path, options);
  opened.note = fmt::format("{}: by their levels its IFs are {}; --ifs overrides that", path,
                            options.ifs == 2 ? "AA, BB, CR and CI, so two are added"
                                             : "I, Q, U and V, so the first is taken");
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
  settle_ifs(part, part.source->header().channels(), path, options, reader->spectra);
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
  if (!opened.note.empty()) log::info("{}", opened.note);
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
  settle_ifs(opened, 1, path, options, reader->series);
  SeriesHeader& header = opened.header;
  header.inverted = options.invert;
  if (options.position) header.position = options.position;
  checked_tsamp(path, "tsamp", header.shape.tsamp);
  // Rows and events are cut before they are given a grid.
  if (options.time && header.file_duration == 0) cut_to(header, *options.time);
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
  OpenedSpectra whole = join_parts(std::move(parts));
  if (options.time || options.position) whole.source = part_of(std::move(whole.source), options);
  return whole;
}

SeriesHeader series_for_reading(OpenedSeries series) {
  return readable(std::move(series)).header;
}

SeriesHeader series_for_reading(const std::string& path, const InputOptions& options) {
  return series_for_reading(open_series(path, options));
}

InputOptions suited_to(InputOptions options, const Settings& settings) {
  if (!options.arrangement) {
    options.arrangement = !settings.method                    ? Arrangement::suited
                          : settings.method == Method::points ? Arrangement::points
                                                              : Arrangement::grid;
  }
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
