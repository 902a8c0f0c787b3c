#include "io/series_file.hpp"

#include <array>
#include <filesystem>

#include "io/input_file.hpp"
#include "io/presto.hpp"
#include "io/sigproc.hpp"
#include "model/errors.hpp"
#include "model/text.hpp"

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

OpenedSeries open_recognised(const std::string& path, const InputOptions& options) {
  if (options.tsamp) throw InputError("{}: --tsamp goes with --format raw", path);
  if (is_sigproc(InputFile(path))) return open_sigproc(path, options.type);
  if (options.type) throw InputError("{}: --dtype goes with --format raw or a SIGPROC file", path);
  const std::string extension = lowercase(std::filesystem::path(path).extension());
  if (extension == ".inf" || extension == ".dat" || extension == ".sdat") return open_presto(path);
  throw InputError(
      "{}: cut off, or not a PRESTO or SIGPROC series. For headerless samples give --format raw, "
      "--dtype and "
      "--tsamp",
      path);
}

}  // namespace

OpenedSeries open_series(const std::string& path, const InputOptions& options) {
  OpenedSeries opened = options.raw ? open_raw(path, options) : open_recognised(path, options);
  const double tsamp = opened.header.shape.tsamp;
  if (!(tsamp >= 1e-15 && tsamp <= 1e15)) {
    throw InputError("{}: the sample time is {:g} s; it must be positive, from 1e-15 to 1e15 s",
                     path, tsamp);
  }
  return opened;
}

Count sample_bytes(SampleType type) {
  constexpr std::array<Count, 6> kBytes{1, 1, 2, 2, 4, 8};
  return kBytes.at(static_cast<std::size_t>(type));
}

std::string_view sample_type_name(SampleType type) {
  constexpr std::array kNames{"int8", "uint8", "int16", "uint16", "float32", "float64"};
  return kNames.at(static_cast<std::size_t>(type));
}

}  // namespace pleat
