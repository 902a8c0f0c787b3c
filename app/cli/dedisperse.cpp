#include <filesystem>
#include <utility>

#include "base/log.hpp"
#include "base/text.hpp"
#include "formats/readers.hpp"
#include "formats/series/series_output.hpp"
#include "formats/spectra/filterbank_output.hpp"
#include "printing.hpp"
#include "setup.hpp"

namespace pleat::app {
namespace {

namespace fs = std::filesystem;

/// Named as PRESTO names them, with more decimals where two would not tell the DMs apart.
std::vector<std::string> series_paths(const Observation& observation, const Options& options) {
  const std::string extension = lowercase(fs::path(options.output).extension());
  if (extension == ".inf" || extension == ".dat" || extension == ".tim") {
    if (!options.series_format.empty()) {
      throw InputError("--output-format is for a folder; {} has the format that its name says",
                       options.output);
    }
    if (observation.inputs.size() == 1) return {options.output};
    throw InputError("{}: {} DMs need a folder, not one file", options.output,
                     observation.inputs.size());
  }
  const std::string stem = fs::path(options.output) / fs::path(observation.files.front()).stem();
  for (int decimals = 2;; ++decimals) {
    std::vector<std::string> paths;
    paths.reserve(observation.inputs.size());
    for (const auto& input : observation.inputs) {
      paths.push_back(fmt::format("{}_DM{:.{}f}.{}", stem, input.value().dm.value(), decimals,
                                  options.series_format == "tim" ? "tim" : "inf"));
    }
    if (std::adjacent_find(paths.begin(), paths.end()) == paths.end()) return paths;
  }
}

}  // namespace

int dedisperse(const Options& options) {
  Session session(options.backend);
  // What is written is whitened only if that is asked for. The first look always is.
  Settings settings = session
                          .configure([&](Settings& own) {
                            own.clean.whiten = false;
                            from_options(options)(own);
                          })
                          .settings;
  refuse_idle_keys(options, settings, session.backend().name());
  const bool whitens = std::exchange(settings.clean.whiten, true);
  if (!is_channelised(options.files.front(), options.input)) {
    open_series(options.files.front(), options.input);
    throw InputError("{}: is one series already, not channelised data", options.files.front());
  }
  InputFiles inputs{options.files, options.input};
  inputs.options.arrangement = Arrangement::grid;
  Observation observation = observe(inputs, {settings, Purpose::series_only});
  observation.whitens_outputs = whitens;
  const std::vector<std::string> paths = series_paths(observation, options);
  for (const std::string& path : paths) {
    if (!options.overwrite && fs::exists(path)) {
      throw InputError("{}: already exists; give --overwrite to replace it", path);
    }
  }
  double new_bytes = 0;
  for (const RangeGroup& group : observation.outputs) {
    for (const Count series : group.series) {
      if (!fs::exists(paths[series])) new_bytes += 4 * static_cast<double>(group.shape.samples);
    }
  }
  require_disk_space(paths.front(), static_cast<Count>(std::min(new_bytes, 1e18)));

  Json files = Json::array();
  session.make_series(observation,
                      [&](const RangeGroup& group, Count series, std::span<const float> samples) {
                        SeriesHeader header = observation.inputs[series].value();
                        header.path = paths[series];
                        header.shape = group.shape;
                        write_series(header, samples, options.overwrite);
                        files.push_back({{"file", header.path},
                                         {"dm", header.dm.value()},
                                         {"samples", header.shape.samples},
                                         {"tsamp", header.shape.tsamp}});
                      });
  if (options.json) print_json({{"series", files}});
  log::info("wrote {} series, from {} on", paths.size(), paths.front());
  return kSuccess;
}

}  // namespace pleat::app
