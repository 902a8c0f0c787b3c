#include "base/errors.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "commands.hpp"
#include "formats/joining.hpp"
#include "formats/readers.hpp"
#include "formats/series/samples.hpp"
#include "printing.hpp"

namespace pleat::app {
namespace {

template <typename Opened>
void warn_about(const Opened& opened) {
  for (const std::string& warning : opened.warnings) log::warning("{}", warning);
  if (opened.data_problem) log::warning("{}", *opened.data_problem);
  if (!opened.note.empty()) log::info("{}", opened.note);
}

Json header_json(const SeriesHeader& header) {
  return {{"file", header.path},
          {"format", header.format},
          {"source", header.source},
          {"telescope", header.telescope},
          {"samples", header.shape.samples},
          {"tsamp", header.shape.tsamp},
          {"duration", header.shape.duration()},
          {"dtype", sample_type_name(header.type)},
          {"mjd", or_null(header.mjd)},
          {"dm", or_null(header.dm)},
          {"barycentric", or_null(header.barycentric)},
          {"ra", header.position ? Json(header.position->ra) : Json()},
          {"dec", header.position ? Json(header.position->dec) : Json()}};
}

Json describe_spectra(const Options& options) {
  const OpenedSpectra opened = open_spectra(options.files, options.input);
  warn_about(opened);
  const SpectraHeader& header = opened.source->header();
  Json json = header_json(header.observation);
  json.update({{"channels", header.channels()},
               {"first_freq", header.frequencies.front()},
               {"last_freq", header.frequencies.back()},
               {"channel_width", header.observation.band.value_or(Band{}).channel_width},
               {"bits", header.bits},
               {"ifs", header.ifs},
               {"files", opened.files}});
  return json;
}

Json describe_series(const Options& options) {
  const InputOptions input = suited_to(options.input, {});
  const std::vector<JoinedSeries> joined = join_series(options.files, input);
  const bool are_one = !joined.empty() && joined.front().places.size() == options.files.size();
  const OpenedSeries opened =
      are_one ? joined.front().whole : open_series(options.files.front(), input);
  if (options.files.size() > 1 && !are_one) {
    throw InputError("{}: is a series; info takes one of those, or the parts of one filterbank",
                     options.files.front());
  }
  warn_about(opened);
  return header_json(opened.header);
}

std::string_view unit_of_field(const std::string& key) {
  if (key == "tsamp" || key == "duration") return " s";
  if (key == "ra" || key == "dec") return " deg";
  return key.ends_with("_freq") || key == "channel_width" ? " MHz" : "";
}

void print_field(const std::string& key, const Json& value) {
  const std::string text = value.is_string() ? value.get<std::string>() : value.dump();
  const bool known = !value.is_null() && !text.empty();
  fmt::print("{:<13} {}{}\n", key, known ? printable(text) : "unknown",
             known ? unit_of_field(key) : "");
}

}  // namespace

int info(const Options& options) {
  const Json json = is_channelised(options.files.front(), options.input) ? describe_spectra(options)
                                                                         : describe_series(options);
  if (options.json) {
    print_json(json);
    return kSuccess;
  }
  for (const auto& item : json.items()) {
    if (!item.value().is_array()) {
      print_field(item.key(), item.value());
    } else if (item.value().size() > 1) {
      for (const Json& file : item.value()) print_field("part", file);
    }
  }
  return kSuccess;
}

}  // namespace pleat::app
